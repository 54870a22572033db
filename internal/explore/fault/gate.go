package fault

import (
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A gate stands between a connection and the broker. It is guarded by the host's lock.
type gate struct {
	in      *Injector
	door    *Door
	session point.Session
	// origin is the stack of the goroutine that dialled, which is the same in every run.
	origin []uintptr
	// opened says that the handshake is over.
	opened bool

	// due are the requests whose turn has come, of which the first may be waiting. paused counts the faults that they wait for.
	due    []request
	paused int
	// streams have what waits for the next step of lock-step, and flooded says that they once had more than a step holds.
	streams map[uint16]*stream
	flooded bool

	// holding keeps output back, and held has its points. slow lets heartbeats through meanwhile.
	holding, slow bool
	held          []*point.Point
	// deaf and mute lose what the client and the broker send.
	deaf, mute bool
	// lost says that the client's end has gone, and abandoned that the broker has given up on it.
	lost, abandoned bool
}

// A request is one that the gate has taken.
type request struct {
	point.Request
	// seen is set once the faults have seen its point, and after are those that wait for it to be carried out.
	seen  bool
	point *point.Point
	after []*strike
}

// Watching implements point.Gate.
func (g *gate) Watching() bool {
	return g.in.wantsPoints() || g.in.pace != nil || len(g.due)+g.paused > 0 || g.holding || g.deaf || g.mute
}

// Wants implements point.Gate. Most of set-up matters only to a plan, or to a fault at it or at its reply.
func (g *gate) Wants(name string) bool {
	switch name {
	case point.Connected, point.Declare, point.Subscribe, point.Subscribed, point.Get, point.GetEmpty:
		return true
	}
	mayStrike := func(a *Armed) bool { return a.At == "" || a.phase() != "" || strings.HasPrefix(a.At, name) }
	return g.in.EveryPoint || point.PhaseOf(name) == point.Work || slices.ContainsFunc(g.in.armed, mayStrike)
}

// Full implements point.Gate. In lock-step what waits stays here, where its order is known.
func (g *gate) Full() bool { return len(g.due) > 0 && (g.in.pace == nil || g.flooded) }

// Stalled implements point.Gate.
func (g *gate) Stalled() bool { return g.mute || g.holding && !g.slow }

// Take implements point.Gate.
func (g *gate) Take(r point.Request) {
	g.opened = g.opened || g.session.Connection() != nil
	g.lost = g.lost || r.Shape().End
	if g.in.pace != nil && g.opened {
		g.in.hold(g, r)
	} else {
		g.accept(r)
	}
}

// accept takes a request whose turn has come.
func (g *gate) accept(r point.Request) {
	switch {
	case !g.deaf:
		g.due = append(g.due, request{Request: r})
		g.proceed()
	case g.lost && g.abandoned:
		g.session.HangUp()
	default:
		g.throwAway(&request{Request: r})
	}
}

// Retry implements point.Gate.
func (g *gate) Retry() {
	g.proceed()
	g.session.ReadOn()
}

func (g *gate) resume() {
	g.paused--
	g.Retry()
}

// proceed carries out requests until one has to wait.
func (g *gate) proceed() {
	for len(g.due) > 0 && g.paused == 0 && !g.door.fenced {
		r := &g.due[0]
		switch {
		case !r.seen:
			g.see(r)
		case !r.Waits():
			g.carryOut()
		case g.due[len(g.due)-1].Shape().End: // it cannot wait for ever
			g.session.HangUp()
			return
		default:
			return
		}
	}
}

// busyRequests is how many may meet a queue that is down at one instant of a bubble.
const busyRequests = 20

func (g *gate) see(r *request) {
	in := g.in
	r.seen = true
	if in.wantsPoints() {
		r.point = r.Point()
	}
	if r.point == nil {
		return
	}
	for _, s := range in.pass(g.door, g, r.point) {
		if s.After || s.Kind == Nack {
			r.after = append(r.after, s)
		} else {
			s.begin()
		}
	}
	isDown := func(queue string) bool { return in.down[engine.Place{VHost: r.point.VHost, Name: queue}] }
	if len(in.timers) > 0 && in.inBubble && slices.ContainsFunc(r.point.Queues, isDown) && in.refused.exceeds(busyRequests) {
		g.paused++
		in.after(nil, throttle, g.resume)
	}
}

func (g *gate) carryOut() {
	r := g.due[0]
	g.due[0] = request{}
	if len(g.due) == 1 {
		g.due = g.due[:0]
	} else {
		g.due = g.due[1:]
	}
	if p := r.point; noted(p) {
		if g.channel(p.Channel) == nil {
			g.in.host.Note(p, point.Drop)
		} else {
			g.in.host.Note(p, point.Pass)
		}
	}
	for _, s := range r.after {
		if s.Kind == Nack {
			defer s.nack()()
		}
		g.mute = g.mute || s.kind.mutes // the reply is lost
	}
	r.Do()
	for _, s := range r.after {
		if s.Kind != Nack {
			s.begin()
		}
	}
}

// channel returns the open one with that number, or nil.
func (g *gate) channel(number uint16) *engine.Channel {
	if conn := g.session.Connection(); conn != nil {
		return conn.Channel(number)
	}
	return nil
}

// Send implements point.Gate. It is called in the middle of an operation.
func (g *gate) Send(p *point.Point) point.Action {
	if p == nil || !g.in.wantsPoints() && !g.mute && !g.holding {
		return g.action(g.mute)
	}
	lost := g.mute
	if lost {
		g.in.count(g.door, p)
	} else {
		for _, s := range g.in.pass(g.door, g, p) {
			lost = lost || s.kind.mutes && !s.After
			s.begin()
		}
	}
	action := g.action(lost)
	if action == point.Hold {
		g.held = append(g.held, p)
	}
	g.in.host.Note(p, action)
	return action
}

func (g *gate) action(lost bool) point.Action {
	switch {
	case lost:
		return point.Drop
	case g.holding:
		return point.Hold
	}
	return point.Pass
}

func (g *gate) release() {
	if g.mute {
		return
	}
	g.holding = false
	g.endHeld(point.Pass)
	g.session.Release()
}

func (g *gate) endHeld(action point.Action) {
	for _, p := range g.held {
		g.in.host.Note(p, action)
	}
	g.held = nil
}

// noted reports whether the ledger wants to know of a request's point, which may be nil.
func noted(p *point.Point) bool { return p != nil && (p.Name == point.Publish || p.Name == point.Ack) }

// throwAway tells the ledger of a request that the broker will never have.
func (g *gate) throwAway(r *request) {
	if !r.seen {
		r.point = r.Point()
	}
	if p := r.point; noted(p) {
		if !r.seen {
			g.in.count(g.door, p)
		}
		g.in.host.Note(p, point.Drop)
	}
}

// discard throws away all that the client has sent and the broker has yet to take.
func (g *gate) discard() {
	for i := range g.due {
		g.throwAway(&g.due[i])
	}
	g.due = nil
}

func (g *gate) deafen() {
	g.deaf = true
	g.discard()
}

// drop ends the connection without a word.
func (g *gate) drop() {
	g.deafen()
	g.abort()
	g.session.Sever()
	g.session.HangUp()
}

// abandon has the broker give up on a silent connection, which the client is left to find out.
func (g *gate) abandon() {
	g.abandoned = true
	g.abort()
	if g.lost {
		g.session.HangUp()
	}
}

func (g *gate) abort() {
	if conn := g.session.Connection(); conn != nil {
		_ = conn.Abort(nil) // a runaway has no one to be reported to, and shows as a warning
		g.in.host.Dispatch()
	}
}

// Ended implements point.Gate.
func (g *gate) Ended() {
	g.deafen()
	g.mute = true
	g.endHeld(point.Drop)
	g.door.gates = slices.DeleteFunc(g.door.gates, func(other *gate) bool { return other == g })
}
