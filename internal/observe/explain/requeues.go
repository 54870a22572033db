package explain

import (
	"fmt"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// countRequeue counts how often clients give each message back, and tallies one that a delivery limit would have stopped.
func (w *Warnings) countRequeue(q *engine.Queue, m *message.Message) {
	const (
		usual   = 20      // RabbitMQ's default delivery limit
		watched = 100_000 // messages that expire are never settled, so the map needs a bound
	)
	if q.Deleted() || q.Type.Log || q.Config.Get(queue.RetryType) != nil {
		return
	}
	requeues := w.requeues[q.Place]
	if requeues == nil || len(requeues) >= watched {
		requeues = map[uint64]int{}
		put(&w.requeues, q.Place, requeues)
	}
	requeues[m.Number]++
	n := requeues[m.Number]
	if n <= usual || int64(n-1) <= q.Config.Get(queue.DeliveryLimit).Int(0) {
		return
	}
	t := w.tallies.of(CodeRequeueUnlimited, q)
	if t.count == 0 {
		t.first = m
		t.words = func(n int) (cause, fix string) { return requeueWords(q, m, n) }
	}
	if t.first.Number == m.Number {
		t.count = max(t.count, n)
	}
}

// countRequeueAtClose counts the delivery in hand, which may be what kills its consumer each time.
func (w *Warnings) countRequeueAtClose(ch *engine.Channel) {
	for d := range ch.Unsettled() {
		if !d.TimedOut {
			w.countRequeue(d.Queue, d.Msg)
		}
		return
	}
}

// forgetRequeues follows a message that is settled for good: its consumer had a limit of its own.
func (w *Warnings) forgetRequeues(q *engine.Queue, m *message.Message) {
	requeues := w.requeues[q.Place]
	delete(requeues, m.Number)
	if len(requeues) == 0 {
		delete(w.requeues, q.Place)
	}
	if t := w.tallies.find(CodeRequeueUnlimited, q); t != nil && t.first.Number == m.Number && !q.Deleted() {
		t.count = 0
	}
}

func requeueWords(q *engine.Queue, m *message.Message, n int) (cause, fix string) {
	why, fix := "a "+q.Type.Name+" queue has no delivery limit", "reject it without requeue after some tries, or use a quorum queue with x-delivery-limit"
	if limit := q.Config.Get(queue.DeliveryLimit); limit.Int(-1) >= 0 {
		why, fix = fmt.Sprintf("a nack does not count towards the limit (%s)", limit), "give it back with basic.reject, which counts"
	} else if q.Type.Has(queue.DeliveryLimit) {
		why, fix = "the queue has no delivery limit", "reject it without requeue after some tries, or set a delivery limit"
	}
	return fmt.Sprintf("message %s was requeued to %q %d times, and may keep others waiting: a requeue never dead-letters, and %s", Label(m), q.Name, n, why), fix
}

// RequeueLoop warns of a message that has been given back so often at one instant that it is slowed down.
func (w *Warnings) RequeueLoop(q *engine.Queue, m *message.Message, at time.Duration, returns int) {
	w.add(CodeRequeueLoop, *q.Place, "", fmt.Sprintf("at %v, a consumer of queue %q had given message %s back %d times with no pause, "+
		"which on RabbitMQ would keep a processor busy; from there on the simulator slows it down, so that time can pass", at, q.Name, Label(m), returns),
		"reject it without requeue into a queue with a TTL, or give up after some tries")
}
