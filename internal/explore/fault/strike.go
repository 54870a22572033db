package fault

import (
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A strike is a fault at its point. Its methods are what the kinds do, under the lock and with the engine free.
type strike struct {
	*Armed
	in   *Injector
	door *Door
	gate *gate // nil at an effect
	at   *point.Point
	// lasts says that the connection's input is to wait until the fault calls resume.
	lasts bool
}

// begin holds up at once what must not pass. The rest waits until the engine is
// free and, in lock-step, until the client has taken in what it was sent before.
func (s *strike) begin() {
	if g := s.gate; g != nil {
		g.paused++
		g.mute = g.mute || s.kind.mutes
		if s.Kind == Delay && !s.at.FromClient {
			g.holding, g.slow = true, s.Slow
		}
	}
	switch {
	case s.Kind == Crash:
		s.door.fence()
		s.door.life.Crash()
	case s.Kind == Shutdown && s.gate == nil: // the effect's caller goes on at once
		s.door.life.ShutDown()
	}
	s.in.later(func() {
		s.mark()
		if s.kind.does != nil {
			s.kind.does(s)
		}
		if s.gate != nil && !s.lasts {
			s.gate.resume()
		}
	})
}

// mark puts the fault in the trace, once.
func (s *strike) mark() {
	if s.at == s.Struck {
		s.admin(op.Mark{Text: s.What})
	}
}

func (s *strike) vhost() *engine.VHost { return s.in.engine.VHost(s.at.VHost) }

func (s *strike) admin(o op.Op) {
	var only *engine.VHost
	if s.Alone {
		only = s.vhost()
	}
	s.in.admin(only, o)
}

func (s *strike) cut() { s.gate.drop() }

func (s *strike) crash() { s.door.hangUp() }

func (s *strike) shutDown() {
	if s.gate != nil {
		s.door.life.ShutDown()
	}
}

func (s *strike) halfOpen() {
	s.gate.deafen()
	s.gate.session.Sever()
	s.in.after(s.Armed, s.For, s.gate.drop)
}

// silence lasts until heartbeats have had time to show it to both sides. Where the
// test has set its length, or time is real, the connection is then reset.
func (s *strike) silence() {
	g := s.gate
	g.deafen()
	g.session.Silence()
	if !s.unhurried {
		s.in.after(s.Armed, s.For, g.drop)
		return
	}
	s.in.after(s.Armed, max(s.For, 3*s.at.Heartbeat), func() {
		if s.in.hurried { // the clock stands still, so no heartbeat will tell the client
			g.drop()
		} else {
			g.abandon()
		}
	})
}

func (s *strike) restart() {
	g := s.gate
	g.discard()
	g.mute = s.Kind == Kill // a clean stop says goodbye
	if !s.Alone {
		s.in.refusals, s.in.refuser, s.in.firstRefusal = s.Times, s.Armed, time.Time{}
	}
	if g.session.Connection() == nil { // the engine does not know it
		g.drop()
	}
	s.admin(op.Restart{Killed: s.Kind == Kill, Sparing: true})
}

func (s *strike) alarm() {
	if !s.in.engine.Blocked() {
		s.admin(op.BlockPublishers{On: true, Sparing: true})
		s.in.after(s.Armed, s.For, func() { s.admin(op.BlockPublishers{}) })
	}
}

func (s *strike) delay() {
	s.lasts = s.at.FromClient
	if s.lasts {
		s.in.after(s.Armed, s.For, s.gate.resume)
	} else {
		s.in.after(s.Armed, s.For, s.gate.release)
	}
}

func (s *strike) closeChannel() {
	if ch := s.gate.channel(s.at.Channel); ch != nil {
		ch.Fail(queue.Errorf(queue.PreconditionFailed, "the channel was closed by an injected fault"))
	}
}

func (s *strike) outage() {
	place := engine.Place{VHost: s.at.VHost, Name: s.at.Subject}
	set := func(down bool) {
		s.in.down[place] = down
		if v := s.vhost(); v != nil {
			s.in.admin(v, op.QueueOutage{Queue: place.Name, On: down})
		}
	}
	set(true)
	s.in.after(s.Armed, s.For, func() { set(false) })
}

// nack has one queue refuse a publish that is about to be carried out, and returns what undoes that.
func (s *strike) nack() (undo func()) {
	s.mark()
	if v := s.vhost(); v != nil {
		if q := v.Queue(s.refuser(s.at)); q != nil {
			q.SetRefusing(true)
			return func() { q.SetRefusing(false) }
		}
	}
	return func() {}
}
