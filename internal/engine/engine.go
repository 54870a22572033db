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
	"maps"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/classic"
	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/deque"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/quorum"
	"github.com/rabbitsim/rabbitsim/stream"
)

// Time is the time since the broker began.
type Time = queue.Time

// Horizon is as far as the clock goes: 250 years, short of where a Duration overflows.
const Horizon = 250 * 365 * 24 * time.Hour

// Types are the queue types that the engine has.
var Types = queue.Types{queue.Unseal(classic.Type), queue.Unseal(quorum.Type), queue.Unseal(stream.Type)}

// Options set up an engine.
type Options struct {
	// Start is the date at time 0.
	Start time.Time
	Rules queue.Rules
	// TraceLimit is how many events the trace keeps.
	TraceLimit int
}

// An Engine is one broker.
type Engine struct {
	options Options
	clock   clock.Fake[alarm]
	vhosts  map[string]*VHost
	conns   map[uint64]*Conn
	// channels has the open ones by ID, which is how a queue names them.
	channels map[uint64]*Channel
	// serial numbers everything that is made, which gives a fixed order to visit things in.
	serial    uint64
	published uint64

	fx      queue.Effects
	router  router
	dying   deque.Deque[death]
	runaway runaway
	// parked are the forwarders whose retries cannot succeed until something changes.
	parked  []*forwarder
	entries uint64 // counts copies that entered a queue

	faults   faults
	trace    trace
	warnings warnings
	hooks    hooks
}

// New returns a broker with the virtual host "/".
func New(o Options) *Engine {
	e := &Engine{options: o}
	e.init()
	return e
}

func (e *Engine) init() {
	e.trace.limit = e.options.TraceLimit
	e.vhosts = map[string]*VHost{}
	e.addVHost("/")
}

// Reset closes every connection and makes the broker as new, at time 0.
func (e *Engine) Reset() {
	e.closeConnections(nil, queue.Errorf(queue.ConnectionForced, "the broker was reset"))
	*e = Engine{options: e.options, hooks: e.hooks}
	e.init()
}

// Options returns what the engine was made with.
func (e *Engine) Options() Options { return e.options }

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

// AdvanceTo visits each deadline up to t, in order and at its own time.
func (e *Engine) AdvanceTo(t Time) error {
	t = min(t, Horizon)
	for {
		a, fired := e.clock.Step(t)
		if !fired {
			return e.runaway.take()
		}
		if a.ring(e) {
			e.settleAfter(a)
		}
	}
}

// finish ends every operation.
func (e *Engine) finish() error {
	e.settle()
	return e.AdvanceTo(e.Now())
}

// settle works through what an operation has set off.
func (e *Engine) settle() { e.settleAfter(nil) }

func (e *Engine) settleAfter(rung alarm) {
	e.routeDeadLetters()
	if len(e.parked) > 0 {
		e.unpark(rung)
	}
	if len(e.hooks.watchers) > 0 {
		e.hooks.flush()
	}
}

// An alarm is something that happens at a deadline.
type alarm interface {
	// ring reports false if it changed nothing.
	ring(e *Engine) bool
}

// Deadlines at one instant go in this order, and within one by declaration.
const (
	rankWake uint64 = iota << 60
	rankRetry
	rankTimeout
	rankExpires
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

// A made thing knows its place in the order of creation.
type made struct{ serial uint64 }

func (m made) order() uint64 { return m.serial }

type ordered interface {
	comparable
	order() uint64
}

func byOrder[T ordered](a, b T) int { return cmp.Compare(a.order(), b.order()) }

// oldestFirst returns a map's values in the order of their creation.
func oldestFirst[K comparable, V ordered](m map[K]V) []V {
	return slices.SortedFunc(maps.Values(m), byOrder)
}

// A set is visited in the order of its members' creation. The zero value is empty.
type set[T ordered] map[T]struct{}

func (s *set[T]) add(member T) {
	if *s == nil {
		*s = set[T]{}
	}
	(*s)[member] = struct{}{}
}

func (s set[T]) list() []T { return slices.SortedFunc(maps.Keys(s), byOrder) }

// byName returns a map's values in the order of their keys.
func byName[V any](m map[string]V) []V {
	values := make([]V, 0, len(m))
	for _, name := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[name])
	}
	return values
}
