package handlers

import (
	"cmp"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// A handler is late if it acts on a delivery after the clock has moved on. The difficulty is to tell that
// from the test's own doing. While the call that moved the clock lasts, the test is waiting and does nothing.
// Afterwards it may publish, or release a message that it had held, so then only a retry counts.

// maxLeft is how many of the consumers that were left behind are remembered.
const maxLeft = 32

type lateness struct {
	left []leftBehind // oldest first
	// doubted are the consumers that were left behind in doubt, until the long wait has been spent on them.
	doubted []*consumer
	// call numbers the test's waiting calls.
	call uint64
	// late has the last warning of each virtual host, and lateInCall one that TakeLate has yet to return.
	late       []explain.Warning
	lateInCall *explain.Warning
}

// A leftBehind is a consumer as it was at the end of a round, or with no consumer a queue that nobody came for.
type leftBehind struct {
	consumer *consumer
	place    engine.Place
	at       engine.Time
	call     uint64
	// deliveries are those that it had not answered, as far as they are known.
	deliveries               []delivery
	unanswered, held, byHand bool
}

func (t *Tracker) leave(c *consumer) {
	if c.delivered == 0 {
		return
	}
	l := leftBehind{consumer: c, place: c.habit.place, unanswered: c.unanswered() > 0, held: c.holding(), byHand: c.byHand}
	for _, d := range t.recent {
		if d.consumer == c && !d.answered && !d.empty && l.unanswered {
			l.deliveries = append(l.deliveries, d)
		}
	}
	t.remember(l)
}

func (t *Tracker) remember(l leftBehind) {
	l.at, l.call = t.engine.Now(), t.call
	if len(t.left) == maxLeft {
		t.left = slices.Delete(t.left, 0, 1)
	}
	t.left = append(t.left, l)
}

func (t *Tracker) doubt(c *consumer) {
	c.unheard = true
	if len(t.doubted) < maxLeft && !slices.Contains(t.doubted, c) {
		t.doubted = append(t.doubted, c)
	}
}

// Unheard reports whether a consumer that was left behind in doubt has neither settled nor answered since.
func (t *Tracker) Unheard(own func(vhost string) bool) bool {
	return slices.ContainsFunc(t.doubted, func(c *consumer) bool {
		return c.unheard && c.channel.Err() == nil && own(c.habit.place.VHost)
	})
}

// find warns of the latest entry that the clock has moved on from and that is meant, and reports whether there is one.
// It tells meant whether the call that left the entry behind is still waiting.
func (t *Tracker) find(act string, meant func(l *leftBehind, sameCall bool) bool) bool {
	now := t.engine.Now()
	for i := len(t.left) - 1; i >= 0; i-- {
		l := &t.left[i]
		sameCall := t.waits > 0 && l.call == t.call
		if l.at == now || !meant(l, sameCall) {
			continue
		}
		w := explain.Late(l.place, act, l.at, now, t.settle)
		t.warn(w)
		if sameCall {
			t.lateInCall = &w
		}
		t.Forget(w.VHost) // one warning says it all
		t.late = append(t.late, w)
		return true
	}
	return false
}

// checkPublish reports whether p, which is no copy of a delivery of this round, is late.
// If some consumer is at work, it has prompted p unless there is proof to the contrary.
func (t *Tracker) checkPublish(p *publish, prompted bool) bool {
	if t.overflowed {
		return false
	}
	return t.find("published", func(l *leftBehind, sameCall bool) bool {
		if l.consumer == nil || l.consumer.channel.VHost() != p.route.vhost {
			return false
		}
		i := slices.IndexFunc(l.deliveries, func(d delivery) bool { return d.body == p.body })
		copied, sameChannel := i >= 0, l.consumer.channel == p.channel
		switch {
		case sameCall && !prompted:
			return copied || !p.unprompted && (sameChannel || p.delayed && l.unanswered)
		case p.unprompted || l.byHand:
			return false
		case copied: // unless the test sends the same message again, or has released one that is only passed on
			return l.deliveries[i].route != p.route && (!l.held || p.delayed && !l.consumer.hasNew())
		}
		return t.waits > 0 && !prompted && sameChannel && p.delayed && l.unanswered
	})
}

// hasNew reports whether the consumer has had a delivery in this round, which may have completed a batch.
func (c *consumer) hasNew() bool { return c.delivered > 0 }

// checkSettlement is for a consumer that settles with no delivery in this round.
func (t *Tracker) checkSettlement(c *consumer, delayed bool) {
	t.find("settled it", func(l *leftBehind, sameCall bool) bool {
		return l.consumer == c && l.held && (sameCall || delayed && !l.byHand)
	})
}

func (t *Tracker) checkGet(h *habit) {
	t.find("fetched it", func(l *leftBehind, sameCall bool) bool { return l.consumer == nil && l.place == h.place && sameCall })
}

// TakeLate returns, once, the warning of a consumer that has acted late during the call that left it behind, or nil.
func (t *Tracker) TakeLate() *explain.Warning {
	w := t.lateInCall
	t.lateInCall = nil
	return w
}

// Late returns a warning of a consumer that has acted late at any time.
func (t *Tracker) Late(own func(vhost string) bool) (w explain.Warning, found bool) {
	for _, w := range t.late {
		if own(w.VHost) {
			return w, true
		}
	}
	return w, false
}

// Forget drops the consumers of a virtual host that were left behind, or were late.
func (t *Tracker) Forget(vhost string) {
	t.late = slices.DeleteFunc(t.late, func(w explain.Warning) bool { return w.VHost == vhost })
	t.left = slices.DeleteFunc(t.left, func(l leftBehind) bool { return l.place.VHost == vhost })
	t.doubted = slices.DeleteFunc(t.doubted, func(c *consumer) bool { return c.habit.place.VHost == vhost })
}

// MayBeLate returns the queue of a consumer that may have been at work when the clock moved, or "". It reports whether
// such a consumer is still connected, and so may yet prove it. Unless all is set, it leaves out those that the long wait has been spent on.
func (t *Tracker) MayBeLate(all bool, own func(vhost string) bool) (queue string, connected bool) {
	for _, l := range t.left {
		c := l.consumer
		if c == nil || l.at == t.engine.Now() || !own(l.place.VHost) {
			continue
		}
		if slices.Contains(t.doubted, c) || all && l.unanswered && !l.byHand {
			queue = cmp.Or(queue, l.place.Name)
			connected = connected || c.channel.Err() == nil
		}
	}
	return queue, connected
}
