package handlers

import (
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// The rule: the clock moves once clients have been silent for the settle time.
//
// It moves at once if no client has been sent anything, or if each handler has ended with its
// settlement, as it was seen to do before. The long wait is for a delivery that is still unsettled,
// and for one with no answer when the test is about to get its result and could take a wrong one.

// LongWait is how many settle times the long wait lasts.
const LongWait = 10

// maxTick is the most silence that one [Tracker.Tick] counts. When the machine
// stalls the waiting test, it has most likely stalled the handlers too.
const maxTick = 25 * time.Millisecond

// silence is counted only while someone waits, so that a message costs no look at the time of day.
type silence struct {
	// sinceSign is the silence since a delivery, a settlement or an answer, and sincePublish since any publish of a handler's.
	sinceSign, sincePublish time.Duration
	lastTick                time.Time // zero just after a sign
	signs                   uint64
	// waits counts the calls that are waiting, and working the calls of AtWork that have not finished.
	waits, working int
	// Woken, unless nil, is sent to at each sign of life.
	Woken chan struct{}
}

func (s *silence) restart() { s.sinceSign, s.lastTick = 0, time.Time{} }

func (s *silence) signOfLife() {
	s.restart()
	s.signs++
	if s.Woken != nil {
		select {
		case s.Woken <- struct{}{}:
		default:
		}
	}
}

func (s *silence) published() { s.sincePublish = 0 }

// Signs counts the signs of life.
func (s *silence) Signs() uint64 { return s.signs }

// Tick counts the time since the last tick as silence, unless there has been a sign of life.
func (s *silence) Tick(now time.Time) {
	if !s.lastTick.IsZero() {
		passed := min(now.Sub(s.lastTick), maxTick)
		s.sinceSign += passed
		s.sincePublish += passed
	}
	s.lastTick = now
}

// Silence returns how long there has been no sign of life.
func (s *silence) Silence() time.Duration { return s.sinceSign }

// AtWork says that an application is doing something that the broker cannot see,
// until finished is called. The clock waits for that, and then for the settle time.
func (t *Tracker) AtWork() (finished func()) {
	t.working++
	return func() {
		t.working--
		t.unsure = true
		t.signOfLife()
	}
}

// BeginWait says that the test has begun a call that may move the clock, until EndWait.
func (t *Tracker) BeginWait() {
	if t.waits == 0 {
		t.call++
	}
	t.waits++
	t.restart()
	if t.settle == 0 {
		return
	}
	for _, conn := range t.engine.Connections() {
		for _, ch := range conn.Channels() {
			t.unsure = t.unsure || ch.Framed && t.mayBeStarting(ch)
		}
	}
}

// mayBeStarting reports whether the test may just have set off something on the channel: a
// handler that it had held up, or the first poll or subscription of a new channel.
func (t *Tracker) mayBeStarting(ch *engine.Channel) bool {
	if c := t.consumers[ch]; c != nil {
		return !c.listed && ch.UnackedCount() > 0
	}
	t.consumerOf(ch)
	return len(ch.Consumers()) == 0
}

// EndWait ends what BeginWait began.
func (t *Tracker) EndWait() {
	t.waits--
	t.Woken = nil
}

// A Next is what follows a wait.
type Next uint8

// What may follow a wait.
const (
	// Deadline is a move to a deadline, after which the wait goes on.
	Deadline Next = iota
	// Expiry is a move to a deadline that comes about only because nothing happens, such as an x-expires.
	Expiry
	// Result is the end of the call, or the last move before it.
	Result
)

// Idle reports whether there is nothing to wait for, whatever follows, and so no round to end.
func (t *Tracker) Idle() bool { return t.working == 0 && len(t.active) == 0 && t.needed(Result) == 0 }

// Quiet reports whether the clients have been silent for long enough.
func (t *Tracker) Quiet(next Next) bool {
	needed := t.needed(next)
	if t.working > 0 || t.sinceSign < needed {
		return false
	}
	// Publishes that answer nothing prolong the wait only so far, as they may be a ticker's.
	return needed == 0 || t.sincePublish >= t.settle || t.sinceSign >= needed+LongWait*t.settle/2
}

func (t *Tracker) needed(next Next) (needed time.Duration) {
	if t.unsure || next == Expiry {
		needed = t.settle
	}
	if next == Result && len(t.doubted) > 0 {
		return LongWait * t.settle
	}
	for _, c := range t.active {
		needed = max(needed, t.neededFor(c, next))
	}
	for _, h := range t.habits {
		switch {
		case !t.awaitsReader(h):
		case next == Result && h.polled && !h.watched:
			return LongWait * t.settle
		default:
			needed = max(needed, t.settle)
		}
	}
	return needed
}

func (t *Tracker) neededFor(c *consumer, next Next) time.Duration {
	switch {
	case c.blocked():
		return 0
	case c.holding() && !c.byHand && !c.habit.holds, next == Result && c.inDoubt():
		return LongWait * t.settle
	case c.autoAck: // it may work through a backlog without a sign, at half the settle time for each
		return time.Duration(min(max(c.unanswered()+1, 2), 2*LongWait)) * t.settle / 2
	case next == Deadline && c.habit.settlesLast && !c.habit.publishesLast && t.endedBySettling(c):
		return 0
	}
	return t.settle
}

// blocked reports whether an alarm keeps the broker from hearing the consumer.
func (c *consumer) blocked() bool { return c.channel.Conn().Waits(false) }

// endedBySettling reports whether the consumer has answered each delivery and then settled it, and nothing has followed.
func (t *Tracker) endedBySettling(c *consumer) bool {
	return c.delivered > 0 && c.unanswered() <= 0 && !c.autoAck && !c.settledFirst && !c.holding() && !t.publishedLast(c)
}

func (t *Tracker) publishedLast(c *consumer) bool { return max(c.publishAct, t.strayAct) > c.settleAct }

// inDoubt reports whether the consumer may have settled first, and be slower than the settle time.
func (c *consumer) inDoubt() bool {
	h := c.habit
	if c.unanswered() <= 0 || c.byHand || c.channel.Err() != nil || c.holding() {
		return false
	}
	return h.answersLast || !h.settlesLast && !h.watched
}

// awaitsReader reports whether the queue has messages for a client that polls or is reconnecting.
func (t *Tracker) awaitsReader(h *habit) bool {
	if !h.expected {
		return false
	}
	q := t.queueAt(h.place)
	return q != nil && q.ConsumerCount() == 0 && q.Stats().Ready > 0
}

// EndRound says that the wait is over, as Quiet has allowed. Consumers of the virtual
// hosts that are not own are only forgotten: the call is not their test's.
func (t *Tracker) EndRound(own func(vhost string) bool) {
	long := t.sinceSign >= LongWait*t.settle
	if long {
		for _, c := range t.doubted {
			c.habit.watched = true
		}
		t.doubted = nil
	}
	for _, c := range t.active {
		// Under an alarm, what the handler has done in good time comes late.
		if own(c.habit.place.VHost) && !c.channel.Conn().MayWait() {
			t.learn(c, long)
			t.leave(c)
		}
		c.passedTag = c.lastTag
		c.work = work{}
	}
	for _, h := range t.habits {
		if t.awaitsReader(h) {
			h.expected = false
			h.watched = h.watched || long
			if own(h.place.VHost) {
				t.remember(leftBehind{place: h.place})
			}
		}
	}
	clear(t.active)
	clear(t.recent)
	t.round = round{active: t.active[:0], recent: t.recent[:0]}
	t.restart()
}

func (t *Tracker) learn(c *consumer, long bool) {
	h := c.habit
	h.publishesLast = h.publishesLast || t.publishedLast(c)
	switch {
	case c.holding():
		if !c.byHand && !h.holds {
			h.holds = true
			t.warn(explain.GaveUp(h.place, t.engine.Now(), LongWait*t.settle))
		}
	case t.endedBySettling(c):
		h.settlesLast = true
	case c.inDoubt() && long:
		h.watched = true
	case c.inDoubt():
		t.doubt(c)
	}
}
