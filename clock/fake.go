package clock

import (
	"container/heap"
	"time"
)

// A Fake is a clock that moves only when told to, and hands back each timer
// that it passes. It calls nothing and is not safe for concurrent use. The zero
// value stands at time 0.
type Fake[T any] struct {
	now    time.Duration
	timers timers[T]
}

// A Timer is a deadline that carries a value. The zero value is not set.
type Timer[T any] struct {
	Value T
	// Rank orders timers that are due at one instant: the lowest fires first.
	Rank uint64

	at   time.Duration
	slot int // 1 + its index in the heap, or 0
}

// When returns the time that the timer is set for, or [Never].
func (t *Timer[T]) When() time.Duration {
	if t.slot == 0 {
		return Never
	}
	return t.at
}

// Now returns the current time.
func (f *Fake[T]) Now() time.Duration { return f.now }

// Next returns the earliest deadline, or [Never].
func (f *Fake[T]) Next() time.Duration {
	if len(f.timers) == 0 {
		return Never
	}
	return f.timers[0].at
}

// Set sets or moves a timer. Setting it to [Never] stops it.
func (f *Fake[T]) Set(t *Timer[T], at time.Duration) {
	if at == t.When() {
		return
	}
	t.at = at
	switch {
	case at == Never:
		heap.Remove(&f.timers, t.slot-1)
	case t.slot == 0:
		heap.Push(&f.timers, t)
	default:
		heap.Fix(&f.timers, t.slot-1)
	}
}

// Step moves the clock to the first timer that is due by until, and returns its
// value. With none due it moves to until and reports false. It never moves back.
func (f *Fake[T]) Step(until time.Duration) (value T, fired bool) {
	if len(f.timers) == 0 || f.timers[0].at > max(until, f.now) {
		f.now = max(f.now, until)
		return value, false
	}
	t := heap.Pop(&f.timers).(*Timer[T])
	f.now = max(f.now, t.at)
	return t.Value, true
}

type timers[T any] []*Timer[T]

func (h timers[T]) Len() int { return len(h) }

func (h timers[T]) Less(i, j int) bool {
	if h[i].at != h[j].at {
		return h[i].at < h[j].at
	}
	return h[i].Rank < h[j].Rank
}

func (h timers[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].slot, h[j].slot = i+1, j+1
}

func (h *timers[T]) Push(x any) {
	t := x.(*Timer[T])
	*h = append(*h, t)
	t.slot = len(*h)
}

func (h *timers[T]) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], t.slot = nil, 0
	*h = (*h)[:last]
	return t
}
