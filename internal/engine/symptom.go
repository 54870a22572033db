package engine

import (
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A Symptom is something in a queue's traffic that is probably not meant.
type Symptom uint8

// The symptoms.
const (
	// HeldUnrouted is an at-least-once dead letter that reaches no queue.
	HeldUnrouted Symptom = iota
	// PriorityIgnored is a message that waits behind one of lower priority, as the queue ranks them alike.
	PriorityIgnored
	// PrefetchLate is a delivery beyond a prefetch that was set after its consumer began.
	PrefetchLate
	// RequeueUnlimited is a message requeued more often than a delivery limit would let it be.
	RequeueUnlimited
	// RetrySpread is a retry that also reaches queues in which it had not failed.
	RetrySpread
)

// A Tally counts one symptom of one queue. It is reported once, and goes on counting.
type Tally struct {
	Symptom Symptom
	Count   int
	// Msg and the fields after it describe the first case.
	Msg *message.Message
	// Consumer and Prefetch are set for PrefetchLate.
	Consumer string
	Prefetch int
	// Failed is the queue that a RetrySpread is meant for, and Others are the rest.
	Failed string
	Others []string
}

// notice returns the queue's tally of a symptom, which begins as first.
func (q *Queue) notice(first Tally) *Tally {
	t := q.tallies[first.Symptom]
	if t == nil {
		t = new(Tally)
		put(&q.tallies, first.Symptom, t)
		e := q.v.e
		e.report.Events = append(e.report.Events, Event{At: e.Now(), Kind: Noticed, Place: q.Place, Detail: &Detail{Queue: q, Tally: t}})
	}
	if t.Count == 0 {
		*t = first
	}
	return t
}

// watchPriority follows the entry of a message whose priority is not that of the one before, or that joins an urgent run.
func (q *Queue) watchPriority(m *message.Message) {
	before := q.lastPriority
	q.lastPriority = m.Priority
	if m.Priority != before {
		q.urgent = 0
	}
	if m.Priority < before || m.Dead() || q.rank(m.Priority) != q.rank(before) || q.Stats().Ready <= q.urgent+1 {
		q.urgent = 0
		return
	}
	q.urgent++
	q.notice(Tally{Symptom: PriorityIgnored, Msg: m}).Count++
}

// Rules returns those of the broker's profile.
func (v *VHost) Rules() queue.Rules { return v.e.Profile().Rules }

// rank is the same for the priorities that the queue does not tell apart.
func (q *Queue) rank(priority uint8) int64 {
	const highestNormal = 4
	switch levels := q.v.Rules().Priorities; {
	case q.Type.Has(queue.MaxPriority):
		return min(int64(priority), q.Config.Get(queue.MaxPriority).Int(0))
	case q.Type.Log, levels == queue.NoPriorities, levels == queue.TwoPriorities && priority <= highestNormal:
		return 0
	case levels == queue.TwoPriorities:
		return 1
	}
	return int64(priority)
}

// watchPrefetch counts what a consumer holds beyond a prefetch that no consumer has taken up.
func (ch *Channel) watchPrefetch(c *Consumer, deliveries int) {
	if c == nil || c.Held <= ch.prefetch {
		return
	}
	deliveries = min(deliveries, c.Held-ch.prefetch)
	c.excess += deliveries
	c.Queue.notice(Tally{Symptom: PrefetchLate, Consumer: c.Tag, Prefetch: ch.prefetch}).Count += deliveries
}

// takeUpPrefetch withdraws those counts: the prefetch was meant for a consumer yet to come, or has been replaced.
func (ch *Channel) takeUpPrefetch() {
	ch.prefetchUnused = false
	for _, c := range ch.consumers {
		if c.excess > 0 {
			c.Queue.tallies[PrefetchLate].Count -= c.excess
			c.excess = 0
		}
	}
}

// watchRequeues counts how often clients give each message back.
func (q *Queue) watchRequeues(group []Delivery, how queue.Settlement) {
	// usual is RabbitMQ's default delivery limit. Messages that expire are never settled, so the map needs a bound.
	const usual, watched = 20, 100_000
	if q.Type.Log || q.Config.Get(queue.RetryType) != nil {
		return
	}
	for i := range group {
		m := group[i].Msg
		if how != queue.Requeue && how != queue.RequeueFailed {
			delete(q.requeues, m.Number)
			if t := q.tallies[RequeueUnlimited]; t != nil && t.Msg.Number == m.Number {
				t.Count = 0 // its consumer had a limit of its own
			}
			continue
		}
		if len(q.requeues) >= watched {
			clear(q.requeues)
		}
		n := q.requeues[m.Number] + 1
		put(&q.requeues, m.Number, n)
		if n > usual && int64(n-1) > q.Config.Get(queue.DeliveryLimit).Int(0) {
			if t := q.notice(Tally{Symptom: RequeueUnlimited, Msg: m}); t.Msg.Number == m.Number {
				t.Count = max(t.Count, n)
			}
		}
	}
}

// watchHeld counts a held letter with no route, once.
func (d *death) watchHeld(letter *message.Message, fate Fate) {
	if !d.tallied && (fate == Unroutable || fate == MissingExchange) {
		d.tallied = true
		d.queue.notice(Tally{Symptom: HeldUnrouted, Msg: letter}).Count++
	}
}
