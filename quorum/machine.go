package quorum

import (
	"cmp"
	"iter"
	"math"
	"slices"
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
	retry         retry

	ready      readyList
	delayed    delayedList
	seq        uint64
	operations uint64
	gate       gate
	// held are the dead letters that wait for a target. They count towards the limits.
	held      int
	heldBytes int64
	lastUsed  queue.Time

	consumers
	standby
}

func (q *machine) Configure(now queue.Time, c queue.Config, fx *queue.Effects) {
	q.limits = queue.Limits{Length: c.Get(queue.MaxLength), Bytes: c.Get(queue.MaxLengthBytes)}
	q.rejects = c.Get(queue.Overflow).Text() == queue.RejectPublish // reject-publish-dlx acts as drop-head
	q.ttl = c.Get(queue.MessageTTL)
	q.single = c.Get(queue.SingleActiveConsumer).True()
	q.deliveryLimit, q.retry = q.readLimit(c.Get(queue.DeliveryLimit)), newRetry(c)
	q.atLeastOnce = q.rejects && c.Get(queue.DeadLetterExchange) != nil &&
		c.Get(queue.DeadLetterStrategy).Text() == queue.AtLeastOnce
	if !q.atLeastOnce {
		q.held, q.heldBytes = 0, 0
	}
	if q.operations == 0 || !q.rules.PolicyIsNoUse {
		q.lastUsed = now
	}
	q.run(now, fx)
}

// readLimit returns the delivery limit in force, or nil. A declare does not check its type.
func (q *machine) readLimit(s *queue.Setting) *queue.Setting {
	if s == nil || q.rules.NegativeLimitBites { // there, one that is no number is never reached
		return s
	}
	if n, ok := field.Int(s.Value); !ok {
		return defaultDeliveryLimit
	} else if n < 0 {
		return nil
	}
	return s
}

func (q *machine) Enqueue(now queue.Time, from queue.Publisher, m *message.Message, fx *queue.Effects) queue.Verdict {
	over := q.exceeded()
	if !q.rejects {
		over = nil
	}
	if limit := q.gate.admit(from, over); limit != nil {
		fx.Add(queue.Effect{
			Kind: queue.Refused, Delivery: queue.Delivery{Entry: queue.Entry{Msg: m}}, Cause: limit, Draining: over == nil, Stuck: !q.rejects || q.gate.low,
		})
		if from.Commit { // the commit succeeds all the same
			return queue.Ignored
		}
		return queue.Nacked
	}
	e := queue.NewEntry(now, m, q.nextSeq(), q.ttl)
	e.Deadline = max(e.Deadline, now+time.Millisecond) // a TTL of 0 means 1 ms
	lane := q.ready.laneOf(m)
	fx.Entered(e, q.ready.ahead(lane), q.ready.overtaken(lane))
	q.ready.push(lane, e)
	q.run(now, fx)
	return queue.Accepted
}

func (q *machine) nextSeq() uint64 {
	q.seq++
	return q.seq
}

// run ends every operation: consumers are served first, and the limits apply to what is left.
func (q *machine) run(now queue.Time, fx *queue.Effects) {
	q.operations++
	q.activate()
	before := len(fx.List)
	q.dispatch(now, fx)
	q.groupByConsumer(fx.List[before:])
	q.enforceLimits(fx)
}

// load is what counts towards the limits.
func (q *machine) load() (messages int, bytes int64) {
	return q.ready.len + q.delayed.len + q.held, q.ready.bytes + q.delayed.bytes + q.heldBytes
}

func (q *machine) exceeded() *queue.Setting { return q.limits.Exceeded(q.load()) }

func (q *machine) enforceLimits(fx *queue.Effects) {
	messages, bytes := q.load()
	wasLow := q.gate.low
	q.gate.low = drained(int64(messages), q.limits.Length) && drained(bytes, q.limits.Bytes)
	switch limit := q.limits.Exceeded(messages, bytes); {
	case q.limits == queue.Limits{}:
		if !q.rules.LiftingKeepsBlock {
			q.gate.open()
		}
	case limit != nil && q.rejects:
		q.gate.block(limit, q.rules.QuorumOvershoot)
	case limit != nil:
		q.dropHead(fx)
	case q.rejects && q.gate.low && !wasLow:
		q.gate.open()
	}
}

// dropHead spares delayed messages, even if they alone exceed a limit.
func (q *machine) dropHead(fx *queue.Effects) {
	first := len(fx.List)
	for limit := q.exceeded(); limit != nil && q.ready.len > 0; limit = q.exceeded() {
		q.die(q.ready.pop(), dlx.MaxLen, limit, fx)
	}
	if q.rules.DropsReversed {
		start := first // of this operation's effects, as far as its dead letters can tell
		for start > 0 && fx.List[start-1].Reason != dlx.MaxLen {
			start--
		}
		slices.Reverse(fx.List[start:first])
		slices.Reverse(fx.List[start:])
	}
}

