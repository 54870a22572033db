package quorum

import (
	"cmp"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// standby is the state of x-single-active-consumer.
type standby struct {
	byAge  bool
	active *queue.Consumer
	// yielding says that the active consumer gets no more, and gives way to one
	// of higher priority once it has settled what it holds.
	yielding bool
	// waiting is in order of succession, the next one last.
	waiting []*queue.Consumer
}

// byPrecedence prefers the highest priority, then the largest prefetch, then the oldest.
func (s *standby) byPrecedence(a, b *queue.Consumer) int {
	if s.byAge {
		return cmp.Compare(b.Order, a.Order)
	}
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(prefetch(a), prefetch(b)), cmp.Compare(b.Order, a.Order))
}

func (s *standby) wait(c *queue.Consumer) {
	i, _ := slices.BinarySearchFunc(s.waiting, c, s.byPrecedence)
	s.waiting = slices.Insert(s.waiting, i, c)
}

func (s *standby) removeConsumer(c *queue.Consumer) {
	if c == s.active {
		s.active, s.yielding = nil, false
	} else if i, found := slices.BinarySearchFunc(s.waiting, c, s.byPrecedence); found {
		s.waiting = slices.Delete(s.waiting, i, i+1)
	}
}

// activate decides who is served.
func (q *machine) activate() {
	if old := q.active; old != nil {
		if n := len(q.waiting); n > 0 && !q.byAge && q.waiting[n-1].Priority > old.Priority {
			q.yielding = true
			q.ring.Leave(old)
		}
		if !q.yielding || old.Out > 0 {
			return
		}
		q.removeConsumer(old)
		q.uncount(old)
		q.wait(old)
	}
	if n := len(q.waiting); n > 0 {
		q.active = q.waiting[n-1]
		q.waiting = slices.Delete(q.waiting, n-1, n)
		q.serve(q.active)
	}
}
