package engine

import (
	"iter"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
)

// TraceBytes bounds the messages and tables that the trace keeps alive. Those under
// largeMessage are not counted, as the number of events bounds them. Only tests change it.
var TraceBytes = 128 << 20

// keptLosses of the first losses, and of a vhost's latest, are kept whatever the trace drops, while they take less than keptLossBytes.
const keptLosses, keptLossBytes = 100, 16 << 20

type trace struct {
	limit   int
	events  ring
	kept    byteCount
	dropped int
	losses  losses
}

type losses struct {
	first        []Event
	total, bytes int
}

func (l *losses) add(ev *Event) {
	l.total++
	if l.total <= keptLosses && l.bytes < keptLossBytes {
		l.first, l.bytes = append(l.first, *ev), l.bytes+ev.Msg.Footprint()
	}
}

// latestLosses are the newest. Of very large messages it keeps fewer, and at least one.
type latestLosses struct {
	events ring
	bytes  int
}

func (l *latestLosses) add(ev *Event) {
	l.bytes += ev.Msg.Footprint()
	for l.events.len == keptLosses || l.events.len > 0 && l.bytes > keptLossBytes {
		l.bytes -= l.events.at(0).Msg.Footprint()
		l.events.drop()
	}
	*l.events.add(keptLosses) = *ev
}

// count follows an event into the trace if by is 1, and out of it if it is -1.
func (t *trace) count(ev *Event, by int) {
	if ev.large || ev.Detail != nil {
		t.countLarge(ev, by)
	}
}

func (t *trace) countLarge(ev *Event, by int) {
	if ev.large {
		t.kept.change(ev.Msg, by)
	}
	if ev.Detail != nil {
		if size := footprint(ev.Detail.Op); size >= largeMessage {
			t.kept.bytes += by * size
		}
	}
}

func footprint(o op.Op) int {
	switch o := o.(type) {
	case op.DeclareQueue:
		return field.Footprint(o.Args)
	case op.DeclareExchange:
		return field.Footprint(o.Args)
	case op.Bind:
		return field.Footprint(o.Args)
	case op.SetPolicy:
		return len(o.Name) + len(o.Pattern) + field.Footprint(o.Definition) + field.Footprint(o.Foreign)
	case op.DeletePolicy:
		return len(o.Name)
	case op.Mark:
		return len(o.Text)
	}
	return 0
}

// add returns the trace's copy of the event. A trace that keeps none makes the copy in spare.
func (t *trace) add(ev, spare *Event) *Event {
	if t.limit == 0 {
		t.dropped++
		*spare = *ev
		return spare
	}
	var slot *Event
	if t.events.len < t.limit {
		slot = t.events.add(t.limit)
	} else {
		slot = t.events.overwrite()
		t.dropped++
		if t.kept.bytes > 0 { // or it need not be fetched
			t.count(slot, -1)
		}
	}
	*slot = *ev
	t.count(ev, 1)
	for t.kept.bytes > TraceBytes && t.events.len > 1 {
		t.count(t.events.at(0), -1)
		t.events.drop()
		t.dropped++
	}
	return slot
}

func (e *Engine) addLoss(ev *Event) {
	e.trace.losses.add(ev)
	if v := e.vhosts[ev.Place.VHost]; v != nil {
		v.losses.add(ev)
		v.latestLosses.add(ev)
	}
}

// Events lists the events that the trace still has, oldest first.
func (e *Engine) Events() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for i := range e.trace.events.len {
			if !yield(*e.trace.events.at(i)) {
				return
			}
		}
	}
}

// DroppedEvents returns how many older events the trace has let go.
func (e *Engine) DroppedEvents() int { return e.trace.dropped }

// Losses returns the first events that lost a copy, and how many there have been in all.
func (e *Engine) Losses() (first []Event, total int) {
	return e.trace.losses.first, e.trace.losses.total
}

// Losses is Engine.Losses for the virtual host alone.
func (v *VHost) Losses() (first []Event, total int) { return v.losses.first, v.losses.total }

// LatestLosses returns the virtual host's newest losses, oldest first.
func (v *VHost) LatestLosses() []Event {
	events := make([]Event, v.latestLosses.events.len)
	for i := range events {
		events[i] = *v.latestLosses.events.at(i)
	}
	return events
}

// Events is Engine.Events for the virtual host alone. It reports false if the trace may have let some go.
func (v *VHost) Events() (events iter.Seq[Event], whole bool) {
	t := &v.e.trace
	return func(yield func(Event) bool) {
		for i := max(v.firstEvent-t.dropped, 0); i < t.events.len; i++ {
			if ev := t.events.at(i); ev.Place.VHost == v.Name && !yield(*ev) {
				return
			}
		}
	}, t.dropped <= v.firstEvent
}

// BeginAfresh has the virtual host's own events and losses count from now.
func (v *VHost) BeginAfresh() {
	v.losses, v.latestLosses, v.firstEvent = losses{}, latestLosses{}, v.e.trace.dropped+v.e.trace.events.len
}
