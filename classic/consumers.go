package classic

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

type consumers struct {
	// ring keeps a consumer that has run out of credit until its turn comes. If
	// it acks before then, it has not lost its place.
	ring   queue.Ring
	count  int
	single bool
	// sole is the exclusive consumer, or the active one of a single-active queue.
	sole *queue.Consumer
	// lines hold the consumers that wait for their channel, of which there are stalled in all.
	lines   map[*queue.Channel]*line
	stalled int
	// served holds the channels that have been sent a delivery. RabbitMQ
	// remembers them until they close, even after a cancel.
	served     map[*queue.Channel]struct{}
	lastServed *queue.Channel
}

func (q *machine) Consume(now queue.Time, c *queue.Consumer, fx *queue.Effects) error {
	if c.Exclusive && (q.single || q.count > 0) || q.sole != nil && !q.single {
		return queue.Errorf(queue.AccessRefused, "%s in exclusive use", q.resource)
	}
	if c.Exclusive || q.single && q.sole == nil {
		q.sole = c
	}
	c.Credit = c.Prefetch
	q.count++
	q.ring.Join(c)
	q.dispatch(now, fx)
	return nil
}

func (q *machine) Cancel(now queue.Time, c *queue.Consumer, fx *queue.Effects) {
	q.remove(now, []*queue.Consumer{c})
	if !q.rules.CancelLeavesIdle {
		q.requeue(now, nil, fx)
	}
}

func (q *machine) Release(now queue.Time, ch *queue.Channel, consumers []*queue.Consumer, held []queue.Delivery, fx *queue.Effects) {
	delete(q.lines, ch)
	if _, served := q.served[ch]; !served && len(consumers) == 0 && len(held) == 0 {
		return
	}
	delete(q.served, ch)
	q.lastServed = nil
	q.remove(now, consumers)
	if q.rules.Counting == queue.CountFailures {
		fail(held)
	}
	q.requeue(now, held, fx)
}

// fail counts a failure, which shows only once the message is dead-lettered.
func fail(deliveries []queue.Delivery) {
	for i := range deliveries {
		deliveries[i].Failures++
	}
}

func (q *machine) remove(now queue.Time, consumers []*queue.Consumer) {
	for _, c := range consumers {
		q.ring.Leave(c)
		q.unstall(c)
		q.count--
		if c == q.sole {
			q.sole = nil
		}
	}
	if q.single && q.sole == nil {
		q.sole = q.ring.Front()
	}
	q.lastUsed = now
}

func (q *machine) joinIfReady(c *queue.Consumer) {
	if !c.Cancelled && !c.Stalled && hasCredit(c) {
		q.ring.Join(c)
	}
}

func hasCredit(c *queue.Consumer) bool { return c.Credit > 0 || c.Prefetch == 0 || c.AutoAck }

func (q *machine) Settle(now queue.Time, deliveries []queue.Delivery, how queue.Settlement, fx *queue.Effects) {
	if c := deliveries[0].Consumer; c != nil {
		c.Credit += len(deliveries)
		if q.stalled > 0 && c.Channel.AtLimit() && !c.Cancelled && !c.Stalled && !q.ring.Has(c) {
			q.stall(c, fx) // it now waits for the shared prefetch, and keeps its place among those that do
		}
		q.joinIfReady(c)
	}
	if how.Failed() {
		fail(deliveries)
	}
	switch {
	case how.Requeues():
		q.requeue(now, deliveries, fx)
		return
	case how.Rejects():
		// A priority queue works through them level by level, the highest first.
		slices.SortStableFunc(deliveries, func(a, b queue.Delivery) int { return q.ready.rank(b.Msg.Priority) - q.ready.rank(a.Msg.Priority) })
		for _, d := range deliveries {
			fx.Died(d.Entry, dlx.Rejected, nil)
		}
	}
	q.dispatch(now, fx)
}

func (q *machine) dispatch(now queue.Time, fx *queue.Effects) {
	for q.ready.len > 0 {
		c := q.next(fx)
		if c == nil {
			return
		}
		q.deliver(c, q.delivery(q.ready.pop()), fx)
		q.expire(now, fx)
	}
}

// next returns the consumer that gets the next message, and takes the turn.
func (q *machine) next(fx *queue.Effects) *queue.Consumer {
	if q.single {
		if q.sole == nil || !q.available(q.sole, fx) {
			return nil
		}
		return q.sole
	}
	for {
		c := q.ring.Front()
		if c == nil {
			return nil
		}
		if q.available(c, fx) {
			q.ring.Rotate()
			return c
		}
	}
}

// available takes c out of the ring if it cannot have a message now.
func (q *machine) available(c *queue.Consumer, fx *queue.Effects) bool {
	switch {
	case c.Stalled || !hasCredit(c):
	case c.Channel.AtLimit() || c.Channel.Window.Full():
		q.stall(c, fx)
	default:
		return true
	}
	q.ring.Leave(c)
	return false
}

func (q *machine) deliver(c *queue.Consumer, d queue.Delivery, fx *queue.Effects) {
	if !c.AutoAck {
		c.Credit--
		if c.Channel.Limit > 0 {
			c.Channel.Volume++
		}
	}
	if c.Channel != q.lastServed {
		if q.served == nil {
			q.served = map[*queue.Channel]struct{}{}
		}
		q.served[c.Channel], q.lastServed = struct{}{}, c.Channel
	}
	d.Consumer = c
	fx.Delivered(d)
}
