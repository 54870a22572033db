package quorum

import (
	"cmp"
	"iter"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// machine is a quorum queue. This file has its messages; consumers.go has its consumers.
type machine struct {
	resource      queue.Resource
	rules         queue.Rules
	limits        queue.Limits
	rejects       bool
	ttl           *queue.Setting
	deliveryLimit *queue.Setting // nil for none
	atLeastOnce   bool

	ready readyList
	seq   uint64
	gate  gate
	// held are the dead letters that wait for a target. They count towards the limits.
	held      int
	heldBytes int64
	lastUsed  queue.Time

	consumers
}

func (q *machine) Configure(now queue.Time, c queue.Config, fx *queue.Effects) {
	q.limits = queue.Limits{Length: c.Get(queue.MaxLength), Bytes: c.Get(queue.MaxLengthBytes)}
	q.rejects = c.Get(queue.Overflow).Text() == queue.RejectPublish // reject-publish-dlx acts as drop-head
	q.ttl = c.Get(queue.MessageTTL)
	q.single = c.Get(queue.SingleActiveConsumer).True()
	q.deliveryLimit = c.Get(queue.DeliveryLimit)
	if n, ok := field.Int(q.deliveryLimit.Value); !ok { // a declare does not check its type
		q.deliveryLimit = defaultDeliveryLimit
	} else if n < 0 {
		q.deliveryLimit = nil
	}
	q.atLeastOnce = q.rejects && c.Get(queue.DeadLetterExchange) != nil &&
		c.Get(queue.DeadLetterStrategy).Text() == queue.AtLeastOnce
	if !q.atLeastOnce {
		q.held, q.heldBytes = 0, 0
	}
	q.lastUsed = now
	q.run(now, fx)
}

func (q *machine) Enqueue(now queue.Time, from queue.Publisher, m *message.Message, fx *queue.Effects) queue.Verdict {
	over := q.exceeded()
	if limit := q.gate.admit(from, over); limit != nil {
		fx.Refused(m, limit, over == nil)
		if from.Commit { // the commit succeeds all the same
			return queue.Ignored
		}
		return queue.Nacked
	}
	e := queue.NewEntry(now, m, q.nextSeq(), q.ttl)
	e.Deadline = max(e.Deadline, now+time.Millisecond) // a TTL of 0 means 1 ms
	fx.Entered(e, q.ready.ahead(laneOf(&e)), q.ready.overtaken(laneOf(&e)))
	q.ready.push(laneOf(&e), e)
	q.run(now, fx)
	return queue.Accepted
}

func (q *machine) nextSeq() uint64 {
	q.seq++
	return q.seq
}

// run ends every operation: consumers are served first, and the limits apply to what is left.
func (q *machine) run(now queue.Time, fx *queue.Effects) {
	q.activate()
	before := len(fx.List)
	q.dispatch(now, fx)
	groupByConsumer(fx.List[before:])
	q.enforceLimits(fx)
}

func (q *machine) exceeded() *queue.Setting {
	return q.limits.Exceeded(q.ready.len+q.held, q.ready.bytes+q.heldBytes)
}

func (q *machine) enforceLimits(fx *queue.Effects) {
	limit := q.exceeded()
	switch {
	case !q.rejects:
		q.gate.open()
		for ; limit != nil; limit = q.exceeded() {
			q.die(q.ready.pop(), dlx.MaxLen, limit, fx)
		}
	case limit != nil:
		q.gate.block(limit, q.rules.QuorumOvershoot)
	case drained(int64(q.ready.len+q.held), q.limits.Length) && drained(q.ready.bytes+q.heldBytes, q.limits.Bytes):
		q.gate.open()
	}
}

// expire looks only at the head, as a classic queue does.
func (q *machine) expire(now queue.Time, fx *queue.Effects) { q.expireUpTo(q.ready.len, now, fx) }

func (q *machine) expireUpTo(most int, now queue.Time, fx *queue.Effects) (done bool) {
	for ; q.ready.len > 0 && now >= q.ready.head().Deadline; most-- {
		if most == 0 {
			return false
		}
		e := q.ready.pop()
		q.die(e, dlx.Expired, e.TTL, fx)
	}
	return true
}

func (q *machine) die(e queue.Entry, reason dlx.Reason, cause *queue.Setting, fx *queue.Effects) {
	if q.atLeastOnce {
		q.held++
		q.heldBytes += e.Size()
	}
	fx.Add(queue.Effect{Kind: queue.Died, Delivery: queue.Delivery{Entry: e}, Reason: reason, Cause: cause, Held: q.atLeastOnce})
}

func (q *machine) Holding() bool { return q.atLeastOnce }

func (q *machine) Forwarded(now queue.Time, m *message.Message, fx *queue.Effects) {
	q.held--
	q.heldBytes -= int64(len(m.Body))
	q.run(now, fx)
}

// giveBack puts an entry ahead of all that have never left, unless it has been
// returned too often.
func (q *machine) giveBack(e queue.Entry, fx *queue.Effects) {
	e.Returns++
	if q.deliveryLimit != nil && int64(e.Returns) > q.deliveryLimit.Int(0) {
		q.die(e, dlx.DeliveryLimit, q.deliveryLimit, fx)
		return
	}
	q.ready.push(returned, e)
	fx.Requeued(e)
}

// sendToTail is a requeue with no delivery limit: it keeps a poison message from blocking the rest.
func (q *machine) sendToTail(e queue.Entry, fx *queue.Effects) {
	e.Returns++
	e.Seq = q.nextSeq()
	q.ready.push(normal, e)
	fx.Requeued(e)
}

// delivery counts the returns to this queue. Until there is one it shows the
// failures that a dead letter brought from other quorum queues.
func delivery(e queue.Entry) queue.Delivery {
	count := cmp.Or(e.Returns, e.Failures)
	return queue.Delivery{Entry: e, DeliveryCount: count, Redelivered: count > 0}
}

func (q *machine) Wake(now queue.Time, fx *queue.Effects) {
	if q.expireUpTo(queue.WakeBatch, now, fx) {
		q.settleAutoAcks(now)
		q.run(now, fx)
	}
}

func (q *machine) Restart(now queue.Time, fx *queue.Effects) { q.run(now, fx) }

func (q *machine) Purge(_ queue.Time, fx *queue.Effects) (int, error) {
	n := q.ready.len
	for d := range q.ready.all() {
		fx.Removed(queue.Purged, d.Entry, nil)
	}
	q.ready = readyList{}
	q.enforceLimits(fx)
	return n, nil
}

func (q *machine) Declared(now queue.Time) (messages, consumers int) {
	if q.rules.DeclareRenewsQuorum {
		q.lastUsed = now
	}
	return q.ready.len, q.users()
}

func (q *machine) CheckDelete(ifUnused, ifEmpty bool) (int, error) {
	if !ifUnused && !ifEmpty {
		return q.ready.len, nil
	}
	flag := "if-empty"
	if ifUnused {
		flag = "if-unused"
	}
	return 0, queue.Errorf(queue.NotImplemented,
		"cannot delete %s. queue.delete operations with %s flag set are not supported by quorum queues", q.resource, flag)
}

func (q *machine) Stats() queue.Stats {
	s := queue.Stats{Ready: q.ready.len, ReadyBytes: q.ready.bytes, Deadline: clock.Never, IdleSince: q.lastUsed}
	if q.ready.len > 0 {
		s.Deadline = q.ready.head().Deadline
	}
	if len(q.autoAcked) > 0 {
		s.Deadline = q.autoAcksDue
	}
	if q.users() > 0 {
		s.IdleSince = clock.Never
	}
	return s
}

func (q *machine) Ready() iter.Seq[queue.Delivery] { return q.ready.all() }
