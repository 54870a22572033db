package engine

import (
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// SetRefusing has the queue nack each publish of a client's, as one does that cannot store it.
func (q *Queue) SetRefusing(on bool) { q.refusing = on }

// setDown begins or ends the outage of a classic queue, as a client on another node sees it: its
// consumers are cancelled, what they held comes back with the queue, and their answers count for nothing.
func (q *Queue) setDown(down bool) {
	q.down = down
	if !down {
		return
	}
	for _, c := range q.Consumers() {
		if !q.downFor(c.Channel) {
			continue
		}
		c.Channel.unsubscribe(c, Unavailable)
		q.machine.Cancel(q.v.e.Now(), &c.Consumer, q.effects())
		q.collect()
		c.Channel.out.Cancelled(&c.Consumer)
	}
	for _, ch := range q.channels.list() {
		for _, p := range ch.outOf(q) {
			if p.timedOut || !q.downFor(ch) {
				continue
			}
			p.timedOut = true
			q.unacked--
			if p.Consumer != nil {
				p.Consumer.Overdue++
			}
			q.machine.Settle(q.v.e.Now(), []Delivery{p.Delivery}, queue.Requeue, q.effects())
			q.collect()
		}
	}
}

// downFor reports whether the channel finds the queue down. The test's own do not.
func (q *Queue) downFor(ch *Channel) bool { return q.down && !q.v.e.sparing.connection(ch.conn) }

func (q *Queue) errDown() error {
	return queue.Errorf(queue.NotFound, "home node '%s' of durable %s is down or inaccessible", NodeName, q.resource())
}

// refuse records that the queue could not take a client's message.
func (q *Queue) refuse(m *message.Message, told bool) {
	event := Event{Kind: Refused, Place: q.Place, Msg: m, Why: Unavailable, Fate: Nacked}
	if !told {
		event.Fate, event.Lost = Silent, true
	}
	q.v.e.record(&event)
}
