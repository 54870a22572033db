package quorum

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/heap"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// retry is the settings of delayed retry.
type retry struct {
	failed, returned bool // which returns are delayed
	least, most      *queue.Setting
}

// newRetry reads arguments that nothing has checked: what makes no sense means no delay.
func newRetry(c queue.Config) retry {
	r := retry{least: c.Get(queue.RetryMin), most: c.Get(queue.RetryMax)}
	if r.most.Int(0) <= 0 {
		r.most = r.least
	}
	if kind := c.Get(queue.RetryType).Text(); r.least.Int(0) > 0 {
		r.failed = kind == queue.RetryAll || kind == queue.RetryFailed
		r.returned = kind == queue.RetryAll || kind == queue.RetryReturned
	}
	return r
}

func (r *retry) delays(failed bool) bool { return failed && r.failed || !failed && r.returned }

// delay grows with each failure up to the maximum. It comes with the setting that decided it.
func (r *retry) delay(failures uint32) (queue.Time, *queue.Setting) {
	if n := int64(max(failures, 1)); r.least.Int(0) <= r.most.Int(0)/n {
		return queue.Millis(r.least.Int(0) * n), r.least
	}
	return r.most.Duration(), r.most
}

// A delayed is a returned entry that waits for its retry.
type delayed struct {
	queue.Entry
	due queue.Time
	// operation orders those that are due together, as the moments between operations do in RabbitMQ.
	operation uint64
}

func byDue(a, b delayed) int {
	return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.operation, b.operation), cmp.Compare(a.Seq, b.Seq))
}

// A delayedList keeps the next entry apart, as RabbitMQ does. So that one stays
// ahead of older messages that are returned after it and are due with it.
type delayedList struct {
	next  delayed
	rest  []delayed // a heap
	len   int
	bytes int64
}

func (l *delayedList) push(d delayed, size int64) {
	if l.len == 0 || d.due < l.next.due {
		d, l.next = l.next, d
	}
	if l.len > 0 {
		heap.Push(&l.rest, d, byDue)
	}
	l.len++
	l.bytes += size
}

func (l *delayedList) due() queue.Time {
	if l.len == 0 {
		return clock.Never
	}
	return l.next.due
}

// releaseDue moves the entries that are due to the end of the returned ones.
func (q *machine) releaseDue(now queue.Time, fx *queue.Effects) {
	for l := &q.delayed; now >= l.due(); {
		e := l.next.Entry
		l.next = delayed{}
		l.bytes -= q.ready.size(e.Msg)
		l.len--
		if l.len > 0 {
			l.next = heap.Pop(&l.rest, byDue)
		}
		q.ready.push(returned, e)
		fx.Add(queue.Effect{Kind: queue.Due, Delivery: queue.Delivery{Entry: e}})
	}
}

func (q *machine) Delayed() iter.Seq2[queue.Time, queue.Entry] {
	return func(yield func(queue.Time, queue.Entry) bool) {
		l := &q.delayed
		if l.len == 0 || !yield(l.next.due, l.next.Entry) {
			return
		}
		slices.SortFunc(l.rest, byDue) // a sorted slice is still a heap
		for _, d := range l.rest {
			if !yield(d.due, d.Entry) {
				return
			}
		}
	}
}
