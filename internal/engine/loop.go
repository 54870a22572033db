package engine

import (
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A consumer that always gives a message straight back keeps a synctest bubble
// busy, and so its clock stands still for ever. With Options.SlowLoops, each
// return of such a message takes a sixteenth of the time that it has been looping.
const (
	// LoopReturns is how often a message may be given back at one instant.
	LoopReturns = 20_000
	// It may be given back only crowdReturns times once its queue has had crowdTotal returns at that instant.
	crowdReturns, crowdTotal = 100, 50_000
)

// loops are what a queue knows of messages that come back, by their numbers.
type loops struct {
	instant Time
	total   int
	returns map[uint64]int
	since   map[uint64]Time
}

// A slowReturn is a settlement that has yet to reach its queue.
type slowReturn struct {
	made
	ch    *Channel
	timer clock.Timer[alarm]
	pending
	how queue.Settlement
}

// slowDown takes the looping deliveries out of a batch that a client has settled.
func (ch *Channel) slowDown(batch []pending, how queue.Settlement) []pending {
	e := ch.e
	if !e.options.SlowLoops || ch.face.Window.Size == 0 { // a client with no window is driven by the test itself
		return batch
	}
	return slices.DeleteFunc(batch, func(p pending) bool {
		if how == queue.Ack || p.Consumer == nil {
			delete(p.queue.loops.since, p.Msg.Number)
			return false
		}
		since, looping := p.queue.countReturn(p.Msg)
		if looping {
			r := &slowReturn{made: made{ch.e.nextSerial()}, ch: ch, pending: p, how: how}
			r.timer = clock.Timer[alarm]{Value: r, Rank: rankTimeout + r.serial}
			ch.slow.add(r)
			e.clock.Set(&r.timer, e.Now()+max((e.Now()-since)/16, time.Millisecond))
		}
		return looping
	})
}

func (q *Queue) countReturn(m *message.Message) (since Time, looping bool) {
	e, l := q.v.e, &q.loops
	if since, looping = l.since[m.Number]; looping {
		return since, true
	}
	if l.returns == nil || l.instant != e.Now() {
		l.instant, l.total, l.returns = e.Now(), 0, map[uint64]int{}
	}
	l.total++
	l.returns[m.Number]++
	if n := l.returns[m.Number]; n <= LoopReturns && (n <= crowdReturns || l.total <= crowdTotal) {
		return 0, false
	}
	if l.since == nil {
		l.since = map[uint64]Time{}
	}
	l.since[m.Number] = e.Now()
	e.report.Events = append(e.report.Events, Event{At: e.Now(), Kind: Slowed, Place: q.Place, Msg: m, Detail: &Detail{Messages: l.returns[m.Number]}})
	return e.Now(), true
}

func (r *slowReturn) ring(e *Engine) bool {
	e.clock.Set(&r.timer, clock.Never)
	delete(r.ch.slow, r)
	r.ch.settle([]pending{r.pending}, r.how)
	return true
}
