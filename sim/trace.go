package sim

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// An EventKind says what happened. More may be added.
type EventKind string

// The kinds of event. Those up to EventDiscarded concern a message.
const (
	EventPublished EventKind = "published"
	EventEnqueued  EventKind = "enqueued"
	// EventRefused is a full queue keeping a message out.
	EventRefused   EventKind = "refused"
	EventDelivered EventKind = "delivered"
	EventAcked     EventKind = "acked"
	EventRequeued  EventKind = "requeued"
	// EventTimedOut is a quorum queue of RabbitMQ 4.3 taking back a delivery at its consumer timeout.
	EventTimedOut EventKind = "timed-out"
	// EventDue is a requeued message becoming ready at the end of a delayed retry.
	EventDue EventKind = "due"
	// EventDelayed is a delayed-message exchange holding a message back, and EventReleased is its routing that when it is due.
	EventDelayed  EventKind = "delayed"
	EventReleased EventKind = "released"
	// EventDied is a message leaving a queue for a [dlx.Reason], whether or not it is then dead-lettered.
	EventDied EventKind = "died"
	// EventRetried is a later attempt at at-least-once dead-lettering.
	EventRetried EventKind = "retried"
	// EventCycleDropped is a dead letter kept out of a queue in which it would close a cycle.
	EventCycleDropped EventKind = "cycle-dropped"
	EventPurged       EventKind = "purged"
	// EventTrimmed is a stream's retention removing a message.
	EventTrimmed EventKind = "trimmed"
	// EventDiscarded is a message going with its queue, or in a restart.
	EventDiscarded EventKind = "discarded"

	EventQueueDeclared     EventKind = "queue-declared"
	EventQueueDeleted      EventKind = "queue-deleted"
	EventExchangeDeclared  EventKind = "exchange-declared"
	EventExchangeDeleted   EventKind = "exchange-deleted"
	EventBound             EventKind = "bound"
	EventUnbound           EventKind = "unbound"
	EventPolicySet         EventKind = "policy-set"
	EventPolicyRefused     EventKind = "policy-refused"
	EventPolicyDeleted     EventKind = "policy-deleted"
	EventConsumerStarted   EventKind = "consumer-started"
	EventConsumerCancelled EventKind = "consumer-cancelled"
	// EventChannelClosed and EventConnectionClosed are closings by the broker, not by the client.
	EventChannelClosed    EventKind = "channel-closed"
	EventConnectionClosed EventKind = "connection-closed"
	// EventFault is a fault that is raised or ends, the alarm of [WithMemoryLimit] included.
	EventFault EventKind = "fault"
)

// An Event is one thing that the broker did.
type Event struct {
	// At is the time since the broker began.
	At    time.Duration
	Kind  EventKind
	VHost string
	// Queue is the queue concerned, if any.
	Queue string

	// Message numbers the publishes from 1, and is 0 if no message is concerned.
	// All copies of a message share it, dead letters included.
	Message         uint64
	MessageID, Body string
	// Exchange and RoutingKey are the message's. On EventDied they are those that it is dead-lettered with, if it is.
	Exchange, RoutingKey string

	// Reason is set on EventDied and EventRetried.
	Reason dlx.Reason
	// Cause is the setting responsible, or nil.
	Cause *Setting
	// Lost says that a copy of the message ended here, neither consumed nor
	// purged, and that its publisher was not told. A stream's retention loses nothing.
	Lost bool
	// Text says what happened and why. It is safe to print, and its wording may change.
	Text string

	label string
}

// String returns the time, the message concerned and the text.
func (e Event) String() string { return fmt.Sprintf("%v  %s%s", e.At, e.label, e.Text) }

// A Trace is the latest events, oldest first.
type Trace struct {
	Events []Event
	// Dropped counts the older events that did not fit; see [WithTraceLimit].
	Dropped int
}

// String returns an event a line, after a line that says if any were dropped.
func (t Trace) String() string {
	var out strings.Builder
	if t.Dropped > 0 {
		fmt.Fprintf(&out, "(%d earlier events dropped)\n", t.Dropped)
	}
	for _, e := range t.Events {
		fmt.Fprintln(&out, e)
	}
	return out.String()
}

// Trace returns what the broker has done lately.
func (b *Broker) Trace() Trace {
	b.host.LockDrained()
	defer b.host.Unlock()
	events, dropped := host.ViewOf(b).Events()
	t, bodies := Trace{Dropped: dropped}, bodies{}
	for event := range events {
		t.Events = append(t.Events, bodies.event(event))
	}
	return t
}

// Messages returns the message of each event of one kind, oldest first, whatever
// has become of it since. For [EventPublished], [EventDelayed] and [EventReleased]
// the name is that of an exchange, and for the other kinds that of a queue. A delivery with auto-ack also counts
// as [EventAcked].
//
// They come from the trace. If that has dropped events, the rest come with an error; see [WithTraceLimit].
func (b *Broker) Messages(kind EventKind, name string) (all []Delivery, err error) {
	err = b.in(func(v *engine.VHost) error {
		events, whole := v.Events()
		for ev := range events {
			if ev.Msg == nil {
				continue
			}
			at, is := ev.Place.Name, EventKind(ev.Kind.Name())
			switch is {
			case EventPublished:
				at = ev.Msg.Exchange
			case EventDelayed, EventReleased:
				at = ev.Detail.Via.Name
			}
			if at == name && (is == kind || kind == EventAcked && ev.AutoAck) {
				d := Delivery{ConsumerTag: ev.Consumer}
				d.set(&engine.Delivery{Entry: queue.Entry{Msg: ev.Msg}, Redelivered: ev.Redelivered})
				all = append(all, d)
			}
		}
		if !whole {
			return errors.New("the trace has dropped events, so messages may be missing: raise its limit with sim.WithTraceLimit")
		}
		return nil
	})
	return all, err
}

// bodies copies each message's body once, however many events it has.
type bodies map[uint64]string

func (seen bodies) event(from engine.Event) Event {
	e := Event{At: from.At, Kind: EventKind(from.Kind.Name()), VHost: from.Place.VHost, Queue: from.Place.Name, Lost: from.Lost, Text: explain.Event(&from), Reason: from.Why.Reason()}
	if m := from.Msg; m != nil {
		if _, ok := seen[m.Number]; !ok {
			seen[m.Number] = string(m.Body)
		}
		e.Message, e.MessageID, e.Body, e.Exchange, e.RoutingKey = m.Number, m.ID(), seen[m.Number], m.Exchange, m.Key
		e.label = explain.Label(m) + " "
	}
	if from.Cause != nil {
		cause := publicSetting(from.Cause)
		e.Cause = &cause
	}
	return e
}

// Losses returns the first hundred events that lost a copy of a message (see
// [Event].Lost), or as many as reach 16 MiB, and how many there have been in all.
// It does not depend on how much of the trace is kept.
func (b *Broker) Losses() (first []Event, total int) {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	losses, total := e.Losses()
	if v := host.ViewOf(b).Own(); v != nil {
		losses, total = v.Losses()
	}
	bodies := bodies{}
	for _, event := range losses {
		first = append(first, bodies.event(event))
	}
	return first, total
}
