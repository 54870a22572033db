package engine

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/deque"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

const (
	retryInterval = 180 * time.Second
	maxInFlight   = 32
)

// A forwarder does a queue's at-least-once dead-lettering. It publishes as a
// channel with confirms would, and tries again until every target has accepted.
type forwarder struct {
	q         *Queue
	forQueues queue.Channel
	backlog   deque.Deque[death]
	inFlight  []*heldLetter
	timer     clock.Timer[task]
	lastFired Time
}

type heldLetter struct {
	death
	// letter has the death in its history, and its old exchange and keys.
	letter *message.Message
	// reached and cycled name the targets that have it, and those that it would
	// close a cycle in. A target that is declared again gets no second copy.
	reached, cycled []string
	// notBefore holds back a retry of a letter that some target was sent.
	notBefore Time
	// detoured says that it has been to its reply addresses and delayed-message exchanges.
	detoured bool
}

// HeldCount returns how many dead letters wait for a target.
func (q *Queue) HeldCount() int {
	if q.forwarder == nil {
		return 0
	}
	return len(q.forwarder.inFlight) + q.forwarder.backlog.Len()
}

// Held lists the dead letters that wait for a target, oldest first.
func (q *Queue) Held() iter.Seq[*message.Message] {
	return func(yield func(*message.Message) bool) {
		for i := range q.HeldCount() {
			var d *death
			if f := q.forwarder; i < len(f.inFlight) {
				d = &f.inFlight[i].death
			} else {
				d = f.backlog.At(i - len(f.inFlight))
			}
			if !yield(d.entry.Msg) {
				return
			}
		}
	}
}

func (q *Queue) forward(d death) {
	q.v.e.countCopy(d.entry.Msg, 1)
	if q.forwarder == nil {
		f := &forwarder{q: q}
		f.timer = clock.Timer[task]{Value: f, Rank: rankRetry + q.serial}
		q.forwarder = f
	}
	if f := q.forwarder; len(f.inFlight) < maxInFlight {
		f.startForwarding(d, Died)
	} else {
		f.backlog.Push(d)
		event := d.event(Held, d.entry.Msg)
		q.v.e.recordIn(&event, nil, q)
	}
}

func (f *forwarder) startForwarding(d death, kind EventKind) {
	e := f.q.v.e
	held := &heldLetter{death: d, letter: d.letter()}
	if !f.try(held, kind) {
		if len(f.inFlight) == 0 {
			e.clock.Set(&f.timer, e.Now()+retryInterval)
		}
		f.inFlight = append(f.inFlight, held)
	}
}

// try sends the letter to the targets that lack it, and reports whether none is left.
func (f *forwarder) try(held *heldLetter, kind EventKind) (done bool) {
	e := f.q.v.e
	m, path := *held.letter, *held.letter.Path
	m.Path = &path
	targets, cycles, fate := f.q.routeLetter(&m)
	var others detours
	if fate == Routed && !held.detoured {
		others = e.router.detours
		held.detoured = others.hasDetours()
	}
	done = fate == Unroutable && len(held.reached) > 0 // the targets that lacked it are gone
	targets = slices.DeleteFunc(targets, func(q *Queue) bool { return slices.Contains(held.reached, q.Name) })

	event := held.event(Held, &m)
	event.Kind = kind
	var stop Fate
	if held.notBefore == 0 { // it has not been sent before
		stop = e.checkRunaway(&held.death, len(targets), len(cycles))
	}
	if stop != 0 {
		targets, cycles, event.Fate, event.Lost, done = nil, nil, stop, true, true
	} else if len(targets) > 0 || others.hasDetours() {
		event.Fate, held.notBefore, done = Routed, e.Now()+retryInterval, true
	}
	if event.Fate == Held && fate != Routed && !done {
		event.Detail = &Detail{}
		if fate == Unroutable {
			event.Detail = cmp.Or(e.withMiss(e.router.describeDeadEnd()), event.Detail)
		}
		event.Detail.Stuck = fate
	}
	if kind == Retried && event.Fate == Held {
		event.Kind = StillHeld
		e.announce(&event, Involved{Queue: f.q})
	} else {
		e.recordRouted(&event, f.q, targets)
		for _, target := range cycles {
			if !slices.Contains(held.cycled, target.Name) {
				held.cycled = append(held.cycled, target.Name)
				e.record(&Event{Kind: CycleDropped, Place: target.Place, Msg: &m, Lost: len(targets) > 0})
			}
		}
	}
	others.take(f.q.v, &m)
	// What a queue gives up at once is forwarded at once. Messages expire one by one, as they came.
	from := queue.Publisher{Channel: &f.forQueues}
	if kind == Died && held.why != Expired {
		from.Burst = held.call
	}
	for _, target := range targets {
		if target.enqueue(from, &m, true) == queue.Accepted {
			held.reached = append(held.reached, target.Name)
		} else {
			done = false
		}
	}
	if done {
		e.countCopy(held.entry.Msg, -1)
		f.q.machine.(queue.Holder).Forwarded(e.Now(), &m, f.q.effects())
		f.q.collect()
	}
	return done
}

