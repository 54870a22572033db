// Package engine is the broker's state machine: operations and the time go in,
// results and events come out.
//
// It starts no goroutine, does no I/O and never reads the wall clock. It is not
// safe for concurrent use; package host guards it. Tables and bodies given to it
// must be canonical and become its own, and what it returns must not be changed.
package engine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/deque"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

// Time is the time since the broker began.
type Time = queue.Time

// Horizon is as far as the clock goes: 250 years, short of where a Duration overflows.
const Horizon = 250 * 365 * 24 * time.Hour

// Options set up an engine.
type Options struct {
	// Start is the date at time 0.
	Start time.Time
	// Profile is RabbitMQ 4.2 if it is the zero value.
	Profile profile.Profile
	// TraceLimit is how many events the trace keeps.
	TraceLimit int
	// MemoryLimit is the size of the messages held at which publishers are blocked. 0 is DefaultMemoryLimit.
	MemoryLimit int
	// Plugins are on from the start.
	Plugins []exchange.Plugin
	// Seed decides the picks of the random exchange types.
	Seed uint64
	// Observer may be nil.
	Observer Observer
	// Transit may be nil, and every settlement then reaches its queue at once.
	Transit Transit
	// Access has the first user and vhost, and says whether access is checked.
	Access access.Setup
}

// An Engine is one broker.
type Engine struct {
	options Options
	clock   clock.Fake[task]
	vhosts  map[string]*VHost
	conns   map[uint64]*Conn
	// serial numbers everything that is made, which gives a fixed order to visit things in.
	serial    uint64
	published uint64
	delays    uint64

	fx      queue.Effects
	router  router
	prober  *router // for observers, who come in the middle of a routing
	dying   deque.Deque[death]
	runaway runaway
	// parked are the forwarders whose retries cannot succeed until something changes.
	parked  []*forwarder
	entries uint64 // counts copies that entered a queue

	// waiting has the delayed messages, by their exchange's name.
	waiting map[Place]*waitingRoom
	// addresses has the checksum of each direct reply-to address that has been given out.
	addresses map[uint32]bool

	node          node
	faults        faults
	sparing       sparing
	remembersAcks bool
	memory        memory
	trace         trace
	report        Report
	shown         observation
	// verbose says to hand back every request and event.
	verbose bool
}

// New returns a broker with the virtual host "/".
func New(o Options) *Engine {
	if o.Profile.Types == nil {
		o.Profile = profile.RabbitMQ42
	}
	o.MemoryLimit = cmp.Or(o.MemoryLimit, DefaultMemoryLimit)
	if o.Observer == nil {
		o.Observer = noObserver{}
	}
	e := &Engine{options: o}
	e.EnablePlugins(o.Plugins...)
	e.init()
	return e
}

func (e *Engine) init() {
	e.trace.limit = e.options.TraceLimit
	e.vhosts = map[string]*VHost{}
	e.seed()
}

func (e *Engine) reset() {
	e.closeConnections(e.Connections(), queue.Errorf(queue.ConnectionForced, "the broker was reset"))
	*e = Engine{options: e.options, report: e.report, verbose: e.verbose}
	e.init()
}

// Options returns what the engine was made with.
func (e *Engine) Options() Options { return e.options }

// Types returns the broker's queue types.
func (e *Engine) Types() queue.Types { return e.options.Profile.Types }

// Profile returns the broker's profile, which must not be changed.
func (e *Engine) Profile() *profile.Profile { return &e.options.Profile }

// Now returns the time.
func (e *Engine) Now() Time { return e.clock.Now() }

// Date returns the date at time t.
func (e *Engine) Date(t Time) time.Time { return e.options.Start.Add(t) }

// Next returns when something may next be due, or clock.Never.
func (e *Engine) Next() Time { return e.clock.Next() }

// Target returns the time d from now, if the clock can go there.
func (e *Engine) Target(d time.Duration) (Time, error) {
	switch {
	case d < 0:
		return 0, fmt.Errorf("cannot advance by %v: the clock does not go back", d)
	case d > Horizon-e.Now():
		return 0, fmt.Errorf("cannot advance by %v: the clock stops at 250 years", d)
	}
	return e.Now() + d, nil
}

// Step moves the clock to the next deadline up to t and acts on it. With none
// left it moves to t, and reports false with the error of a runaway on the way.
func (e *Engine) Step(t Time) (more bool, err error) {
	a, fired := e.clock.Step(min(t, Horizon))
	if !fired {
		return false, e.runaway.take()
	}
	if a.fire(e) {
		e.followUp(a)
	}
	return true, nil
}

// finish ends every operation.
func (e *Engine) finish() error {
	e.followUp(nil)
	if e.Next() > e.Now() && e.runaway.err == nil {
		return nil
	}
	for {
		if more, err := e.Step(e.Now()); !more {
			return err
		}
	}
}

// followUp works through what a task, or if that is nil an operation, has set off.
func (e *Engine) followUp(fired task) {
	e.routeDeadLetters()
	if len(e.parked) > 0 {
		e.unpark(fired)
	}
	if e.memory.alarm || e.memory.bytes >= e.options.MemoryLimit {
		e.watchMemory()
	}
}

// A task is something that happens at a deadline.
type task interface {
	// fire reports false if it changed nothing.
	fire(e *Engine) bool
}

// Deadlines at one instant go in this order, and within one by declaration.
const (
	rankWake uint64 = iota << 60
	rankRetry
	rankTimeout
	rankExpires
	rankDelay
)

func (e *Engine) nextSerial() uint64 {
	e.serial++
	return e.serial
}

// generateName returns a name in RabbitMQ's form, the same in every run.
func (e *Engine) generateName(prefix string) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	var name [22]byte
	state := e.nextSerial()
	for i := range name {
		state = state*0xd1342543de82ef95 + 1
		name[i] = alphabet[state>>58]
	}
	return prefix + string(name[:])
}
