package host

import (
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// LoopReturns is how often a message may be given back at one instant. Only tests change it.
var LoopReturns = 20_000

// A message may be given back only crowdReturns times once its queue has had crowdTotal returns at that instant.
const crowdReturns, crowdTotal = 100, 50_000

// loops finds the messages that are in a requeue loop, and slows them down.
//
// A consumer that always gives a message straight back keeps a synctest bubble
// busy, and so its clock stands still for ever. So in a bubble, each return
// of such a message takes a sixteenth of the time that it has been looping.
type loops struct {
	host *Host
	// returns and totals count, for each message and each queue, those at the instant.
	instant engine.Time
	returns map[queued]int
	totals  map[*engine.Place]int
	// since has when each looping message was found.
	since map[queued]engine.Time
}

// A queued is a message, by its number, in one queue.
type queued struct {
	queue  *engine.Place
	number uint64
}

// transit is an [engine.Transit].
func (l *loops) transit(ch *engine.Channel, q *engine.Queue, m *message.Message, how queue.Settlement) time.Duration {
	key, now := queued{q.Place, m.Number}, l.host.Now()
	switch {
	case !ch.Conn().HasWindow(): // the test itself drives this client
		return 0
	case how == queue.Ack:
		delete(l.since, key)
		return 0
	}
	if since, looping := l.since[key]; looping {
		return max((now-since)/16, time.Millisecond)
	}
	if l.returns == nil || l.instant != now {
		l.instant, l.returns, l.totals = now, map[queued]int{}, map[*engine.Place]int{}
	}
	l.returns[key]++
	l.totals[q.Place]++
	n := l.returns[key]
	if n <= LoopReturns && (n <= crowdReturns || l.totals[q.Place] <= crowdTotal) {
		return 0
	}
	l.since[key] = now
	l.host.warnings.RequeueLoop(q, m, now, n)
	return time.Millisecond
}
