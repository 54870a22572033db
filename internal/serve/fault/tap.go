package fault

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/internal/serve/transport"
)

// A tap sits between a connection and its session. Until it is needed it passes
// everything on unread. It is guarded by the host's lock.
type tap struct {
	transport.Session
	in     *Injector
	link   *transport.Conn
	engine *engine.Engine
	// origin is the stack of the goroutine that dialled, which is the same in every run.
	origin []uintptr

	streams map[uint16]*stream
	partial map[uint16]*unit
	// greeted says that the protocol header has come, and opened that the handshake is over.
	greeted, opened bool
	// input has the units that are due, of which the first may be waiting.
	input []*unit
	// paused counts the faults that input waits for, and late is the output that waits for one.
	paused  int
	late    []byte
	delayed bool
	// deaf and mute lose what the client and the broker send.
	deaf, mute bool
	lost       bool
	// flooded says that it has sent more than a step holds, so that what has to wait stays with the transport.
	flooded bool
}

// A stream is what is known of one channel.
type stream struct {
	request *Point // the client's last
	// held waits for the next step, and rank is the stream's place in the last one.
	held  []byte
	phase phase
	rank  int
}

func (t *tap) stream(channel uint16) *stream {
	if t.streams == nil {
		t.streams = map[uint16]*stream{}
	}
	if t.streams[channel] == nil {
		t.streams[channel] = &stream{}
	}
	return t.streams[channel]
}

// Cut is also how a session that has resumed asks for what it left waiting.
func (t *tap) Cut(data []byte) int {
	if len(t.input) > 0 {
		t.proceed()
	}
	if len(t.input) > 0 && (t.in.pace == nil || t.flooded) {
		return 0
	}
	return t.Session.Cut(data)
}

func (t *tap) Handle(frame []byte) bool {
	switch {
	case t.deaf:
	case !t.greeted:
		t.greeted = true
		return t.Session.Handle(frame)
	case t.in.pace != nil && t.opened:
		t.in.hold(t, frame)
	case t.opened && len(t.input)+len(t.partial)+t.paused == 0 && !t.in.active() && t.Session.Handle(frame):
	default:
		t.accept(frame)
	}
	return true
}

// accept takes a frame whose turn has come. It reads it only if a fault may strike there, or it has to wait.
func (t *tap) accept(frame []byte) {
	f := wire.Whole(frame)
	u := t.partial[f.Channel]
	direct := u == nil && len(t.input) == 0 && t.paused == 0 && !t.in.wants(int64(f.ID()))
	if !t.deaf && (!direct || !t.Session.Handle(frame)) {
		if u == nil {
			u = &unit{frames: make([]byte, 0, 256)}
		}
		if u.frames = append(u.frames, frame...); u.add(t, frame) {
			delete(t.partial, f.Channel)
			t.input = append(t.input, u)
			t.proceed()
		} else if t.partial == nil {
			t.partial = map[uint16]*unit{f.Channel: u}
		} else {
			t.partial[f.Channel] = u
		}
	}
	t.opened = t.opened || t.Connection() != nil
}

func (t *tap) Lost() {
	switch {
	case t.deaf || t.lost: // a fault will end it
	case t.in.pace != nil && t.opened:
		t.in.hold(t, nil)
	default:
		t.end()
	}
	t.lost = true
}

// end takes the end of the input, whose turn has come.
func (t *tap) end() {
	t.input = append(t.input, &unit{end: true})
	t.proceed()
}

func (t *tap) Ended() {
	t.deaf, t.input = true, nil
	t.Session.Ended()
}

// proceed hands the session its input, until something has to wait.
func (t *tap) proceed() {
	for len(t.input) > 0 && t.paused == 0 && !t.deaf {
		u := t.input[0]
		if !u.seen {
			u.seen, u.point = true, t.pointOf(u, true)
			for _, a := range t.in.pass(u.point) {
				if a.After || a.Kind == Nack {
					u.struck = append(u.struck, a)
				} else {
					t.strike(a, u.point)
				}
			}
			continue
		}
		if !t.deliver(u) {
			if slices.ContainsFunc(t.input, func(u *unit) bool { return u.end }) { // it cannot wait for ever
				t.Session.Lost()
			}
			return
		}
	}
}

