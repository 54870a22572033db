// Package queue is the contract between the engine and the queue types, and the
// few parts that the types share.
package queue

import (
	"iter"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// Time is the time since the broker began.
type Time = time.Duration

// A Queue is the state machine of one queue. The time comes in and effects go
// out; it routes nothing.
//
// The channel holds a delivery until it is settled and then hands it back, as it
// alone knows the delivery tags. The queue decides what becomes of it.
type Queue interface {
	// Configure applies the effective settings, at creation and on each policy change.
	Configure(now Time, c Config, fx *Effects)
	Enqueue(now Time, from Publisher, m *message.Message, fx *Effects) Verdict
	Get(now Time, by *Channel, autoAck bool, fx *Effects) (Delivery, bool, error)
	// Consume may be given a cancelled consumer again, if it still holds deliveries.
	Consume(now Time, c *Consumer, fx *Effects) error
	Cancel(now Time, c *Consumer, fx *Effects)
	// Resume takes back the consumers of its Stalled effects, of one channel that may be able to receive again.
	Resume(now Time, consumers []*Consumer, fx *Effects)
	// Settle takes one fetched delivery, or several of one consumer in order.
	Settle(now Time, deliveries []Delivery, how Settlement, fx *Effects)
	// Release ends a channel's consumers and takes back what it held, in tag order.
	Release(now Time, ch *Channel, consumers []*Consumer, held []Delivery, fx *Effects)
	Purge(now Time, fx *Effects) (int, error)
	// Declared notes a declare of the existing queue, and returns the counts for its reply.
	Declared(now Time) (messages, consumers int)
	// CheckDelete returns the count for the reply to a delete, or the refusal.
	CheckDelete(ifUnused, ifEmpty bool) (int, error)
	// Restart forgets what would not have been on disk. onDisk says which messages count as persistent.
	Restart(now Time, onDisk func(*message.Message) bool, fx *Effects)
	// Wake is called at Stats.Deadline. It expires at most WakeBatch messages, and
	// leaves the deadline where it is if more are due.
	Wake(now Time, fx *Effects)
	// Stats takes constant time.
	Stats() Stats
	// Ready lists the ready messages in delivery order, and changes nothing.
	Ready() iter.Seq[Delivery]
}

// WakeBatch keeps the effects of a mass expiry from all being in memory at once.
const WakeBatch = 1024

// A Ranker is a Queue that may deliver by priority.
type Ranker interface {
	// Rank is the same for the priorities that the queue does not tell apart, and higher for those that it prefers.
	Rank(priority uint8) int
	// LowestRank is that of the ready messages, of which there must be one.
	LowestRank() int
}

// A Holder is a Queue that can hold a dead letter until its targets have it.
type Holder interface {
	// Holding reports whether at-least-once dead-lettering is in force.
	Holding() bool
	// Forwarded lets go of a held dead letter.
	Forwarded(now Time, m *message.Message, fx *Effects)
}

// A Suspender is a Queue whose consumers time out under Rules.TimeoutCancels.
type Suspender interface {
	// TimeOut takes back overdue deliveries, whose consumers get no more while any is Overdue.
	TimeOut(now Time, overdue []Delivery, fx *Effects)
	// Revive serves a consumer again that has nothing Overdue any more.
	Revive(now Time, c *Consumer, fx *Effects)
}

// A Delayer is a Queue that can keep a returned message back for a time.
type Delayer interface {
	// Delayed lists those messages, each with when it is due, the earliest first.
	Delayed() iter.Seq2[Time, Entry]
}

// Stats are a queue's counts and deadlines.
type Stats struct {
	Ready      int
	ReadyBytes int64
	// Delayed counts the messages that wait for a retry, and are not ready.
	Delayed int
	// Deadline is when the queue next wants waking, or clock.Never.
	Deadline Time
	// IdleSince is when x-expires began to count, or clock.Never while the queue is in use.
	IdleSince Time
}

// A Publisher says where a message comes from.
type Publisher struct {
	// Channel is nil for an ordinary dead letter, which nobody awaits.
	Channel *Channel
	// Burst is the same for messages that the channel sends without a pause in
	// which to hear of a refusal, and otherwise 0.
	Burst uint64
	// Commit says that the burst is a transaction.
	Commit bool
}

// A Verdict is a queue's answer to a publish.
type Verdict uint8

// The verdicts.
const (
	Accepted Verdict = iota
	Nacked
	// Ignored is a refusal that does not reach the publisher.
	Ignored
)

// A Settlement is a consumer's answer to a delivery.
type Settlement uint8

// The settlements.
const (
	Ack Settlement = iota
	Requeue
	Reject
	// RequeueFailed and RejectFailed are those of basic.reject under CountFailures.
	RequeueFailed
	RejectFailed
)

// Requeues reports whether the message goes back to its queue.
func (s Settlement) Requeues() bool { return s == Requeue || s == RequeueFailed }

// Rejects reports whether the message is dead-lettered or discarded.
func (s Settlement) Rejects() bool { return s == Reject || s == RejectFailed }

// Failed reports whether it counts as a failure under CountFailures.
func (s Settlement) Failed() bool { return s >= RequeueFailed }

// An Entry is one queue's copy of a message.
type Entry struct {
	Msg *message.Message
	// Deadline is when it expires, or clock.Never.
	Deadline Time
	// TTL is the setting that gave the deadline, or nil if the message's own expiration did.
	TTL *Setting
	// Seq orders entries by arrival. In a stream it is the offset.
	Seq uint64
	// Returns counts how often it has come back unacknowledged.
	Returns uint32
	// Failures starts as Msg.Failures. Rules.Counting says what adds to it.
	Failures uint32
}

// NewEntry fixes a message's deadline: its arrival plus the smaller of the
// queue's TTL, which may be nil, and its own.
func NewEntry(now Time, m *message.Message, seq uint64, ttl *Setting) Entry {
	lifetime := ttl.Duration()
	if m.Flags&message.HasExpiration != 0 && Millis(m.TTLMillis) < lifetime {
		lifetime, ttl = Millis(m.TTLMillis), nil
	}
	return Entry{Msg: m, Deadline: clock.After(now, lifetime), TTL: ttl, Seq: seq, Failures: m.Failures}
}

// Size is what the entry counts towards a byte limit: its body alone.
func (e *Entry) Size() int64 { return int64(len(e.Msg.Body)) }

// A Delivery is an entry on its way to a client.
type Delivery struct {
	Entry
	// Consumer is nil for a get.
	Consumer *Consumer
	// Tag is set by the channel.
	Tag uint64
	// DeliveryCount is sent as x-delivery-count, unless it is 0.
	DeliveryCount uint32
	Redelivered   bool
	// FromStream says to send Seq as x-stream-offset.
	FromStream bool
	// Acquired says to send DeliveryCount as x-acquired-count, and any Failures as x-delivery-count.
	Acquired bool
}

// NoProperties reports whether the delivery has no properties at all.
func (d *Delivery) NoProperties() bool {
	return d.Msg.Flags == 0 && d.Msg.Path == nil && !d.FromStream && d.DeliveryCount == 0
}

// Properties returns the message's properties with the headers that the queue
// adds. The caller must not change the headers.
func (d *Delivery) Properties() message.Properties {
	p := d.Msg.Properties()
	switch {
	case d.FromStream:
		p.SetHeaders(field.Table{"x-stream-offset": int64(d.Seq)})
	case d.Acquired && d.Failures > 0:
		p.SetHeaders(field.Table{"x-acquired-count": int64(d.DeliveryCount), "x-delivery-count": int64(d.Failures)})
	case d.Acquired:
		p.SetHeaders(field.Table{"x-acquired-count": int64(d.DeliveryCount)})
	case d.DeliveryCount > 0:
		p.SetHeaders(field.Table{"x-delivery-count": int64(d.DeliveryCount)})
	}
	return p
}
