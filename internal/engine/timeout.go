package engine

import (
	"cmp"
	"slices"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A consumer timeout is either the channel's, and closes it, or under
// Rules.TimeoutCancels the queue's, and takes back what is overdue.

// deadline is when the channel's oldest delivery times out. RabbitMQ looks at no other.
func (ch *Channel) deadline() Time {
	if ch.unacked.len == 0 || ch.e.Profile().Rules.TimeoutCancels {
		return clock.Never
	}
	p := ch.unacked.oldest()
	return clock.After(p.since, p.queue.consumerTimeout.Duration())
}

// watchTimeout only ever brings the timer forward, which spares most deliveries the heap.
func (ch *Channel) watchTimeout() {
	if ch.unacked.len == 0 {
		return
	}
	if at := ch.deadline(); at < ch.timeout.When() {
		ch.e.clock.Set(&ch.timeout, at)
	}
}

type timeoutTask struct{ ch *Channel }

func (a timeoutTask) fire(e *Engine) bool {
	ch := a.ch
	if ch.deadline() > e.Now() {
		ch.watchTimeout()
		return false
	}
	limit := ch.unacked.oldest().queue.consumerTimeout
	ch.abort(ch.errTimedOut(limit.Int(0)), limit)
	return true
}

func (ch *Channel) errTimedOut(millis int64) *queue.Error {
	return queue.Errorf(queue.PreconditionFailed, "delivery acknowledgement on channel %d timed out. Timeout value used: %d ms. "+
		"This timeout value can be configured, see consumers doc guide to learn more", ch.Number, millis)
}

// timeoutFor returns the timeout of a new consumer with those arguments, or of a get, if it is the queue's to keep.
func (q *Queue) timeoutFor(args field.Table) *queue.Setting {
	if !q.v.e.Profile().Rules.TimeoutCancels {
		return nil
	}
	if v, set := args["x-"+queue.ConsumerTimeout]; set {
		return &queue.Setting{Key: queue.ConsumerTimeout, Value: v, Source: queue.FromArgument}
	}
	return q.consumerTimeout
}

func (p *pending) due() Time {
	if p.timedOut {
		return clock.Never
	}
	return clock.After(p.since, p.timeout.Duration())
}

// watch only ever brings the timer forward.
func (q *Queue) watch(p *pending) {
	if at := p.due(); at < q.timeout.When() {
		q.v.e.clock.Set(&q.timeout, at)
	}
}

// outOf lists what the queue takes to be unsettled, which includes the answers of an open transaction.
func (ch *Channel) outOf(q *Queue) []*pending {
	all := slices.Collect(ch.unacked.all())
	if ch.tx != nil {
		for _, a := range ch.tx.settlements {
			for i := range a.batch {
				all = append(all, &a.batch[i])
			}
		}
		slices.SortFunc(all, func(a, b *pending) int { return cmp.Compare(a.Tag, b.Tag) })
	}
	return slices.DeleteFunc(all, func(p *pending) bool { return p.queue != q })
}

type overdueTask struct{ q *Queue }

func (a overdueTask) fire(e *Engine) bool {
	q := a.q
	var overdue []Delivery
	var firsts []*pending // one for each consumer
	var channels []*Channel
	for _, ch := range q.channels.list() {
		seen := map[*queue.Consumer]bool{}
		for _, p := range ch.outOf(q) {
			if p.due() > e.Now() {
				q.watch(p)
				continue
			}
			overdue, p.timedOut = append(overdue, p.Delivery), true
			q.unacked--
			event := Event{Kind: Overdue, Place: q.Place, Msg: p.Msg, Cause: p.timeout, Consumer: p.consumerTag()}
			e.record(&event)
			if p.Consumer != nil {
				p.Consumer.Overdue++
			}
			if !seen[p.Consumer] {
				first := *p
				seen[p.Consumer], firsts, channels = true, append(firsts, &first), append(channels, ch)
			}
		}
	}
	if len(overdue) == 0 {
		return false
	}
	q.machine.(queue.Suspender).TimeOut(e.Now(), overdue, q.effects())
	q.collect()
	for i, ch := range channels {
		ch.tellTimedOut(firsts[i])
	}
	return true
}

// tellTimedOut cancels the delivery's consumer as far as the client knows, or if that cannot be done closes the channel.
func (ch *Channel) tellTimedOut(p *pending) {
	switch {
	case ch.err != nil:
	case p.Consumer == nil || p.Consumer.Cancelled || ch.IgnoresCancel:
		ch.abort(ch.errTimedOut(-1), p.timeout)
	default:
		ch.e.record(&Event{Kind: ConsumerCancelled, Place: p.queue.Place, Consumer: p.Consumer.Tag, Why: TimedOut, Cause: p.timeout})
		ch.out.Cancelled(p.Consumer)
	}
}

// settleLate takes the answer to a delivery that has timed out. That does nothing
// to the message, but after the last such answer the consumer is served again.
func (ch *Channel) settleLate(p *pending) {
	c, q := p.Consumer, p.queue
	if c == nil { // a get's, which an outage took back
		return
	}
	c.Held--
	ch.forget(c)
	c.Overdue--
	if c.Overdue == 0 && !c.Cancelled {
		q.machine.(queue.Suspender).Revive(ch.e.Now(), c, q.effects())
		q.collect()
	}
}
