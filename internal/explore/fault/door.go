package fault

import (
	"errors"
	"net"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A Door is the address of one life of an application, or the broker's own. It is guarded by the host's lock.
type Door struct {
	// WithHeartbeats has the broker propose them in memory too. It must be set before a client connects.
	WithHeartbeats bool

	in    *Injector
	app   string
	life  Life
	gates []*gate
	// fenced says that nothing from behind the door reaches the world any more.
	fenced                        bool
	started, received, progressed bool
}

// A Life is one run of an application. Its methods are called under the lock, and must not block.
type Life interface {
	// Crash ends it at once. Its door is fenced by then.
	Crash()
	// ShutDown asks it to end.
	ShutDown()
}

// Door returns a new one for a life of an application. From then on, faults spare the clients of Own.
func (in *Injector) Door(app string, life Life) *Door {
	e := in.host.Lock()
	defer in.host.Unlock()
	in.hasApps = true
	e.SpareConnections()
	return &Door{in: in, app: app, life: life}
}

func (d *Door) spared() bool { return d.app == "" && d.in.hasApps }

// App implements point.Door.
func (d *Door) App() string { return d.app }

// Heartbeats implements point.Door.
func (d *Door) Heartbeats() bool { return d.WithHeartbeats }

// Admits implements point.Door.
func (d *Door) Admits() bool {
	in := d.in
	if d.fenced || in.refusals == 0 || d.spared() {
		return !d.fenced
	}
	if in.firstRefusal.IsZero() {
		in.firstRefusal = time.Now()
	} else if most := in.refuser.RefusesFor; most > 0 && time.Since(in.firstRefusal) > most {
		in.refusals = 0
		return true
	}
	in.refusals--
	in.last = time.Now()
	in.pass(d, nil, &point.Point{Name: point.RefusedDial, FromClient: true})
	return false
}

// Open implements point.Door.
func (d *Door) Open(s point.Session) point.Gate {
	g := &gate{in: d.in, door: d, session: s, origin: d.in.dialling}
	if d.app != "" {
		d.gates = append(d.gates, g)
	}
	return g
}

func (d *Door) follow(p *point.Point) {
	switch p.Name {
	case point.Connected, point.Effect:
		d.started = true
	case point.Delivery:
		d.received = true
	case point.Ack, point.Nack, point.Reject:
		d.progressed = true
	}
}

// Started reports whether the application has connected, or made an effect.
func (d *Door) Started() bool { return d.started }

// Received reports whether it has been sent a message.
func (d *Door) Received() bool { return d.received }

// Progressed reports whether it has settled one.
func (d *Door) Progressed() bool { return d.progressed }

// busyDials is how many dials may be refused at one instant of a bubble.
const busyDials = 1000

// Dial calls dial, which connects in memory, when it is the caller's turn. It takes the lock itself.
func (d *Door) Dial(dial func(point.Door) (net.Conn, error)) (net.Conn, error) {
	in := d.in
	in.awaitTurn(&in.dials, d.app, "")
	c, err := dial(d)
	if err != nil && in.inBubble {
		in.host.Lock()
		busy := d.fenced || in.turnedAway.exceeds(busyDials)
		in.host.Unlock()
		if busy {
			time.Sleep(throttle)
		}
	}
	return c, err
}

// Close is the end of the application's process: the broker takes in what it has written, and then nothing more. It takes the lock itself.
func (d *Door) Close() {
	d.in.host.LockDrained()
	defer d.in.host.Unlock()
	d.fence()
	d.hangUp()
}

func (d *Door) fence() {
	d.fenced = true
	for _, g := range d.gates {
		g.mute = true
	}
}

// hangUp leaves alone a connection whose end the broker is not to hear of.
func (d *Door) hangUp() {
	for _, g := range slices.Clone(d.gates) {
		if g.deaf {
			g.session.Sever()
		} else {
			g.drop()
		}
	}
}

// The errors of an effect.
var (
	ErrCrashed = errors.New("rabbitsim: the application has crashed or ended")
	ErrFailed  = errors.New("rabbitsim: the effect failed by an injected fault")
)

// Effect offers the points before and after do, which may be nil. If do returns an error, the effect has not taken place. It takes the lock itself.
func (d *Door) Effect(name, key string, do func() error) error {
	in := d.in
	in.drain() // what the application wrote before the effect comes before it
	in.awaitTurn(&in.effects, d.app, name+" "+key)
	p := &point.Point{Name: point.Effect, Subject: name, Key: key, FromClient: true}
	after, err := d.beginEffect(p)
	if err != nil {
		return err
	}
	defer in.host.AtWork()()
	defer func() {
		in.host.Lock()
		defer in.host.Unlock()
		in.working--
	}()
	if do != nil {
		err = do()
	}
	return d.endEffect(p, after, err)
}

func (d *Door) beginEffect(p *point.Point) (after []*strike, err error) {
	d.in.host.Lock()
	defer d.in.host.Unlock()
	if d.fenced {
		return nil, ErrCrashed
	}
	var before []*strike
	for _, s := range d.in.pass(d, nil, p) {
		if s.After {
			after = append(after, s)
		} else {
			before = append(before, s)
		}
	}
	err = d.strikeEffect(before)
	if err == nil {
		d.in.working++
	}
	return after, err
}

func (d *Door) endEffect(p *point.Point, after []*strike, err error) error {
	d.in.host.Lock()
	defer d.in.host.Unlock()
	if err == nil {
		d.in.host.Note(p, point.Pass)
	}
	if injected := d.strikeEffect(after); err == nil {
		return injected
	}
	return err
}

func (d *Door) strikeEffect(strikes []*strike) (err error) {
	for _, s := range strikes {
		s.begin()
		if s.Kind == Fail {
			err = ErrFailed
		}
	}
	if d.fenced {
		return ErrCrashed
	}
	return err
}
