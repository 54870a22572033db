package engine

import (
	"iter"
	"slices"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// A Queue is a queue's state machine and its place in the broker.
type Queue struct {
	*Place
	Type *queue.Type
	// Flags may have Durable, AutoDelete and Exclusive.
	Flags op.Flags
	// Args are as declared, with x-queue-type filled in.
	Args field.Table
	// Owner is the connection of an exclusive queue.
	Owner *Conn
	// Policy and OperatorPolicy are those that apply, or nil.
	Policy, OperatorPolicy *policy.Policy
	// Config is the effective settings.
	Config queue.Config
	// Counts are its message_stats.
	Counts Counts
	Origin Origin

	target
	v *VHost
	// machine is nil once the queue is deleted.
	machine                  queue.Queue
	expires, consumerTimeout *queue.Setting
	wake, expiry, timeout    clock.Timer[task]
	forwarder                *forwarder
	consumers                set[*Consumer]
	// channels are those that the machine must hear of when they close.
	channels    set[*Channel]
	lastChannel *Channel
	unacked     int
	letters     message.Letters
	// untyped says that RabbitMQ would not have filled in x-queue-type.
	untyped bool
	// whyDeleted says why the queue is gone, for the stories of what it still held.
	whyDeleted Why
	// down, refusing, restoring and acked are for the faults in flight.
	down, refusing, restoring bool
	acked                     []acked
	calls                     uint64 // counts the calls of the machine
}

// Host returns the queue's virtual host.
func (q *Queue) Host() *VHost { return q.v }

// Deleted reports whether the queue is gone. It then has no Stats.
func (q *Queue) Deleted() bool { return q.machine == nil }

// Rank is the same for the priorities that the queue does not tell apart, and higher for those that it prefers.
func (q *Queue) Rank(priority uint8) int {
	if r, ranks := q.machine.(queue.Ranker); ranks {
		return r.Rank(priority)
	}
	return 0
}

// Outranks reports whether a ready message ranks below that priority.
func (q *Queue) Outranks(priority uint8) bool {
	r, ranks := q.machine.(queue.Ranker)
	return ranks && q.Stats().Ready > 0 && r.Rank(priority) > r.LowestRank()
}

// Stats returns the counts of ready messages.
func (q *Queue) Stats() queue.Stats { return q.machine.Stats() }

// Ready lists the ready messages in delivery order.
func (q *Queue) Ready() iter.Seq[Delivery] { return q.machine.Ready() }

// Delayed lists the messages that wait for a delayed retry, each with when it is due.
func (q *Queue) Delayed() iter.Seq2[Time, queue.Entry] {
	if d, ok := q.machine.(queue.Delayer); ok {
		return d.Delayed()
	}
	return func(func(Time, queue.Entry) bool) {}
}

// Machine returns the state machine, for inspections that only one type can answer.
func (q *Queue) Machine() queue.Queue { return q.machine }

// UnackedCount returns how many deliveries are unsettled.
func (q *Queue) UnackedCount() int { return q.unacked }

// Unacked lists the unsettled deliveries, channel by channel.
func (q *Queue) Unacked() iter.Seq2[*Channel, Delivery] {
	return func(yield func(*Channel, Delivery) bool) {
		for _, ch := range q.channels.list() {
			for p := range ch.unacked.all() {
				if p.queue == q && !p.timedOut && !yield(ch, p.Delivery) {
					return
				}
			}
		}
	}
}

// ConsumerCount returns how many consumers are subscribed, standing by or not.
func (q *Queue) ConsumerCount() int { return len(q.consumers) }

// Consumers returns the consumers, oldest first.
func (q *Queue) Consumers() []*Consumer { return q.consumers.list() }

// ExpiresAt returns when x-expires will delete the queue, or clock.Never.
func (q *Queue) ExpiresAt() Time { return q.expiry.When() }

func (q *Queue) resource() queue.Resource { return q.v.queueResource(q.Name) }

func (v *VHost) queueResource(name string) queue.Resource {
	return queue.Resource{Kind: "queue", Name: name, VHost: v.Name}
}

func (v *VHost) addQueue(name string, t *queue.Type, flags op.Flags, args field.Table, owner *Conn) *Queue {
	e := v.e
	q := &Queue{Place: &Place{v.Name, name}, Type: t, Flags: flags & (op.Durable | op.AutoDelete | op.Exclusive), Args: args, Owner: owner, v: v}
	q.target = target{numbered: numbered{e.nextSerial()}, queue: q}
	q.wake = clock.Timer[task]{Value: wakeTask{q}, Rank: rankWake + q.serial}
	q.expiry = clock.Timer[task]{Value: expiryTask{q}, Rank: rankExpires + q.serial}
	q.timeout = clock.Timer[task]{Value: overdueTask{q}, Rank: rankTimeout + q.serial}
	q.machine = t.New(queue.Setup{Resource: q.resource(), Rules: e.options.Profile.Rules, Start: e.options.Start})
	v.queues[name] = q
	if owner != nil {
		owner.exclusive.add(q)
	}
	e.record(&Event{Kind: QueueDeclared, Place: q.Place, Detail: &Detail{Op: op.DeclareQueue{Name: name, Flags: flags, Args: args}, Type: t}})
	q.Policy, q.OperatorPolicy = v.policies.ForQueue(name, t), v.operator.ForQueue(name, t)
	q.configure()
	return q
}

func (q *Queue) configure() {
	e := q.v.e
	q.Config = policy.Resolve(q.Type, q.Args, q.Policy, q.OperatorPolicy, q.Config, e.options.Profile.Rules)
	q.expires, q.consumerTimeout = q.Config.Get(queue.Expires), q.Config.Get(queue.ConsumerTimeout)
	e.announce(&Event{Kind: Configured, Place: q.Place}, Involved{Queue: q})
	q.machine.Configure(e.Now(), q.Config, q.effects())
	q.collect()
	if q.forwarder != nil {
		q.forwarder.reconfigure()
	}
	for ch := range q.channels {
		ch.watchTimeout()
	}
}

// use notes that the machine may now know of the channel.
func (q *Queue) use(ch *Channel) {
	if ch != q.lastChannel {
		q.channels.add(ch)
		ch.queues.add(q)
		q.lastChannel = ch
	}
}

// effects is for a call of the machine.
func (q *Queue) effects() *queue.Effects {
	q.v.e.fx.Taker = q
	return &q.v.e.fx
}

// TakeEffects implements queue.Taker.
func (q *Queue) TakeEffects() {
	fx := &q.v.e.fx
	for i := range fx.List {
		q.apply(&fx.List[i])
	}
	fx.List = reuse(fx.List)
}

// collect follows every call of the machine. It acts on the effects, except that
// dead letters wait their turn, and it sets the queue's deadlines.
func (q *Queue) collect() {
	e := q.v.e
	q.calls++
	q.TakeEffects()
	stats := q.machine.Stats()
	e.clock.Set(&q.wake, stats.Deadline)
	if q.expires != nil || q.expiry.When() != clock.Never {
		e.clock.Set(&q.expiry, clock.After(stats.IdleSince, q.expires.Duration()))
	}
}

func (q *Queue) apply(fx *queue.Effect) {
	e := q.v.e
	event := Event{Place: q.Place, Msg: fx.Msg, Cause: fx.Cause}
	switch fx.Kind {
	case queue.Entered:
		e.entries++
		e.countCopy(fx.Msg, 1)
		event.Kind, event.Cause, event.Deadline = Enqueued, fx.TTL, fx.Deadline
		if fx.Blocked {
			event.Why = Behind
		}
	case queue.Requeued:
		event.Kind = Requeued
		if q.restoring {
			event.Kind, event.Why, event.Deadline = Enqueued, Restored, clock.Never
		}
	case queue.Delayed:
		event.Kind, event.Why, event.Deadline = Requeued, Delayed, fx.Deadline
	case queue.Due:
		event.Kind = Due
	case queue.Purged:
		event.Kind = Purged
		e.countCopy(fx.Msg, -1)
	case queue.Trimmed:
		event.Kind = Trimmed
		e.countCopy(fx.Msg, -1)
	case queue.Forgotten:
		event.Kind, event.Lost, event.Why = Discarded, true, NotPersistent
		e.countCopy(fx.Msg, -1)
	case queue.Delivered:
		fx.Consumer.Channel.Handle.(*Channel).deliver(q, &fx.Delivery)
		return
	case queue.Stalled:
		fx.Consumer.Channel.Handle.(*Channel).stalls.add(q, fx.Consumer)
		return
	case queue.Died:
		why := KeptOut
		if !fx.Refused {
			e.countCopy(fx.Msg, -1)
			why = Why(slices.Index(deathReasons[:], fx.Reason))
		}
		e.dying.Push(death{queue: q, entry: fx.Entry, cause: fx.Cause, why: why, held: fx.Held, overtook: fx.Overtook, call: q.calls})
		return
	case queue.Refused:
		return // enqueue records it, as it knows who hears of it
	}
	e.recordIn(&event, nil, q)
}

// delete removes the queue with its messages, which are not dead-lettered.
func (q *Queue) delete(why Why, cause *queue.Setting) {
	e := q.v.e
	e.routeDeadLetters()
	e.recordIn(&Event{Kind: QueueDeleted, Place: q.Place, Why: why, Cause: cause, Detail: &Detail{Messages: q.Stats().Ready + q.Stats().Delayed + q.HeldCount()}}, nil, q)
	q.whyDeleted = why
	for d := range q.Ready() {
		if q.Type.Log {
			e.countCopy(d.Msg, -1)
		} else {
			q.discard(&d.Entry, cause)
		}
	}
	for _, entry := range q.Delayed() {
		q.discard(&entry, cause)
	}
	if q.forwarder != nil {
		q.forwarder.abandon(Event{Kind: Discarded, Why: why, Lost: true})
	}
	for _, c := range q.Consumers() {
		c.Channel.unsubscribe(c, QueueGone)
		c.Channel.out.Cancelled(&c.Consumer)
	}
	for ch := range q.channels {
		delete(ch.queues, q)
	}
	if q.Owner != nil {
		delete(q.Owner.exclusive, q)
	}
	e.clock.Set(&q.wake, clock.Never)
	e.clock.Set(&q.expiry, clock.Never)
	e.clock.Set(&q.timeout, clock.Never)
	delete(q.v.queues, q.Name)
	q.machine, q.channels, q.lastChannel = nil, nil, nil
	q.consumerTimeout = q.v.e.Profile().Node.DefaultTimeout()
	q.v.unbindAll(q.inbound.list())
}

// discard records the end of a copy whose queue has been deleted.
func (q *Queue) discard(entry *queue.Entry, cause *queue.Setting) {
	q.v.e.countCopy(entry.Msg, -1)
	q.v.e.record(&Event{Kind: Discarded, Place: q.Place, Msg: entry.Msg, Cause: cause, Why: q.whyDeleted, Lost: true})
}

// deleteIfAbandoned follows the loss of a consumer.
func (q *Queue) deleteIfAbandoned() (deleted bool) {
	deleted = q.Flags.Has(op.AutoDelete) && len(q.consumers) == 0
	if deleted {
		q.delete(Abandoned, nil)
	}
	return deleted
}

type wakeTask struct{ q *Queue }

func (a wakeTask) fire(e *Engine) bool {
	a.q.machine.Wake(e.Now(), a.q.effects())
	a.q.collect()
	return true
}

type expiryTask struct{ q *Queue }

func (a expiryTask) fire(*Engine) bool {
	a.q.delete(Unused, a.q.expires)
	return true
}
