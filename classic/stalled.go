package classic

import (
	"cmp"
	"math"

	"github.com/rabbitsim/rabbitsim/internal/core/heap"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// When a shared prefetch has room again, RabbitMQ puts all of the channel's consumers
// back in the ring, serves a few, and takes all out again. A line gives the same order,
// and moves only those that are served.
type line struct {
	waiters []waiter // a heap
	// rounds counts the times that the channel had room, and mark is the ring's turn at the last.
	rounds int
	mark   uint64
	// reported says that the channel will call Resume.
	reported bool
}

type waiter struct {
	*queue.Consumer
	// round is 0, unless the consumer was out of credit while the others went round: it is then ahead of them.
	round    int
	priority int64
	turn     uint64
}

func byPlace(a, b waiter) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(b.round, a.round), cmp.Compare(a.turn, b.turn))
}

func (q *machine) stall(c *queue.Consumer, fx *queue.Effects) {
	l := q.lines[c.Channel]
	if l == nil {
		l = &line{}
		if q.lines == nil {
			q.lines = map[*queue.Channel]*line{}
		}
		q.lines[c.Channel] = l
	}
	w := waiter{Consumer: c, priority: c.Priority, turn: c.Turn()}
	if w.turn <= l.mark {
		w.round = l.rounds
	}
	heap.Push(&l.waiters, w, byPlace)
	c.Stalled = true
	q.stalled++
	l.report(fx)
}

// report has one consumer stand for the whole line.
func (l *line) report(fx *queue.Effects) {
	if !l.reported {
		l.reported = true
		fx.Add(queue.Effect{Kind: queue.Stalled, Delivery: queue.Delivery{Consumer: l.waiters[0].Consumer}})
	}
}

func (q *machine) unstall(c *queue.Consumer) {
	if c.Stalled {
		c.Stalled = false
		q.stalled--
	}
}

func (q *machine) Resume(now queue.Time, consumers []*queue.Consumer, fx *queue.Effects) {
	ch := consumers[0].Channel
	l := q.lines[ch]
	l.rounds, l.mark, l.reported = l.rounds+1, q.ring.Turns(), false
	for len(l.waiters) > 0 && (q.ready.len == 0 || !ch.AtLimit() && !ch.Window.Full()) {
		room, level := math.MaxInt, l.waiters[0].priority
		if ch.Limit > 0 && q.ready.len > max(ch.Limit-ch.Volume, 0) {
			room = ch.Limit - ch.Volume
		}
		for room > 0 && len(l.waiters) > 0 && l.waiters[0].priority == level {
			w := heap.Pop(&l.waiters, byPlace)
			if w.Stalled && w.Turn() == w.turn { // or it has been cancelled since
				q.unstall(w.Consumer)
				q.joinIfReady(w.Consumer)
				room--
			}
		}
		q.dispatch(now, fx)
	}
	if len(l.waiters) > 0 {
		l.report(fx)
	} else if !l.reported {
		delete(q.lines, ch)
	}
}
