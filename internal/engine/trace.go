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
		t.kib -= int(t.events.Pop().kib)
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
func (e *Engine) Losses() (first []Event, total int) { return e.trace.losses, e.trace.lost }
