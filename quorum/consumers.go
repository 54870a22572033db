package quorum

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// unlimitedPrefetch is what a prefetch of 0 means to a quorum queue.
const unlimitedPrefetch = 2000

type consumers struct {
	// ring holds the consumers that may be served and have credit.
	ring queue.Ring
	// counted is how many consumers are not standing by. A cancelled one counts
	// until it has no delivery out.
	counted int
	// gets counts unsettled gets, each of which is a consumer to RabbitMQ.
	gets int
	// autoAcked has a consumer for each delivery whose automatic ack is on its way.
	autoAcked   []*queue.Consumer
	autoAcksDue queue.Time

	single bool
}

func (q *consumers) users() int { return q.counted + q.gets }

func (q *consumers) uncount(c *queue.Consumer) {
	c.Counted = false
	q.counted--
}

func prefetch(c *queue.Consumer) int { return cmp.Or(c.Prefetch, unlimitedPrefetch) }

func (q *machine) Consume(now queue.Time, c *queue.Consumer, fx *queue.Effects) error {
	if err := c.Channel.CheckNoLimit(q.resource); err != nil {
		return err
	}
	c.Credit = max(0, prefetch(c)-c.Out)
	if q.single {
		q.wait(c)
	} else {
		q.serve(c)
	}
	q.run(now, fx)
	return nil
}

func (q *machine) serve(c *queue.Consumer) {
	if !c.Counted {
		c.Counted = true
		q.counted++
	}
	q.joinIfReady(c)
}

func (q *machine) joinIfReady(c *queue.Consumer) {
	if c.Credit > 0 && !c.Cancelled && !c.Stalled && c.Overdue == 0 && (!q.single || c == q.active && !q.yielding) {
		q.ring.Join(c)
	}
}

func (q *machine) Resume(now queue.Time, consumers []*queue.Consumer, fx *queue.Effects) {
	for _, c := range consumers {
		c.Stalled = false
		q.joinIfReady(c)
	}
	q.run(now, fx)
}

func (q *machine) Cancel(now queue.Time, c *queue.Consumer, fx *queue.Effects) {
	q.remove(now, c)
	q.run(now, fx)
}

func (q *machine) remove(now queue.Time, c *queue.Consumer) {
	q.ring.Leave(c)
	q.removeConsumer(c)
	if c.Counted && c.Out == 0 {
		q.uncount(c)
		q.lastUsed = now
	}
}

// settled notes that n deliveries of c, or a get if c is nil, are no longer out.
func (q *machine) settled(now queue.Time, c *queue.Consumer, n int) {
	if c == nil {
		q.gets--
		q.lastUsed = now
		return
	}
	c.Out -= n
	if c.Cancelled {
		q.remove(now, c)
		return
	}
	if q.single && c != q.active && c.Counted && c.Out == 0 { // it has timed out
		q.uncount(c)
		q.lastUsed = now
	}
	c.Credit = min(c.Credit+n, prefetch(c))
	q.joinIfReady(c)
}

func (q *machine) Settle(now queue.Time, deliveries []queue.Delivery, how queue.Settlement, fx *queue.Effects) {
	if how == queue.Requeue && q.deliveryLimit == nil && q.rules.Counting != queue.CountFailures { // each is an operation of its own
		for _, d := range deliveries {
			q.sendToTail(d.Entry, fx)
			q.settled(now, d.Consumer, 1)
			q.run(now, fx)
		}
		return
	}
	for _, d := range deliveries {
		switch {
		case how.Requeues():
			q.giveBack(now, d.Entry, how.Failed(), fx)
		case how.Rejects():
			if how.Failed() || q.rules.Counting != queue.CountFailures {
				q.fail(&d.Entry)
			}
			q.die(d.Entry, dlx.Rejected, nil, fx)
		}
	}
	q.settled(now, deliveries[0].Consumer, len(deliveries))
	q.run(now, fx)
}

func (q *machine) Release(now queue.Time, ch *queue.Channel, consumers []*queue.Consumer, held []queue.Delivery, fx *queue.Effects) {
	delete(q.gate.publishers, ch)
	for _, c := range consumers {
		q.remove(now, c)
	}
	slices.SortStableFunc(held, q.byConsumer)
	for _, d := range held {
		q.giveBack(now, d.Entry, true, fx)
		q.settled(now, d.Consumer, 1)
	}
	q.run(now, fx)
}

