// Package handlers judges whether the message handlers of connected clients may still be at work.
//
// Outside a synctest bubble the broker cannot see that. It sees deliveries, settlements and publishes,
// and it can count silence. From those a [Tracker] says when the clock may move (rule.go), and notices
// a handler that acts after the clock has moved without it (late.go). It never sleeps: the host does.
package handlers

import (
	"hash/maphash"
	"maps"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// The most that a tracker remembers of recent deliveries and of routes. Past that it waits longer and notices less.
const (
	maxRecent = 64
	maxRoutes = 1024
)

// A Tracker follows what clients do on channels of a server. Its methods need the host's lock.
//
// A round is the time from one [Tracker.EndRound] to the next.
type Tracker struct {
	engine *engine.Engine
	settle time.Duration
	warn   func(explain.Warning)
	seed   maphash.Seed

	consumers map[*engine.Channel]*consumer
	habits    map[engine.Place]*habit
	last      *consumer // of the last look-up
	pruneAt   int

	// unprompted has the routes on which a client has published with no delivery to answer, as a test does.
	unprompted     map[route]bool
	lastUnprompted route

	round
	silence
	lateness

	// acts numbers settlements and publishes, to tell which came last.
	acts uint64
}

// A round is what has happened since the last one ended.
type round struct {
	active []*consumer
	recent []delivery // the first of the round
	// overflowed says that recent lacks some.
	overflowed bool
	// strayAct is the last publish that no one consumer accounts for.
	strayAct uint64
	// unsure says that something may be at work which has had no delivery in this round.
	unsure bool
}

// A consumer is a channel that has been seen, whether or not it has had a delivery.
type consumer struct {
	channel *engine.Channel
	habit   *habit // of the queue of its last delivery
	// lastTag is that of its last delivery. Those up to passedTag are of earlier rounds.
	lastTag, passedTag uint64
	// unheard says that it has neither settled nor answered since it was left behind in doubt.
	unheard bool
	work
}

// work is what a consumer has done in this round.
//
// An answer is what a handler does to have a message handled later or elsewhere: it publishes
// a copy, publishes to a delay queue, requeues the message, or rejects it to a dead-letter exchange.
type work struct {
	listed                       bool // it is in the round's active list
	delivered, settled, answered int
	autoAck                      bool
	// byHand says that it fetched with a get, and may be the test itself.
	byHand bool
	// settledFirst says that it settled a delivery which it had not answered.
	settledFirst          bool
	settleAct, publishAct uint64
}

// A habit is what has been learnt of a queue's consumers. It outlasts their channels.
type habit struct {
	place engine.Place
	// settlesLast says that one answered, settled, and then was silent for the settle time.
	settlesLast bool
	// publishesLast says that a publish has followed the last settlement of a round.
	publishesLast bool
	// answersLast says that one has answered with nothing unsettled.
	answersLast bool
	// holds says that one outlasted the long wait with a delivery unsettled, and none has settled since.
	holds bool
	// watched says that the long wait has been spent on one in vain.
	watched bool
	// expected says that a client is likely to come for ready messages: it polls, or may be reconnecting.
	expected bool
	// polled says that gets come from a loop, and not from the test's own hand.
	polled bool
	// emptyAt is one past the time of the last get, if that found nothing, and otherwise 0.
	emptyAt engine.Time
}

// A delivery is known by its body's hash, so that no body is kept alive.
type delivery struct {
	consumer *consumer
	body     uint64
	route    route
	empty    bool
	answered bool
}

type route struct {
	vhost         *engine.VHost
	exchange, key string
}

// New returns a tracker that takes a handler to have finished after the settle time in silence.
func New(e *engine.Engine, settle time.Duration, warn func(explain.Warning)) *Tracker {
	return &Tracker{
		engine: e, settle: settle, warn: warn, seed: maphash.MakeSeed(),
		consumers: map[*engine.Channel]*consumer{}, habits: map[engine.Place]*habit{}, unprompted: map[route]bool{},
	}
}

func (t *Tracker) consumerOf(ch *engine.Channel) *consumer {
	if t.last != nil && t.last.channel == ch {
		return t.last
	}
	t.last = t.consumers[ch]
	if t.last == nil {
		t.prune()
		t.last = &consumer{channel: ch}
		t.consumers[ch] = t.last
	}
	return t.last
}

func (t *Tracker) habitOf(place engine.Place) *habit {
	h := t.habits[place]
	if h == nil {
		t.prune()
		h = &habit{place: place}
		t.habits[place] = h
	}
	return h
}

// prune forgets closed channels and deleted queues, each time that the tracker has doubled.
func (t *Tracker) prune() {
	if len(t.consumers)+len(t.habits) < t.pruneAt {
		return
	}
	maps.DeleteFunc(t.consumers, func(ch *engine.Channel, _ *consumer) bool { return ch.Err() != nil })
	maps.DeleteFunc(t.habits, func(place engine.Place, _ *habit) bool { return t.queueAt(place) == nil })
	open := t.active[:0]
	for _, c := range t.active {
		if c.channel.Err() == nil {
			open = append(open, c)
		} else {
			t.unsure = true
		}
	}
	clear(t.active[len(open):])
	t.active = open
	t.pruneAt = 2*(len(t.consumers)+len(t.habits)) + 64
}

func (t *Tracker) queueAt(place engine.Place) *engine.Queue {
	if v := t.engine.VHost(place.VHost); v != nil {
		return v.Queue(place.Name)
	}
	return nil
}

func (t *Tracker) activate(c *consumer) {
	if !c.listed {
		c.listed = true
		t.active = append(t.active, c)
	}
	t.signOfLife()
}

// Delivered notes a delivery to a consumer of the queue with that name.
func (t *Tracker) Delivered(ch *engine.Channel, queue string, d *engine.Delivery) {
	t.hand(t.consumerOf(ch), queue, d, d.Consumer.AutoAck)
}

func (t *Tracker) hand(c *consumer, queue string, d *engine.Delivery, autoAck bool) {
	vhost := c.channel.VHost()
	if c.habit == nil || c.habit.place.Name != queue {
		c.habit = t.habitOf(engine.Place{VHost: vhost.Name, Name: queue})
	}
	t.activate(c)
	c.habit.expected = true
	c.lastTag = d.Tag
	c.delivered++
	c.autoAck = c.autoAck || autoAck
	if len(t.recent) == maxRecent {
		t.overflowed = true
		return
	}
	m := d.Msg
	t.recent = append(t.recent, delivery{consumer: c, body: maphash.Bytes(t.seed, m.Body), route: route{vhost, m.Exchange, m.Key}, empty: len(m.Body) == 0})
}

// Do is [engine.Channel.Do] for a channel of a server.
func (t *Tracker) Do(ch *engine.Channel, o op.Op) (r engine.Result, err error) {
	switch o := o.(type) {
	case op.Ack, op.TxCommit, op.TxRollback:
	case op.Nack:
		return r, t.refuse(ch, o, o.Tag, o.Flags)
	case op.Reject:
		return r, t.refuse(ch, o, o.Tag, o.Flags)
	case op.Recover:
		return r, t.settleWith(ch, o, true)
	case op.Get:
		r, err = ch.Do(o)
		if err == nil {
			t.fetched(ch, o, &r.Delivery)
		}
		return r, err
	default:
		return ch.Do(o)
	}
	return r, t.settleWith(ch, o, false)
}

func (t *Tracker) fetched(ch *engine.Channel, o op.Get, d *engine.Delivery) {
	h := t.habitOf(engine.Place{VHost: ch.VHost().Name, Name: o.Queue})
	h.expected = true
	h.polled = h.polled || t.waits > 0 // the test is waiting, so this is not the test
	if d.Msg == nil {
		now := t.engine.Now() + 1
		h.polled = h.polled || h.emptyAt == now
		h.emptyAt = now
		return
	}
	h.emptyAt = 0
	t.checkGet(h)
	c := t.consumerOf(ch)
	t.hand(c, o.Queue, d, o.Flags.Has(op.AutoAck))
	c.byHand = !h.polled
}

func (t *Tracker) refuse(ch *engine.Channel, o op.Op, tag uint64, flags op.Flags) error {
	q, _ := ch.Unacked(tag)
	livesOn := flags.Has(op.Requeue) || q != nil && q.Config.Get(queue.DeadLetterExchange) != nil
	return t.settleWith(ch, o, livesOn)
}

// settleWith runs a settlement, or the end of a transaction.
func (t *Tracker) settleWith(ch *engine.Channel, o op.Op, answers bool) error {
	c := t.consumerOf(ch)
	unacked, delivered, delays := ch.UnackedCount(), c.delivered, t.engine.Delays()
	if _, err := ch.Do(o); err != nil {
		return err
	}
	t.acts++
	if c.habit == nil { // it only publishes, and has ended a transaction
		t.strayAct = t.acts
		t.published()
		return nil
	}
	if delivered == 0 {
		t.checkSettlement(c, t.engine.Delays() != delays)
	}
	t.activate(c)
	settled := max(unacked+c.delivered-delivered-ch.UnackedCount(), 0) // it may have made room for more
	c.settled += settled
	if answers {
		c.answered += settled
	}
	c.settledFirst = c.settledFirst || c.settled > c.answered
	c.settleAct = t.acts
	c.habit.holds, c.unheard = false, false
	return nil
}

// Publish is [engine.Channel.Publish] for a channel of a server.
func (t *Tracker) Publish(ch *engine.Channel, o *op.Publish) (engine.Outcome, error) {
	p := publish{channel: ch, route: route{ch.VHost(), o.Exchange, o.Key}}
	p.unprompted = p.route == t.lastUnprompted || t.unprompted[p.route]
	if p.unprompted && t.waits == 0 { // most of a test's publishes, and of a load
		t.lastUnprompted = p.route
		return ch.Publish(o)
	}
	p.body = maphash.Bytes(t.seed, o.Body)
	// What this publish itself delivers cannot have prompted it.
	active, recent, delays := t.active, len(t.recent), t.engine.Delays()
	prompted := t.activeIn(p.route.vhost)
	outcome, err := ch.Publish(o)
	if err != nil {
		return outcome, err
	}
	p.delayed = t.engine.Delays() != delays
	t.acts++
	original := t.originalOf(&p, t.recent[:recent])
	switch {
	case original == nil && t.checkPublish(&p, prompted):
	case prompted:
		t.credit(&p, original, active)
	case len(t.unprompted) < maxRoutes:
		t.unprompted[p.route] = true
	}
	return outcome, nil
}

// A publish is one that a client has just made.
type publish struct {
	channel *engine.Channel
	route   route
	body    uint64
	// delayed says that the message now waits for a deadline.
	delayed bool
	// unprompted says that its route is among the tracker's unprompted ones.
	unprompted bool
}

func (t *Tracker) activeIn(v *engine.VHost) bool {
	for _, c := range t.active {
		if c.channel.VHost() == v {
			return true
		}
	}
	return false
}

// originalOf returns the delivery that p is a copy of, or nil. It prefers one that is unanswered, and then one on p's channel.
func (t *Tracker) originalOf(p *publish, recent []delivery) (original *delivery) {
	for i := range recent {
		d := &recent[i]
		if d.body != p.body || d.route.vhost != p.route.vhost {
			continue
		}
		if !d.answered && d.consumer.channel == p.channel {
			return d
		}
		if original == nil || original.answered {
			original = d
		}
	}
	return original
}

// credit puts a publish down to one of the consumers that were at work.
func (t *Tracker) credit(p *publish, original *delivery, active []*consumer) {
	if p.unprompted && original == nil {
		return
	}
	t.published()
	c := t.consumers[p.channel]
	switch {
	case original != nil && !original.answered:
		original.answered = true
		t.answer(original.consumer)
	case c != nil && c.listed:
		c.publishAct = t.acts
		if p.delayed && c.unanswered() > 0 {
			t.answer(c)
		}
	case p.delayed:
		t.strayAct = t.acts
		for _, other := range active {
			if other != nil && other.unanswered() > 0 && other.channel.VHost() == p.route.vhost {
				t.answer(other)
				break
			}
		}
	default:
		t.strayAct = t.acts
	}
}

func (t *Tracker) answer(c *consumer) {
	c.answered++
	c.unheard = false
	c.publishAct = t.acts
	c.habit.answersLast = c.habit.answersLast || !c.holding()
	t.signOfLife()
}

func (c *consumer) unanswered() int { return c.delivered - c.answered }

// holding reports whether a delivery of this round is unsettled, or settled in a transaction that is still open.
func (c *consumer) holding() bool {
	return c.channel.UnackedAfter(c.passedTag) || c.channel.Transactional() && c.channel.Stats().UncommittedAcks > 0
}
