package engine

import (
	"iter"

	"github.com/rabbitsim/rabbitsim/internal/core/deque"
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
	losses  losses
}

type losses struct {
	first []Event
	total int
}

func (l *losses) add(ev *Event) {
	if l.total++; l.total <= KeptLosses {
		l.first = append(l.first, *ev)
	}
}

func (e *Engine) record(ev Event) {
	ev.At = e.Now()
	t := &e.trace
	if ev.Kind == Published {
		ev.kib = uint16(len(ev.Msg.Body) >> 10)
		t.kib += int(ev.kib)
	}
	for t.events.Len() > 0 && (t.events.Len() >= t.limit || t.kib > TraceBytes>>10) {
		t.kib -= int(t.events.Pop().kib)
		t.dropped++
	}
	if t.limit > 0 {
		t.events.Push(ev)
	} else {
		t.dropped++
	}
	if ev.Lost {
		t.losses.add(&ev)
		if v := e.vhosts[ev.Place.VHost]; v != nil {
			v.losses.add(&ev)
		}
	}
	if e.verbose || !ev.routine() {
		e.report.Events = append(e.report.Events, ev)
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
func (e *Engine) Losses() (first []Event, total int) {
	return e.trace.losses.first, e.trace.losses.total
}

// Losses is Engine.Losses for the virtual host alone.
func (v *VHost) Losses() (first []Event, total int) { return v.losses.first, v.losses.total }

// Events is Engine.Events for the virtual host alone. It reports false if the trace may have let some go.
func (v *VHost) Events() (events iter.Seq[Event], whole bool) {
	t := &v.e.trace
	return func(yield func(Event) bool) {
		for i := max(v.firstEvent-t.dropped, 0); i < t.events.Len(); i++ {
			if ev := t.events.At(i); ev.Place.VHost == v.Name && !yield(*ev) {
				return
			}
		}
	}, t.dropped <= v.firstEvent
}

// BeginAfresh has the virtual host's own events and losses count from now.
func (v *VHost) BeginAfresh() {
	v.losses, v.firstEvent = losses{}, v.e.trace.dropped+v.e.trace.events.Len()
}