// expire does nothing unless the head is overdue, as in a classic queue.
func (q *machine) expire(now queue.Time, fx *queue.Effects) {
	if q.ready.len > 0 && now >= q.ready.head().Deadline {
		q.expireUpTo(q.ready.len, now, fx)
	}
}

func (q *machine) expireUpTo(most int, now queue.Time, fx *queue.Effects) (done bool) {
	for ; now >= q.ready.deadline(); most-- {
		if most == 0 {
			return false
		}
		e := q.ready.popOverdue(now)
		q.die(e, dlx.Expired, e.TTL, fx)
	}
	return true
}

func (q *machine) die(e queue.Entry, reason dlx.Reason, cause *queue.Setting, fx *queue.Effects) {
	if q.atLeastOnce {
		q.held++
		q.heldBytes += q.ready.size(e.Msg)
	}
	fx.Add(queue.Effect{Kind: queue.Died, Delivery: queue.Delivery{Entry: e}, Reason: reason, Cause: cause, Held: q.atLeastOnce})
}

func (q *machine) Holding() bool { return q.atLeastOnce }

func (q *machine) Forwarded(now queue.Time, m *message.Message, fx *queue.Effects) {
	q.held--
	q.heldBytes -= q.ready.size(m)
	q.run(now, fx)
}

// giveBack puts an entry ahead of all that have never left, at once or after a
// delay, unless it has been returned too often.
func (q *machine) giveBack(now queue.Time, e queue.Entry, failed bool, fx *queue.Effects) {
	e.Returns++
	if failed {
		q.fail(&e)
	}
	count := e.Returns
	if q.rules.Counting == queue.CountFailures {
		count = e.Failures
	}
	switch {
	case int64(count) > q.deliveryLimit.Int(math.MaxInt64):
		q.die(e, dlx.DeliveryLimit, q.deliveryLimit, fx)
	case q.retry.delays(failed):
		delay, cause := q.retry.delay(e.Failures)
		q.delayed.push(delayed{e, clock.After(now, delay), q.operations}, q.ready.size(e.Msg))
		fx.Delayed(e, clock.After(now, delay), cause)
	default:
		q.ready.push(returned, e)
		fx.Requeued(e)
	}
}

func (q *machine) fail(e *queue.Entry) {
	if q.rules.Counting != queue.CountLocalReturns {
		e.Failures++
	}
}

// sendToTail is a requeue with no delivery limit: it keeps a poison message from blocking the rest.
func (q *machine) sendToTail(e queue.Entry, fx *queue.Effects) {
	e.Returns++
	e.Seq = q.nextSeq()
	q.ready.push(normal, e)
	fx.Requeued(e)
}

// delivery counts the returns to this queue. Until there is one it shows the
// failures that a dead letter brought from other queues.
func (q *machine) delivery(e queue.Entry) queue.Delivery {
	count := cmp.Or(e.Returns, e.Failures)
	return queue.Delivery{Entry: e, DeliveryCount: count, Redelivered: count > 0, Acquired: count > 0 && q.rules.Counting == queue.CountFailures}
}

func (q *machine) Wake(now queue.Time, fx *queue.Effects) {
	q.releaseDue(now, fx)
	if q.expireUpTo(queue.WakeBatch, now, fx) {
		q.settleAutoAcks(now)
		q.run(now, fx)
	}
}

func (q *machine) Restart(now queue.Time, _ func(*message.Message) bool, fx *queue.Effects) {
	q.run(now, fx)
}

func (q *machine) Purge(_ queue.Time, fx *queue.Effects) (int, error) {
	n := q.ready.len + q.delayed.len
	for e := range q.ready.all() {
		fx.Removed(queue.Purged, e, nil)
	}
	for _, e := range q.Delayed() {
		fx.Removed(queue.Purged, e, nil)
	}
	q.ready, q.delayed = newReadyList(&q.rules), delayedList{}
	if q.rules.PurgeTakesHeld {
		n += q.held
		q.held, q.heldBytes = 0, 0
	}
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
	s := queue.Stats{Ready: q.ready.len, ReadyBytes: q.ready.bytes, Delayed: q.delayed.len, IdleSince: q.lastUsed}
	s.Deadline = min(q.ready.deadline(), q.delayed.due())
	if len(q.autoAcked) > 0 {
		s.Deadline = q.autoAcksDue
	}
	if q.users() > 0 {
		s.IdleSince = clock.Never
	}
	return s
}

func (q *machine) Ready() iter.Seq[queue.Delivery] {
	return func(yield func(queue.Delivery) bool) {
		q.ready.all()(func(e queue.Entry) bool { return yield(q.delivery(e)) })
	}
}
