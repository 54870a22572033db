package classic

import (
	"iter"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// machine is a classic queue. This file has its messages; consumers.go has its consumers.
type machine struct {
	resource    queue.Resource
	rules       queue.Rules
	limits      queue.Limits
	overflow    string
	ttl         *queue.Setting
	deadLetters bool

	ready readyList
	seq   uint64
	// timer is the queue's one expiry timer. It is not cancelled when the
	// message that it was set for leaves.
	timer    queue.Time
	lastUsed queue.Time

	consumers
}

// Configure takes the settings one at a time, as RabbitMQ does. So a new limit
// first acts under the old overflow mode.
func (q *machine) Configure(now queue.Time, c queue.Config, fx *queue.Effects) {
	if q.ready.levels == nil {
		levels := int64(1)
		if p := c.Get(queue.MaxPriority); p != nil {
			levels += max(p.Int(0), 1) // 0 acts as 1
		}
		q.ready.levels = make([]level, levels)
		q.single = c.Get(queue.SingleActiveConsumer).True()
	}
	q.lastUsed = now
	q.deadLetters = c.Get(queue.DeadLetterExchange) != nil
	q.ttl, q.timer = c.Get(queue.MessageTTL), clock.Never
	q.limits.Length = c.Get(queue.MaxLength)
	q.trim(fx)
	q.limits.Bytes = c.Get(queue.MaxLengthBytes)
	q.trim(fx)
	q.overflow = c.Get(queue.Overflow).Text()
	q.trim(fx)
	q.expire(now, fx)
}

func (q *machine) Enqueue(now queue.Time, _ queue.Publisher, m *message.Message, fx *queue.Effects) queue.Verdict {
	e := queue.NewEntry(now, m, q.seq, q.ttl)
	q.seq++
	if q.overflow != queue.DropHead { // the reject modes refuse before they look for a consumer
		if limit := q.limits.Exceeded(q.ready.len+1, q.ready.bytes+e.Size()); limit != nil {
			q.refuse(e, limit, fx)
			return queue.Nacked
		}
	}
	fx.Entered(e, q.ready.ahead(&e), q.ready.overtaken(&e))
	if c := q.next(fx); c != nil {
		q.deliver(c, queue.Delivery{Entry: e}, fx) // not marked redelivered, whatever failures it brings
		return queue.Accepted
	}
	if q.ttl.Duration() == 0 && !q.deadLetters { // RabbitMQ does not even store it
		fx.Died(e, dlx.Expired, q.ttl)
		return queue.Accepted
	}
	q.ready.push(e)
	// A publish looks at the head only if it may be new, and misses that when
	// the message overtakes others by priority.
	dropped, alone := q.trim(fx), q.ready.len == 1
	if dropped != alone || dropped && e.Deadline != clock.Never {
		q.expire(now, fx)
	}
	return queue.Accepted
}

func (q *machine) refuse(e queue.Entry, limit *queue.Setting, fx *queue.Effects) {
	fx.Add(queue.Effect{Kind: queue.Refused, Delivery: queue.Delivery{Entry: e}, Cause: limit})
	if q.overflow == queue.RejectPublishDLX && q.deadLetters {
		fx.Add(queue.Effect{Kind: queue.Died, Delivery: queue.Delivery{Entry: e}, Reason: dlx.MaxLen, Cause: limit, Refused: true})
	}
}

// trim drops from the head, which is the highest priority, until the limits hold.
func (q *machine) trim(fx *queue.Effects) (dropped bool) {
	for q.overflow == queue.DropHead {
		limit := q.limits.Exceeded(q.ready.len, q.ready.bytes)
		if limit == nil {
			break
		}
		fx.Died(q.ready.pop(), dlx.MaxLen, limit)
		dropped = true
	}
	return dropped
}

// expire looks only at the head: an overdue message keeps its place, and counts
// towards the limits, until it gets there.
func (q *machine) expire(now queue.Time, fx *queue.Effects) { q.expireUpTo(q.ready.len, now, fx) }

func (q *machine) expireUpTo(most int, now queue.Time, fx *queue.Effects) {
	for ; q.ready.len > 0; most-- {
		if deadline := q.ready.head().Deadline; now < deadline || most == 0 {
			q.timer = min(q.timer, max(deadline, now))
			return
		}
		e := q.ready.pop()
		fx.Died(e, dlx.Expired, e.TTL)
	}
}

func (q *machine) Wake(now queue.Time, fx *queue.Effects) {
	q.timer = clock.Never
	first := len(fx.List)
	q.expireUpTo(queue.WakeBatch, now, fx)
	// The timer is set for the head, unless that has come there by priority.
	for i := first; i < len(fx.List) && fx.List[i].Deadline < now && q.ready.rank(fx.List[i].Msg.Priority) > 0; i++ {
		fx.List[i].Overtook = i == first || fx.List[i].Deadline >= fx.List[i-1].Deadline
	}
}

// Get takes the head even if it is overdue, and expires only what follows.
func (q *machine) Get(now queue.Time, _ *queue.Channel, _ bool, fx *queue.Effects) (queue.Delivery, bool, error) {
	q.lastUsed = now
	if q.ready.len == 0 {
		return queue.Delivery{}, false, nil
	}
	e := q.ready.pop()
	q.expire(now, fx)
	return q.delivery(e), true, nil
}

func (q *machine) delivery(e queue.Entry) queue.Delivery {
	return queue.Delivery{Entry: e, Redelivered: e.Returns > 0 || e.Failures > 0 && q.rules.Counting == queue.CountFailures}
}

// requeue puts deliveries back in their places, and applies the limits and TTLs
// before a consumer can have them.
func (q *machine) requeue(now queue.Time, deliveries []queue.Delivery, fx *queue.Effects) {
	for _, d := range deliveries {
		d.Returns = 1
		q.ready.push(d.Entry)
		fx.Requeued(d.Entry)
	}
	q.trim(fx)
	q.expire(now, fx)
	q.dispatch(now, fx)
}

func (q *machine) Purge(_ queue.Time, fx *queue.Effects) (int, error) {
	n := q.ready.len
	for range n {
		fx.Removed(queue.Purged, q.ready.pop(), nil)
	}
	return n, nil
}

func (q *machine) Declared(now queue.Time) (messages, consumers int) {
	q.lastUsed = now
	return q.ready.len, q.count
}

func (q *machine) CheckDelete(ifUnused, ifEmpty bool) (int, error) {
	switch {
	case ifEmpty && q.ready.len > 0:
		return 0, queue.Errorf(queue.PreconditionFailed, "%s not empty", q.resource)
	case ifUnused && q.count > 0:
		return 0, queue.Errorf(queue.PreconditionFailed, "%s in use", q.resource)
	}
	return q.ready.len, nil
}

// Restart keeps only persistent messages, and starts x-expires afresh.
func (q *machine) Restart(now queue.Time, onDisk func(*message.Message) bool, fx *queue.Effects) {
	old := q.ready
	q.ready = readyList{levels: make([]level, len(old.levels))}
	for e := range old.all() {
		if onDisk(e.Msg) {
			q.ready.push(e)
		} else {
			fx.Removed(queue.Forgotten, e, nil)
		}
	}
	q.lastUsed = now
	q.trim(fx)
	q.Wake(now, fx)
}

func (q *machine) Stats() queue.Stats {
	idleSince := q.lastUsed
	if q.count > 0 {
		idleSince = clock.Never
	}
	return queue.Stats{Ready: q.ready.len, ReadyBytes: q.ready.bytes, Deadline: q.timer, IdleSince: idleSince}
}

func (q *machine) Ready() iter.Seq[queue.Delivery] {
	return func(yield func(queue.Delivery) bool) {
		q.ready.all()(func(e queue.Entry) bool { return yield(q.delivery(e)) })
	}
}
