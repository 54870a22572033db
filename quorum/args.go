// Package quorum simulates RabbitMQ's quorum queues, on one node. Use [Args] to
// build the arguments of one, for the simulator or for a real broker.
package quorum

import (
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// Args builds the arguments of a quorum queue. Each method returns a copy, and
// the zero value sets nothing. The broker checks the values at the declare.
// Durations are rounded up to whole milliseconds.
type Args struct{ table map[string]any }

// An Overflow is what a quorum queue does with a publish when it is full.
type Overflow uint8

// The overflow modes. A quorum queue has no reject-publish-dlx.
const (
	// DropHead accepts the new message and drops or dead-letters the head. It is the default.
	DropHead Overflow = iota
	// RejectPublish accepts the message that exceeds the limit, then nacks
	// until the queue is down to 80% of it.
	RejectPublish
)

// String returns the mode as x-overflow spells it.
func (o Overflow) String() string { return queue.Spell(o, queue.DropHead, queue.RejectPublish) }

// A Strategy is how hard a quorum queue tries to deliver a dead letter.
type Strategy uint8

// The dead-letter strategies.
const (
	// AtMostOnce loses a dead letter that no queue takes. It is the default.
	AtMostOnce Strategy = iota
	// AtLeastOnce holds a dead letter until its targets have it. It needs [RejectPublish].
	AtLeastOnce
)

// String returns the strategy as x-dead-letter-strategy spells it.
func (s Strategy) String() string { return queue.Spell(s, queue.AtMostOnce, queue.AtLeastOnce) }

// A Retry says which returned messages a quorum queue delays.
type Retry uint8

// The kinds of delayed retry.
const (
	// RetryDisabled delays none. It is the default.
	RetryDisabled Retry = iota
	// RetryAll delays every return.
	RetryAll
	// RetryFailed delays the returns that count towards the delivery limit: by basic.reject, or the loss of the channel.
	RetryFailed
	// RetryReturned delays the others: by basic.nack, basic.recover or a consumer timeout.
	RetryReturned
)

// String returns the kind as x-delayed-retry-type spells it.
func (r Retry) String() string { return queue.Spell(r, queue.RetryTypes...) }

// Table returns the arguments, x-queue-type included, in a new table.
func (a Args) Table() map[string]any { return queue.With(a.table, queue.QueueType, name) }

func (a Args) with(key string, value any) Args { return Args{queue.With(a.table, key, value)} }

// MaxLength sets x-max-length: how many messages may be ready.
func (a Args) MaxLength(n int) Args { return a.with(queue.MaxLength, int64(n)) }

// MaxLengthBytes sets x-max-length-bytes: the total size of the ready bodies,
// and in RabbitMQ 4.3 of their properties too.
func (a Args) MaxLengthBytes(n int64) Args { return a.with(queue.MaxLengthBytes, n) }

// Overflow sets x-overflow. A policy's overflow wins over it.
func (a Args) Overflow(o Overflow) Args { return a.with(queue.Overflow, o.String()) }

// DeliveryLimit sets x-delivery-limit: a message is delivered at most n+1
// times. It is 20 unless set, and -1 is no limit. RabbitMQ 3.13 has no limit
// unless one is set, and takes -1 as 0. RabbitMQ 4.3 does not count a basic.nack.
func (a Args) DeliveryLimit(n int) Args { return a.with(queue.DeliveryLimit, int64(n)) }

// MessageTTL sets x-message-ttl. A message's own expiration wins if it is shorter.
func (a Args) MessageTTL(d time.Duration) Args { return a.with(queue.MessageTTL, queue.WholeMillis(d)) }

// Expires sets x-expires: the queue is deleted after so long with no consumer
// or get. A declare does not count as use.
func (a Args) Expires(d time.Duration) Args { return a.with(queue.Expires, queue.WholeMillis(d)) }

// DeadLetterStrategy sets x-dead-letter-strategy.
func (a Args) DeadLetterStrategy(s Strategy) Args {
	return a.with(queue.DeadLetterStrategy, s.String())
}

// DeadLetterExchange sets x-dead-letter-exchange; "" is the default exchange.
func (a Args) DeadLetterExchange(name string) Args { return a.with(queue.DeadLetterExchange, name) }

// DeadLetterRoutingKey sets x-dead-letter-routing-key, which replaces a dead letter's own keys.
func (a Args) DeadLetterRoutingKey(key string) Args { return a.with(queue.DeadLetterRoutingKey, key) }

// InitialGroupSize sets x-quorum-initial-group-size. The simulator checks and shows it, but has one node.
func (a Args) InitialGroupSize(n int) Args { return a.with(queue.InitialGroupSize, int64(n)) }

// MaxInMemoryLength sets x-max-in-memory-length, which RabbitMQ accepts and ignores.
func (a Args) MaxInMemoryLength(n int) Args { return a.with(queue.MaxInMemoryLength, int64(n)) }

// MaxInMemoryBytes sets x-max-in-memory-bytes, which RabbitMQ accepts and ignores.
func (a Args) MaxInMemoryBytes(n int64) Args { return a.with(queue.MaxInMemoryBytes, n) }

// SingleActiveConsumer sets x-single-active-consumer: one consumer is served while the rest stand by.
func (a Args) SingleActiveConsumer() Args { return a.with(queue.SingleActiveConsumer, true) }

// ConsumerTimeout sets x-consumer-timeout: a delivery unacknowledged for so long closes its channel.
// RabbitMQ 4.3 takes the delivery back and cancels its consumer instead.
func (a Args) ConsumerTimeout(d time.Duration) Args {
	return a.with(queue.ConsumerTimeout, queue.WholeMillis(d))
}

// DelayedRetry sets x-delayed-retry-type, -min and -max, which need RabbitMQ 4.3. A returned
// message waits for minimum times its delivery count, or once if it has none, and at most maximum.
func (a Args) DelayedRetry(which Retry, minimum, maximum time.Duration) Args {
	return a.with(queue.RetryType, which.String()).with(queue.RetryMin, queue.WholeMillis(minimum)).with(queue.RetryMax, queue.WholeMillis(maximum))
}
