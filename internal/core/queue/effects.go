package queue

import "github.com/rabbitsim/rabbitsim/dlx"

// Effects is what a queue did during one call, in order.
type Effects struct {
	List []Effect
	// Taker, if set, empties the list in the middle of a mass removal, which would otherwise double the memory in use.
	Taker Taker
}

// A Taker acts on the effects so far, and does not call the queue but for its Stats.
type Taker interface{ TakeEffects() }

// An Effect is one thing that happened to a message or a consumer.
type Effect struct {
	Delivery
	// Cause is the setting responsible, if there is one.
	Cause  *Setting
	Reason dlx.Reason
	Kind   EffectKind
	// Blocked, on Entered, says that it has left an entry waiting behind one that expires later.
	Blocked bool
	// Draining, on Refused, says that the queue is within its limits, and refuses until it has drained further.
	Draining bool
	// Stuck, on Refused, says that no draining will end the refusals, as a policy has changed since they began.
	Stuck bool
	// Held, on Died, says that the queue keeps the dead letter until it is forwarded.
	Held bool
	// Overtook, on Died, says that the entry was at the head when it was due, and that the timer was set for another.
	Overtook bool
	// Refused, on Died, says that the message never entered the queue.
	Refused bool
}

// An EffectKind says which method of Effects made an Effect.
type EffectKind uint8

// The kinds of effect.
const (
	Entered EffectKind = iota
	Refused
	Delivered
	Requeued
	Died
	Purged
	Trimmed
	Forgotten
	Stalled
	Delayed
	// Due is a Delayed entry becoming ready.
	Due
)

// Add reports an effect that has no method of its own.
func (fx *Effects) Add(e Effect) { fx.List = append(fx.List, e) }

// next adds an effect to be filled in place, which saves copying the commonest ones.
func (fx *Effects) next(kind EffectKind) *Effect {
	fx.List = append(fx.List, Effect{})
	effect := &fx.List[len(fx.List)-1]
	effect.Kind = kind
	return effect
}

// Entered reports a new entry, with one that it waits behind and one that it overtakes. Either may be nil.
func (fx *Effects) Entered(e Entry, ahead, overtaken *Entry) {
	effect := fx.next(Entered)
	effect.Entry = e
	effect.Blocked = ahead != nil && ahead.Deadline > e.Deadline || overtaken != nil && e.Deadline > overtaken.Deadline
}

// Delivered reports a delivery to a consumer, and counts it against the window
// of the consumer's connection.
func (fx *Effects) Delivered(d Delivery) {
	d.Consumer.Channel.Window.Add(d.Msg)
	fx.next(Delivered).Delivery = d
}

// Requeued reports an entry that is ready again.
func (fx *Effects) Requeued(e Entry) { fx.Add(Effect{Kind: Requeued, Delivery: Delivery{Entry: e}}) }

// Delayed reports a returned entry that is not ready until it is due, which the effect has as its Deadline.
func (fx *Effects) Delayed(e Entry, due Time, cause *Setting) {
	e.Deadline = due
	fx.Add(Effect{Kind: Delayed, Delivery: Delivery{Entry: e}, Cause: cause})
}

// Died reports an entry that is to be dead-lettered or discarded.
func (fx *Effects) Died(e Entry, reason dlx.Reason, cause *Setting) {
	fx.Add(Effect{Kind: Died, Delivery: Delivery{Entry: e}, Reason: reason, Cause: cause})
}

// Removed reports an entry that was Purged, Trimmed by retention, or Forgotten in a restart.
func (fx *Effects) Removed(how EffectKind, e Entry, cause *Setting) {
	fx.Add(Effect{Kind: how, Delivery: Delivery{Entry: e}, Cause: cause})
	if len(fx.List) >= WakeBatch && fx.Taker != nil {
		fx.Taker.TakeEffects()
	}
}

// Stalled reports a consumer that is passed over until its channel can receive again.
func (fx *Effects) Stalled(c *Consumer) {
	c.Stalled = true
	fx.Add(Effect{Kind: Stalled, Delivery: Delivery{Consumer: c}})
}