// deliver has the session carry out the first unit, and reports false if it has to wait.
func (t *tap) deliver(u *unit) bool {
	// An alarm may have come in the middle of a message, and the unit is then one of its later frames.
	if conn := t.Connection(); conn != nil && conn.Waits(!u.end && wire.Whole(u.frames).Publishes()) {
		return false
	}
	t.input = t.input[1:]
	nacks := t.engine.Nacks()
	for _, a := range u.struck {
		if a.Kind == Nack {
			t.in.admin(nil, op.NackNext{Count: nacks + 1})
		} else {
			t.mute = t.mute || a.Kind.ends() // the reply is lost
		}
	}
	for frame := range eachFrame(u.frames) {
		if !t.deaf {
			t.Session.Handle(frame)
		}
	}
	if t.opened = t.opened || t.Connection() != nil; u.end {
		t.Session.Lost()
	}
	if t.engine.Nacks() > nacks { // the publish was refused first, or waits for a commit
		t.in.admin(nil, op.NackNext{Count: nacks})
	}
	for _, a := range u.struck {
		if a.Kind != Nack {
			t.strike(a, u.point)
		}
	}
	return true
}

// filter is shown one unit on its way to the client, in the middle of an operation.
func (t *tap) filter(frames []byte) (send bool) {
	send = !t.mute
	if send && t.in.active() && t.in.wants(-int64(wire.Whole(frames).ID())) {
		var u unit
		for frame := range eachFrame(frames) {
			if len(frame) > len(wire.ProtocolHeader) {
				u.add(t, frame)
			}
		}
		p := t.pointOf(&u, false)
		for _, a := range t.in.pass(p) {
			send = send && (a.After || !a.Kind.ends())
			t.strike(a, p)
		}
	}
	if send && t.delayed {
		t.late = append(t.late, frames...)
	}
	return send && !t.delayed
}

// ends reports whether the kind ends the connection.
func (k Kind) ends() bool { return k == Cut || k == HalfOpen || k == Restart }

// strike holds up at once what must not pass. The rest waits until the engine is
// free and, in lock-step, until the client has taken in what it was sent before.
func (t *tap) strike(a *Armed, p *Point) {
	in := t.in
	t.paused++
	t.mute = t.mute || a.Kind.ends()
	t.delayed = t.delayed || a.Kind == Delay && !p.FromClient
	resume := func() {
		t.paused--
		t.link.Resume()
	}
	in.later(func() {
		var ch *engine.Channel
		var only *engine.VHost
		if conn := t.Connection(); conn != nil {
			if ch = conn.Channel(p.channel); a.Alone {
				only = conn.VHost()
			}
		}
		in.admin(only, op.Mark{Text: "fault: " + a.What})
		switch a.Kind {
		case Cut:
			t.drop()
		case HalfOpen:
			t.deaf = true
			t.link.Sever()
			in.after(a.For, t.drop)
		case Restart:
			if t.mute, t.input = false, nil; !a.Alone {
				in.refusals = a.Times
			}
			if t.Connection() == nil { // the engine does not know it
				t.drop()
			}
			in.admin(only, op.Restart{})
		case Alarm:
			if !t.engine.Blocked() {
				in.admin(only, op.BlockPublishers{On: true})
				in.after(a.For, func() { in.admin(only, op.BlockPublishers{}) })
			}
		case Delay:
			if p.FromClient {
				in.after(a.For, resume)
				return
			}
			in.after(a.For, t.catchUp)
		case CloseChannel:
			if ch != nil {
				ch.Fail(queue.Errorf(queue.PreconditionFailed, "the channel was closed by an injected fault"))
			}
		case Cancel:
			if ch != nil && ch.Consumer(p.consumer) != nil {
				_, _ = in.host.Do(ch, op.Cancel{Tag: p.consumer})
				t.link.End(wire.AppendMethod(t.link.Begin(), p.channel, &wire.Method{ID: wire.BasicCancel, ConsumerTag: p.consumer, NoWait: true}))
			}
		}
		resume()
	})
}

func (t *tap) drop() {
	if conn := t.Connection(); conn != nil {
		_ = conn.Abort(nil) // a runaway has no one to be reported to, and shows as a warning
	}
	t.link.Drop()
}

// catchUp sends what is late, which the faults have seen already.
func (t *tap) catchUp() {
	t.link.Filter = nil
	t.link.End(append(t.link.Begin(), t.late...))
	t.link.Filter, t.late, t.delayed = t.filter, nil, false
}
