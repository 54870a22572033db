package engine

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A death is a message that has left a queue, and is yet to be routed.
type death struct {
	queue *Queue
	entry queue.Entry
	cause *queue.Setting
	why   Why
	// held says that the queue wants it forwarded at least once.
	held bool
	// told says that the message was refused and its sender knows, so it cannot be lost.
	told     bool
	overtook bool
	// call is the same for the deaths of one operation of the queue.
	call uint64
}

func (d *death) event(fate Fate, m *message.Message) Event {
	return Event{Kind: Died, Place: d.queue.Place, Msg: m, Cause: d.cause, Why: d.why, Deadline: d.entry.Deadline, Fate: fate, Overtook: d.overtook}
}

// letter returns the message with this death in its history.
func (d *death) letter() *message.Message {
	e := d.queue.v.e
	m := d.queue.letters.Make(d.entry.Msg, d.queue.Name, d.why.Reason(), e.Date(e.Now()))
	m.Failures = d.entry.Failures
	return m
}

// routeDeadLetters works through the deaths, and those that they cause, first in first out.
func (e *Engine) routeDeadLetters() {
	for e.dying.Len() > 0 {
		d := e.dying.Pop()
		if d.held {
			d.queue.forward(d)
		} else {
			e.deadLetter(&d)
		}
	}
}

func (e *Engine) deadLetter(d *death) {
	q := d.queue
	event := d.event(NoExchange, d.entry.Msg)
	var targets, cycles []*Queue
	var others detours
	if q.Config.Get(queue.DeadLetterExchange) != nil {
		event.Msg = d.letter()
		targets, cycles, event.Fate = q.routeLetter(event.Msg)
		if event.Fate == Routed {
			others = e.router.detours
		}
	}
	if event.Fate == Unroutable {
		event.Detail = e.withMiss(e.router.describeDeadEnd())
	}
	if stop := e.checkRunaway(d, len(targets), len(cycles)); stop != 0 {
		targets, cycles, event.Fate = nil, nil, stop
	}
	event.Lost = event.Fate != Routed && !d.told
	e.recordRouted(&event, q, targets)
	for _, target := range cycles {
		e.record(&Event{Kind: CycleDropped, Place: target.Place, Msg: event.Msg, Lost: !d.told})
	}
	others.take(q.v, event.Msg)
	for _, target := range targets {
		target.enqueue(queue.Publisher{}, event.Msg, false)
	}
}

// routeLetter gives a new dead letter its exchange and keys. It returns the
// queues that are to get it, and those in which it would close a cycle.
func (q *Queue) routeLetter(m *message.Message) (targets, cycles []*Queue, fate Fate) {
	m.Exchange = q.Config.Get(queue.DeadLetterExchange).Text()
	if key := q.Config.Get(queue.DeadLetterRoutingKey); key != nil {
		m.Key, m.Path.Extra = key.Text(), nil
	}
	x := q.v.exchanges[m.Exchange]
	if x == nil {
		return nil, nil, MissingExchange
	}
	targets = q.v.e.router.route(x, m)
	if len(targets) == 0 && !q.v.e.router.hasDetours() {
		return nil, nil, Unroutable
	}
	targets = slices.DeleteFunc(targets, func(target *Queue) bool {
		closes := m.Path.Cycles(target.Name)
		if closes {
			cycles = append(cycles, target)
		}
		return closes
	})
	return targets, cycles, Routed
}