// retry reports whether every letter in flight had its turn.
func (f *forwarder) retry() (all bool) {
	e := f.q.v.e
	all = true
	f.inFlight = slices.DeleteFunc(f.inFlight, func(held *heldLetter) bool {
		if e.Now() < held.notBefore {
			all = false
			return false
		}
		return f.try(held, Retried)
	})
	if len(f.inFlight) == 0 {
		f.stop()
	}
	for len(f.inFlight) < maxInFlight && f.backlog.Len() > 0 {
		all = false
		f.startForwarding(f.backlog.Pop(), Retried)
	}
	return all
}

// fire parks the forwarder if nothing got anywhere, since the next retry would go
// the same way. That keeps a long Advance from making millions of them.
func (f *forwarder) fire(e *Engine) bool {
	f.lastFired = e.Now()
	entries, count := e.entries, f.q.HeldCount()
	all := f.retry()
	e.routeDeadLetters()
	if all && e.entries == entries && f.q.HeldCount() == count {
		e.parked = append(e.parked, f)
		return false
	}
	if len(f.inFlight) > 0 {
		e.clock.Set(&f.timer, e.Now()+retryInterval)
	}
	return true
}

// unpark puts each parked forwarder where its retries would have brought it by
// now. fired is the task that changed something, or nil for an operation.
func (e *Engine) unpark(fired task) {
	for _, f := range e.parked {
		idle := e.Now() - f.lastFired
		if idle > 0 && f.firesAfter(fired) { // a retry at this very instant is still to come
			idle--
		}
		next := f.lastFired + idle.Truncate(retryInterval) + retryInterval
		for _, held := range f.inFlight {
			if held.notBefore > f.lastFired {
				held.notBefore = next
			}
		}
		e.clock.Set(&f.timer, next)
	}
	e.parked = reuse(e.parked)
}

func (f *forwarder) firesAfter(a task) bool {
	if other, ok := a.(*forwarder); ok {
		return other.timer.Rank < f.timer.Rank
	}
	_, isWake := a.(wakeTask)
	return isWake
}

func (f *forwarder) stop() {
	e := f.q.v.e
	e.clock.Set(&f.timer, clock.Never)
	e.parked = slices.DeleteFunc(e.parked, func(other *forwarder) bool { return other == f })
}

// reconfigure follows a policy change, which prompts a retry.
func (f *forwarder) reconfigure() {
	if f.q.machine.(queue.Holder).Holding() {
		f.q.v.e.unpark(nil)
		f.retry()
	} else {
		f.abandon(Event{Kind: Discarded, Why: StrategyEnded, Lost: true})
	}
}

// abandon gives up the held letters, with such an event for each.
func (f *forwarder) abandon(end Event) {
	for m := range f.q.Held() {
		end.Place, end.Msg = f.q.Place, m
		f.q.v.e.countCopy(m, -1)
		f.q.v.e.record(&end)
	}
	f.stop()
	f.q.forwarder = nil
}
