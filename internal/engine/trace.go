package engine

import (
	"iter"

	"github.com/rabbitsim/rabbitsim/internal/core/deque"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// An Event is one thing that happened. It is small and holds only pointers to
// what is immutable, since every operation records several.
type Event struct {
	At Time
	// Place is never nil.
	Place *Place
	// Msg is the message concerned, or nil. On Died and Retried it is the dead
	// letter, with its new exchange and key, if one was made.
	Msg *message.Message
	// Cause is the setting responsible, or nil.
	Cause *queue.Setting
	// DeadEnd, on Unroutable and Returned, says where routing ended, unless
	// it is simply that nothing binds the key.
	DeadEnd *string
	// Deadline, on Enqueued and Died, is when the copy expires, or clock.Never.
	Deadline Time
	// Text is the dlx.Reason on Died and Retried, the consumer's tag on Delivered
	// ("" for a get) and ConsumerStarted, and otherwise words for String.
	Text string
	Kind EventKind
	// Fate is set on Published, Refused, Died and Retried.
	Fate Fate
	// Lost says that a copy ended here without being consumed or purged, and
	// without its sender being told.
	Lost bool
	// Redelivered and AutoAck are set on Delivered.
	Redelivered, AutoAck bool
	// KeptOut, on Died, says that the queue refused the message, which never entered it.
	KeptOut bool

	// kib is the body's size on Published, kept here so that dropping an old
	// event does not have to fetch its message.
	kib uint16
}

// A Place is a queue, or a vhost as a whole if Name is "".
type Place struct{ VHost, Name string }

// An EventKind says what happened. Those up to Discarded have a message.
type EventKind uint8

// The kinds of event.
const (
	Published EventKind = iota
	Enqueued
	Refused
	Delivered
	Acked
	Requeued
	Died
	Retried
	CycleDropped
	Purged
	Trimmed
	Discarded
	QueueDeclared
	QueueDeleted
	ExchangeDeclared
	ExchangeDeleted
	Bound
	Unbound
	PolicySet
	PolicyRefused
	PolicyDeleted
	ConsumerStarted
	ConsumerCancelled
	ChannelClosed
	ConnectionClosed
	Fault
)

// A Fate says what became of a message that was routed or refused.
type Fate uint8

// The fates.
const (
	// Routed reached queues, each of which has an event of its own next.
	Routed Fate = iota + 1
	// Unroutable matched no binding.
	Unroutable
	// Returned was unroutable and mandatory.
	Returned
	// Faulted was refused by NackNext.
	Faulted
	// Invalid was refused with the error in Text, which closes the channel.
	Invalid
	// Uncommitted was published in a transaction that never committed.
	Uncommitted
	// Nacked was refused, and the sender told.
	Nacked
	// Silent was refused without the sender hearing of it.
	Silent
	// NoExchange died in a queue with no dead-letter exchange.
	NoExchange
	// MissingExchange died in a queue whose dead-letter exchange does not exist.
	MissingExchange
	// Held waits in its queue for a retry, under at-least-once.
	Held
	// Stopped was dropped because dead letters multiplied past the limit.
	Stopped
)

const (
	// TraceBytes bounds the published bodies that the trace keeps alive, each counted in whole KiB.
	TraceBytes = 128 << 20
	// KeptLosses is how many of the first losses are kept, whatever the trace drops.
	KeptLosses = 100
)

type trace struct {
	limit   int
	events  deque.Deque[Event]
	kib     int
	dropped int
	losses  []Event
	lost    int
}

func (e *Engine) record(ev Event) {
	ev.At = e.Now()
	t := &e.trace
	if ev.Kind == Published {
		ev.kib = uint16(len(ev.Msg.Body) >> 10)
		t.kib += int(ev.kib)
	}
	for t.events.Len() > 0 && (t.events.Len() >= t.limit || t.kib > TraceBytes>>10) {
		t.kib -= int(t.events.At(0).kib)
		t.events.Drop()
		t.dropped++
	}
	if t.limit > 0 {
		t.events.Push(ev)
	} else {
		t.dropped++
	}
	if ev.Lost {
		if t.lost++; t.lost <= KeptLosses {
			t.losses = append(t.losses, ev)
		}
	}
	if ev.Fate > Routed || ev.Kind == CycleDropped || ev.Kind == Died {
		e.checkEvent(ev)
	}
	if len(e.hooks.watchers) > 0 {
		e.hooks.events = append(e.hooks.events, ev)
	}
}

// Events lists the events that the trace still has, oldest first.
func (e *Engine) Events() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for i := range e.trace.events.Len() {
			if !yield(*e.trace.events.At(i)) {
				return
			}
		}
	}
}

// DroppedEvents returns how many older events the trace has let go.
func (e *Engine) DroppedEvents() int { return e.trace.dropped }

// Losses returns the first events that lost a copy, and how many there have been in all.
func (e *Engine) Losses() (first []Event, total int) { return e.trace.losses, e.trace.lost }
