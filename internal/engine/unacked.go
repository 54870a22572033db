package engine

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/rabbitsim/rabbitsim/internal/core/deque"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A pending is an unsettled delivery.
type pending struct {
	Delivery
	// queue is nil in the gap that a settled delivery leaves.
	queue *Queue
	since Time
	// timeout is fixed at the delivery under Rules.TimeoutCancels, and otherwise nil.
	timeout *queue.Setting
	// timedOut says that the queue has taken the message back, at a timeout or in an outage. The tag still awaits its answer.
	timedOut bool
}

// An unackedList holds a channel's unsettled deliveries in tag order. Taking one
// out leaves a gap, so that settling in any order stays cheap. Neither end is a gap.
type unackedList struct {
	items deque.Deque[pending]
	len   int
}

// add returns the place for the newest.
func (l *unackedList) add() *pending {
	l.len++
	return l.items.Add()
}

// oldest returns the first delivery; there must be one.
func (l *unackedList) oldest() *pending { return l.items.At(0) }

// newest returns the last delivery's tag, or 0 if there is none.
func (l *unackedList) newest() uint64 {
	if l.len == 0 {
		return 0
	}
	return l.items.At(l.items.Len() - 1).Tag
}

// find returns the index of the delivery with that tag, or -1.
func (l *unackedList) find(tag uint64) int {
	if i := l.place(tag); i >= 0 && l.items.At(i).queue != nil {
		return i
	}
	return -1
}

// place is find for a gap too.
func (l *unackedList) place(tag uint64) int {
	n := l.items.Len()
	if n == 0 || tag < l.oldest().Tag {
		return -1
	}
	// Tags are consecutive, unless auto-ack deliveries came between or gaps have been closed.
	i := int(min(tag-l.oldest().Tag, uint64(n-1)))
	if l.items.At(i).Tag != tag {
		i = sort.Search(n-1, func(i int) bool { return l.items.At(i).Tag >= tag })
	}
	if l.items.At(i).Tag != tag {
		return -1
	}
	return i
}

// restore puts back deliveries that were taken out, and moves no other that it need not.
func (l *unackedList) restore(batch []*pending) {
	gapless := slices.DeleteFunc(batch, func(p *pending) bool {
		at := l.place(p.Tag)
		if at >= 0 {
			*l.items.At(at) = *p
		}
		return at >= 0
	})
	slices.SortFunc(gapless, func(a, b *pending) int { return cmp.Compare(a.Tag, b.Tag) })
	newest := l.newest()
	n := sort.Search(len(gapless), func(i int) bool { return gapless[i].Tag > newest })
	for _, p := range gapless[n:] {
		l.items.Push(*p)
	}
	var front []pending
	for _, p := range gapless[:n] {
		for l.oldest().Tag < p.Tag {
			front = append(front, l.items.Pop())
		}
		front = append(front, *p)
	}
	for i := range slices.Backward(front) {
		l.items.PushFront(front[i])
	}
	l.len += len(batch)
}

// take appends the deliveries at the indexes from first to last, and takes them out.
func (l *unackedList) take(out []pending, first, last int) []pending {
	for i := first; i <= last; i++ {
		if p := l.items.At(i); p.queue != nil {
			out = append(out, *p)
			*p = pending{Delivery: Delivery{Tag: p.Tag}}
			l.len--
		}
	}
	for l.items.Len() > 0 && l.oldest().queue == nil {
		l.items.Drop()
	}
	for l.items.Len() > 0 && l.items.At(l.items.Len()-1).queue == nil {
		l.items.DropBack()
	}
	if n := l.items.Len(); n > 16*l.len+64 {
		for range n {
			p := l.items.Pop()
			if p.queue != nil {
				l.items.Push(p)
			}
		}
	}
	return out
}

func (l *unackedList) takeAll(out []pending) []pending { return l.take(out, 0, l.items.Len()-1) }

func (l *unackedList) all() iter.Seq[*pending] {
	return func(yield func(*pending) bool) {
		for i := range l.items.Len() {
			if p := l.items.At(i); p.queue != nil && !yield(p) {
				return
			}
		}
	}
}
