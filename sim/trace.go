package sim

import (
	"fmt"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explain"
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
	EventFault            EventKind = "fault"
)

var eventKinds = [...]EventKind{
	engine.Published: EventPublished, engine.Enqueued: EventEnqueued, engine.Refused: EventRefused,
	engine.Delivered: EventDelivered, engine.Acked: EventAcked, engine.Requeued: EventRequeued,
	engine.Overdue: EventTimedOut, engine.Due: EventDue,
	engine.Died: EventDied, engine.Retried: EventRetried, engine.CycleDropped: EventCycleDropped,
	engine.Purged: EventPurged, engine.Trimmed: EventTrimmed, engine.Discarded: EventDiscarded,
	engine.QueueDeclared: EventQueueDeclared, engine.QueueDeleted: EventQueueDeleted,
	engine.ExchangeDeclared: EventExchangeDeclared, engine.ExchangeDeleted: EventExchangeDeleted,
	engine.Bound: EventBound, engine.Unbound: EventUnbound,
	engine.PolicySet: EventPolicySet, engine.PolicyRefused: EventPolicyRefused, engine.PolicyDeleted: EventPolicyDeleted,
	engine.ConsumerStarted: EventConsumerStarted, engine.ConsumerCancelled: EventConsumerCancelled,
	engine.ChannelClosed: EventChannelClosed, engine.ConnectionClosed: EventConnectionClosed, engine.Fault: EventFault,
}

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
	e := b.host.LockDrained()
	defer b.host.Unlock()
	t, bodies := Trace{Dropped: e.DroppedEvents()}, bodies{}
	for event := range e.Events() {
		t.Events = append(t.Events, bodies.event(event))
	}
	return t
}

// bodies copies each message's body once, however many events it has.
type bodies map[uint64]string

func (seen bodies) event(from engine.Event) Event {
	e := Event{At: from.At, Kind: eventKinds[from.Kind], VHost: from.Place.VHost, Queue: from.Place.Name, Lost: from.Lost, Text: explain.Event(&from), Reason: from.Why.Reason()}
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

// A Story is what happened to one published message: where it was routed, each
// queue that it entered, each delivery, and how each copy ended.
type Story struct {
	// Events are oldest first, and never none.
	Events []Event
	// Partial says that the trace has dropped the beginning.
	Partial bool
}

// String returns a heading, and then an event a line.
func (s Story) String() string {
	var out strings.Builder
	for i, e := range s.Events {
		if i == 0 {
			fmt.Fprintf(&out, "message %s(publish %d):\n", e.label, e.Message)
			if s.Partial {
				out.WriteString("  (earlier events dropped)\n")
			}
		}
		fmt.Fprintf(&out, "  %v  %s\n", e.At, e.Text)
	}
	return out.String()
}

// Stories returns the story of each message whose message id or whole body is
// the given text. A copy that a consumer published again has a story of its own.
// They reach back as far as the trace does.
func (b *Broker) Stories(idOrBody string) []Story {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	var stories []Story
	index, bodies := map[uint64]int{}, bodies{}
	for from := range e.Events() {
		m := from.Msg
		if m == nil || string(m.Body) != idOrBody && (m.ID() != idOrBody || idOrBody == "") {
			continue
		}
		event := bodies.event(from)
		i, begun := index[m.Number]
		if !begun {
			i, index[m.Number] = len(stories), len(stories)
			stories = append(stories, Story{Partial: event.Kind != EventPublished})
		}
		stories[i].Events = append(stories[i].Events, event)
	}
	return stories
}

// Losses returns the first hundred events that lost a copy of a message (see
// [Event].Lost), and how many there have been in all. It does not depend on how
// much of the trace is kept.
func (b *Broker) Losses() (first []Event, total int) {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	losses, total := e.Losses()
	bodies := bodies{}
	for _, event := range losses {
		first = append(first, bodies.event(event))
	}
	return first, total
}
