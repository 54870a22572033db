package clock

import "time"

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
	// It is read when the timer is set.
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
	switch e := (entry[T]{at, t.Rank, t}); {
	case at == Never:
		f.timers.remove(t.slot - 1)
	case t.slot == 0:
		f.timers = append(f.timers, e)
		f.timers.place(len(f.timers)-1, e)
	default:
		f.timers.place(t.slot-1, e)
	}
}

// Step moves the clock to the first timer that is due by until, and returns its
// value. With none due it moves to until and reports false. It never moves back.
func (f *Fake[T]) Step(until time.Duration) (value T, fired bool) {
	if len(f.timers) == 0 || f.timers[0].at > max(until, f.now) {
		f.now = max(f.now, until)
		return value, false
	}
	t := f.timers[0].timer
	f.timers.remove(0)
	f.now = max(f.now, t.at)
	return t.Value, true
}

// timers is a heap with four children to a node. Entries carry their own keys,
// so that comparing them in a large heap does not visit every timer.
type timers[T any] []entry[T]

const children = 4

type entry[T any] struct {
	at    time.Duration
	rank  uint64
	timer *Timer[T]
}

func (e entry[T]) before(other entry[T]) bool {
	return e.at < other.at || e.at == other.at && e.rank < other.rank
}

func (h timers[T]) put(i int, e entry[T]) { h[i], e.timer.slot = e, i+1 }

// place puts e where it belongs, starting from the vacant index i.
func (h timers[T]) place(i int, e entry[T]) {
	for parent := (i - 1) / children; i > 0 && e.before(h[parent]); parent = (i - 1) / children {
		h.put(i, h[parent])
		i = parent
	}
	for first := children*i + 1; first < len(h); first = children*i + 1 {
		least := first
		for j := first + 1; j < min(first+children, len(h)); j++ {
			if h[j].before(h[least]) {
				least = j
			}
		}
		if !h[least].before(e) {
			break
		}
		h.put(i, h[least])
		i = least
	}
	h.put(i, e)
}

func (h *timers[T]) remove(i int) {
	n := len(*h) - 1
	last := (*h)[n]
	(*h)[i].timer.slot = 0
	(*h)[n] = entry[T]{}
	*h = (*h)[:n]
	if i < n {
		h.place(i, last)
	}
}