func (q *machine) TimeOut(now queue.Time, overdue []queue.Delivery, fx *queue.Effects) {
	slices.SortStableFunc(overdue, q.byConsumer)
	for _, d := range overdue {
		if c := d.Consumer; c != nil {
			q.ring.Leave(c)
			q.removeConsumer(c)
		}
		q.giveBack(now, d.Entry, false, fx)
		q.settled(now, d.Consumer, 1)
	}
	q.run(now, fx)
}

func (q *machine) Revive(now queue.Time, c *queue.Consumer, fx *queue.Effects) {
	if q.single {
		q.wait(c)
	} else {
		q.joinIfReady(c)
	}
	q.run(now, fx)
}

// key is how a queue that goes by tags knows a delivery's consumer. A get has its delivery tag.
func key(d *queue.Delivery) string {
	if d.Consumer != nil {
		return d.Consumer.Tag
	}
	return strconv.FormatUint(d.Tag, 10)
}

// byConsumer is the order of RabbitMQ's consumer keys: subscriptions by age, then
// gets by their delivery tags, which it compares as text.
func (q *machine) byConsumer(a, b queue.Delivery) int {
	switch {
	case q.rules.ConsumersByTag:
		return cmp.Compare(key(&a), key(&b))
	case a.Consumer != nil && b.Consumer != nil:
		return cmp.Compare(a.Consumer.Order, b.Consumer.Order)
	case a.Consumer != nil:
		return -1
	case b.Consumer != nil:
		return 1
	}
	var x, y [20]byte
	return slices.Compare(strconv.AppendUint(x[:0], a.Tag, 10), strconv.AppendUint(y[:0], b.Tag, 10))
}

func (q *machine) Get(now queue.Time, _ *queue.Channel, autoAck bool, fx *queue.Effects) (queue.Delivery, bool, error) {
	if q.single {
		return queue.Delivery{}, false, queue.Errorf(queue.ResourceLocked, cmp.Or(q.rules.Wording.SingleActiveGet, "cannot obtain access to locked %s. "+
			`basic.get operations are not supported by <<"quorum">> queues with single active consumer`), q.resource)
	}
	q.lastUsed = now
	if q.ready.len == 0 { // the head is never overdue: the queue is woken for it
		return queue.Delivery{}, false, nil
	}
	d := q.delivery(q.ready.pop())
	if !autoAck {
		q.gets++
	}
	q.run(now, fx)
	return d, true, nil
}

func (q *machine) dispatch(now queue.Time, fx *queue.Effects) {
	for q.expire(now, fx); q.ready.len > 0; q.expire(now, fx) {
		c := q.ring.Front()
		if c == nil {
			return
		}
		if c.Channel.Window.Full() {
			q.ring.Leave(c)
			fx.Stalled(c)
			continue
		}
		c.Credit--
		if c.Credit == 0 {
			q.ring.Leave(c)
		} else {
			q.ring.Rotate()
		}
		c.Out++
		if c.AutoAck {
			q.autoAcked, q.autoAcksDue = append(q.autoAcked, c), now
		}
		d := q.delivery(q.ready.pop())
		d.Consumer = c
		fx.Delivered(d)
	}
}

// groupByConsumer puts the deliveries of one operation in the order that they
// are sent: in a batch for each consumer. That shows in the
// delivery tags of a channel with several.
func (q *machine) groupByConsumer(effects []queue.Effect) {
	if len(effects) < 2 {
		return
	}
	slices.SortStableFunc(effects, func(a, b queue.Effect) int {
		switch {
		case a.Consumer != nil && b.Consumer != nil:
			return q.byConsumer(a.Delivery, b.Delivery)
		case a.Consumer != nil:
			return 1
		case b.Consumer != nil:
			return -1
		}
		return 0
	})
}

// settleAutoAcks acks for the auto-ack consumers, as their channels would. The
// acks arrive at a wake-up in the same instant, after all that one operation
// sends to the queue, so a prefetch bounds how much of a burst such a consumer takes.
func (q *machine) settleAutoAcks(now queue.Time) {
	for _, c := range q.autoAcked {
		q.settled(now, c, 1)
	}
	q.autoAcked = slices.Delete(q.autoAcked, 0, len(q.autoAcked))
}
