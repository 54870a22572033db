package classic

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/deque"
	"github.com/rabbitsim/rabbitsim/internal/core/heap"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// readyList orders the ready messages by priority, then by arrival.
type readyList struct {
	levels []level
	top    int // the highest level in use, while there is one
	len    int
	bytes  int64
}

// A level keeps requeued entries apart. All of them arrived before any entry
// that has never left, so they go first, in their original order.
type level struct {
	requeued []queue.Entry // a heap
	fresh    deque.Deque[queue.Entry]
}

func (l *level) empty() bool { return len(l.requeued) == 0 && l.fresh.Len() == 0 }

// rank caps a priority at x-max-priority.
func (r *readyList) rank(priority uint8) int { return min(int(priority), len(r.levels)-1) }

// Rank implements queue.Ranker.
func (q *machine) Rank(priority uint8) int { return q.ready.rank(priority) }

// LowestRank implements queue.Ranker.
func (q *machine) LowestRank() (rank int) {
	for q.ready.levels[rank].empty() {
		rank++
	}
	return rank
}

func (r *readyList) push(e queue.Entry) {
	rank := r.rank(e.Msg.Priority)
	if l := &r.levels[rank]; e.Returns == 0 {
		l.fresh.Push(e)
	} else {
		heap.Push(&l.requeued, e, bySeq)
	}
	if r.len == 0 || rank > r.top {
		r.top = rank
	}
	r.len++
	r.bytes += e.Size()
}

// head returns the next entry to leave; the list must not be empty.
func (r *readyList) head() *queue.Entry { return r.levels[r.top].first() }

func (l *level) first() *queue.Entry {
	if len(l.requeued) > 0 {
		return &l.requeued[0]
	}
	return l.fresh.At(0)
}

func (r *readyList) pop() (e queue.Entry) {
	if l := &r.levels[r.top]; len(l.requeued) > 0 {
		e = heap.Pop(&l.requeued, bySeq)
	} else {
		e = l.fresh.Pop()
	}
	r.len--
	r.bytes -= e.Size()
	for r.len > 0 && r.levels[r.top].empty() {
		r.top--
	}
	return e
}

// ahead returns an entry that a new one would wait behind, or nil.
func (r *readyList) ahead(e *queue.Entry) *queue.Entry {
	rank := r.rank(e.Msg.Priority)
	if fresh := &r.levels[rank].fresh; fresh.Len() > 0 {
		return fresh.At(fresh.Len() - 1)
	}
	if r.len > 0 && r.top >= rank {
		return r.head()
	}
	return nil
}

// overtaken returns the first entry that a new one would go ahead of, or nil.
func (r *readyList) overtaken(e *queue.Entry) *queue.Entry {
	for rank := min(r.rank(e.Msg.Priority)-1, r.top); rank >= 0 && r.len > 0; rank-- {
		if l := &r.levels[rank]; !l.empty() {
			return l.first()
		}
	}
	return nil
}

func (r *readyList) all() iter.Seq[queue.Entry] {
	return func(yield func(queue.Entry) bool) {
		for rank := len(r.levels) - 1; rank >= 0; rank-- {
			l := &r.levels[rank]
			// A sorted slice is still a heap, and the next inspection finds it sorted.
			slices.SortFunc(l.requeued, bySeq)
			for _, e := range l.requeued {
				if !yield(e) {
					return
				}
			}
			for i := range l.fresh.Len() {
				if !yield(*l.fresh.At(i)) {
					return
				}
			}
		}
	}
}

func bySeq(a, b queue.Entry) int { return cmp.Compare(a.Seq, b.Seq) }
