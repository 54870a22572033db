package fault

import (
	"cmp"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// An Injector has the faults of one server. It is safe for concurrent use.
type Injector struct {
	// Own is the door of the clients that belong to no application.
	Own *Door
	// EveryPoint has watchers see all of set-up and closing. It must be set before any client connects.
	EveryPoint bool

	host     *host.Host
	engine   *engine.Engine
	inBubble bool
	// drain hands the sessions all that clients have written to their sockets.
	drain func()

	// The rest is guarded by the host's lock.
	armed    []*Armed
	watchers []*func(*point.Point)
	counter  point.Counter
	hasApps  bool
	// working counts the effects that are taking place.
	working int

	// refusals is how many more dials refuser turns away.
	refusals     int
	refuser      *Armed
	firstRefusal time.Time
	down         map[engine.Place]bool
	timers       []*timer
	// last is when a fault last struck or ended, in real time or a bubble's.
	last    time.Time
	hurried bool
	// turnedAway and refused count the dials, and the requests to queues that are down, at one instant.
	turnedAway, refused burst

	lockStep
}

// New returns the injector of a host. drain, which it calls without the lock, takes in what clients have written.
func New(h *host.Host, drain func()) *Injector {
	in := &Injector{host: h, drain: drain, inBubble: host.InBubble(), down: map[engine.Place]bool{}}
	h.Frozen(func(e *engine.Engine) { in.engine = e })
	in.Own = &Door{in: in}
	return in
}

// An Armed is a fault that waits for its point.
type Armed struct {
	Fault
	// Struck is the point at which it first struck, or nil, and What says in plain words what it did. They need the lock.
	Struck *point.Point
	What   string

	kind    *kind
	matched int
	// unhurried says that it has a bubble's time, and no length of the user's.
	unhurried bool
}

// Arm adds a fault that has been checked. It strikes at nothing that a client has already written.
func (in *Injector) Arm(f Fault) *Armed {
	a := &Armed{Fault: f, kind: f.Kind.kind(), unhurried: in.inBubble && f.For == 0}
	if a.unhurried {
		a.For = SimulatedFor
	}
	if a.unhurried && f.Kind == Cancel && f.Point != nil {
		a.For = outageFor
	}
	if f.Kind == Restart || f.Kind == Kill {
		a.Times = cmp.Or(f.Times, Several)
	}
	a.Nth, a.Times, a.For = max(a.Nth, 1), max(a.Times, 1), cmp.Or(a.For, RealFor)
	a.After = f.Kind == Cancel || f.After && f.Kind != Delay // a consumer must be known to its client first
	e := in.host.LockDrained()
	defer in.host.Unlock()
	if f.Kind == Kill {
		e.RememberAcks()
	}
	in.armed = append(in.armed, a)
	return a
}

// Look returns the fault as it is once all that clients have written is taken in.
func (in *Injector) Look(a *Armed) Armed {
	in.host.LockDrained()
	defer in.host.Unlock()
	return *a
}

// Disarm takes away the faults that have not struck.
func (in *Injector) Disarm() {
	in.host.Lock()
	defer in.host.Unlock()
	in.armed = nil
}

// Withdraw takes away those faults, and ends what they have begun.
func (in *Injector) Withdraw(faults []*Armed) {
	in.host.Lock()
	defer in.host.Unlock()
	withdrawn := map[*Armed]bool{}
	for _, a := range faults {
		withdrawn[a] = true
	}
	in.armed = slices.DeleteFunc(in.armed, func(a *Armed) bool { return withdrawn[a] })
	if withdrawn[in.refuser] {
		in.refusals = 0
	}
	in.end(func(t *timer) bool { return withdrawn[t.fault] })
}

// Clear takes away every fault, and ends those that have struck.
func (in *Injector) Clear() {
	in.host.Lock()
	defer in.host.Unlock()
	in.armed, in.refusals = nil, 0
	in.end(everyTimer)
}

// Watch has f called, under the lock, with each point that is not thrown away, until stop is called. Both need the lock.
func (in *Injector) Watch(f func(*point.Point)) (stop func()) {
	in.watchers = append(in.watchers, &f)
	return func() {
		in.watchers = slices.DeleteFunc(in.watchers, func(other *func(*point.Point)) bool { return other == &f })
	}
}

// SetPatterns says which names change from run to run. It must come before any client connects.
func (in *Injector) SetPatterns(p *point.Patterns) { in.counter.Patterns = p }

func (in *Injector) wantsPoints() bool {
	return len(in.armed)+len(in.watchers)+len(in.timers) > 0 || in.hasApps
}

func (in *Injector) count(d *Door, p *point.Point) {
	p.At, p.App = in.engine.Now(), d.app
	in.counter.Count(p)
}

// pass shows a point to the watchers and the faults, and returns those that strike there. The gate is nil for an effect.
func (in *Injector) pass(d *Door, g *gate, p *point.Point) (strikes []*strike) {
	in.count(d, p)
	d.follow(p)
	for _, f := range in.watchers {
		(*f)(p)
	}
	if d.spared() {
		return nil
	}
	in.armed = slices.DeleteFunc(in.armed, func(a *Armed) (spent bool) {
		if !a.matches(p) {
			return false
		}
		a.matched++
		if a.matched < a.Nth {
			return false
		}
		if a.Struck == nil {
			a.Struck, a.What = p, a.kind.says(&a.Fault, p, " just "+a.side()+" "+explain.Point(p))
		}
		in.last = time.Now()
		strikes = append(strikes, &strike{Armed: a, in: in, door: d, gate: g, at: p})
		return !a.kind.repeats || a.matched == a.Nth+a.Times-1
	})
	return strikes
}

func (a *Armed) matches(p *point.Point) bool {
	if own := a.Point; own != nil && (own.Place() != p.Place() || a.Struck == nil && own.Nth != p.Nth || a.Kind == Nack && !p.Confirmed) {
		return false
	}
	return a.fits(p) && a.kind.canStrike(p)
}

func (in *Injector) admin(only *engine.VHost, o op.Op) {
	_, _ = in.host.Admin(only, o) // a runaway has no one to be reported to, and shows as a warning
}
