// Package classic simulates RabbitMQ's classic queues. Use [Args] to build the
// arguments of one, for the simulator or for a real broker.
package classic

import (
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// Args builds the arguments of a classic queue. Each method returns a copy, and
// the zero value sets nothing. The broker checks the values at the declare.
// Durations are rounded up to whole milliseconds.
type Args struct{ table map[string]any }

// An Overflow is what a classic queue does with a publish when it is full.
type Overflow uint8

// The overflow modes.
const (
	// DropHead accepts the new message and drops or dead-letters the head. It is the default.
	DropHead Overflow = iota
	// RejectPublish nacks the new message.
	RejectPublish
	// RejectPublishDLX nacks the new message and dead-letters it.
	RejectPublishDLX
)

// String returns the mode as x-overflow spells it.
func (o Overflow) String() string {
	return queue.Spell(o, queue.DropHead, queue.RejectPublish, queue.RejectPublishDLX)
}

// Table returns the arguments, x-queue-type included, in a new table.
func (a Args) Table() map[string]any { return queue.With(a.table, queue.QueueType, name) }

func (a Args) with(key string, value any) Args { return Args{queue.With(a.table, key, value)} }

// MaxLength sets x-max-length: how many messages may be ready.
func (a Args) MaxLength(n int) Args { return a.with(queue.MaxLength, int64(n)) }

// MaxLengthBytes sets x-max-length-bytes: the total size of the ready bodies.
func (a Args) MaxLengthBytes(n int64) Args { return a.with(queue.MaxLengthBytes, n) }

// Overflow sets x-overflow.
func (a Args) Overflow(o Overflow) Args { return a.with(queue.Overflow, o.String()) }

// MessageTTL sets x-message-ttl. A message's own expiration wins if it is shorter.
func (a Args) MessageTTL(d time.Duration) Args { return a.with(queue.MessageTTL, queue.WholeMillis(d)) }

// Expires sets x-expires: the queue is deleted after so long with no consumer, get or declare.
func (a Args) Expires(d time.Duration) Args { return a.with(queue.Expires, queue.WholeMillis(d)) }

// MaxPriority sets x-max-priority. A message of higher priority ranks as this.
func (a Args) MaxPriority(n uint8) Args { return a.with(queue.MaxPriority, int64(n)) }

// DeadLetterExchange sets x-dead-letter-exchange; "" is the default exchange.
func (a Args) DeadLetterExchange(name string) Args { return a.with(queue.DeadLetterExchange, name) }

// DeadLetterRoutingKey sets x-dead-letter-routing-key, which replaces a dead letter's own keys.
func (a Args) DeadLetterRoutingKey(key string) Args { return a.with(queue.DeadLetterRoutingKey, key) }

// SingleActiveConsumer sets x-single-active-consumer: one consumer is served while the rest stand by.
func (a Args) SingleActiveConsumer() Args { return a.with(queue.SingleActiveConsumer, true) }

// ConsumerTimeout sets x-consumer-timeout: a delivery unacknowledged for so long closes its channel.
// RabbitMQ 4.3 refuses it on a classic queue.
func (a Args) ConsumerTimeout(d time.Duration) Args {
	return a.with(queue.ConsumerTimeout, queue.WholeMillis(d))
}
