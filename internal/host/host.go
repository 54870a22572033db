// Package host guards an engine with the broker's one mutex and ties it to a
// clock. It is the door by which this module's shells reach a sim.Broker's engine.
package host

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	benbjohnson "github.com/benbjohnson/clock"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// A Broker is a *sim.Broker, which this package cannot import.
type Broker interface{ Advance(time.Duration) error }

// Of returns a broker's host, and the name of the vhost that the broker acts on. Package sim sets it.
var Of func(Broker) (h *Host, vhost string)

// ErrRealClock is the error of Advance on a clock that only time itself moves.
var ErrRealClock = errors.New("cannot advance: the broker follows a real clock")

// A Shell connects clients that run beside the test. Its methods are called without the lock.
type Shell interface {
	// Drain hands the engine all that clients have already written.
	Drain()
	// Settle gives consumers a bounded moment to answer what they have just been sent.
	Settle()
}

// A Host is an engine that is safe for concurrent use.
type Host struct {
	mu       sync.Mutex
	engine   *engine.Engine
	follower *clock.Follower // nil on the broker's own clock
	mock     *benbjohnson.Mock
	// asleep stops wake-ups: after Stop, and while Advance moves a Mock in one go.
	asleep int

	shells    atomic.Pointer[[]Shell]
	advancing sync.Mutex
}

// New returns a host that follows c, or has its own clock if c is nil.
func New(o engine.Options, c benbjohnson.Clock) *Host {
	h := &Host{}
	o.Start = clock.Epoch()
	if c != nil {
		h.follower = clock.Follow(c, h.wake)
		h.mock, _ = c.(*benbjohnson.Mock)
		o.Start = h.follower.Start()
	}
	h.engine = engine.New(o)
	return h
}

// Lock returns the engine, caught up with the clock. It is the caller's until Unlock.
func (h *Host) Lock() *engine.Engine {
	h.mu.Lock()
	if h.follower != nil {
		h.catchUp()
	}
	return h.engine
}

// Look is Lock for the test's side: it first takes in what clients have written.
func (h *Host) Look() *engine.Engine {
	if shells := h.shells.Load(); shells != nil {
		for _, s := range *shells {
			s.Drain()
		}
	}
	return h.Lock()
}

// Unlock gives the engine back.
func (h *Host) Unlock() {
	for h.follower != nil && h.asleep == 0 && !h.follower.WakeAt(h.next()) {
		h.catchUp()
	}
	h.mu.Unlock()
}

func (h *Host) next() engine.Time {
	if next := h.engine.Next(); next <= engine.Horizon {
		return next
	}
	return clock.Never
}

func (h *Host) catchUp() {
	_ = h.engine.AdvanceTo(h.follower.Now()) // a runaway has no one to be reported to, and shows as a warning
}

func (h *Host) wake() {
	h.Lock()
	h.Unlock()
}

// Stop cancels the wake-up timer for good. Operations still catch up with the clock.
func (h *Host) Stop() {
	h.Lock()
	defer h.Unlock()
	h.sleep()
}

func (h *Host) sleep() {
	if h.asleep++; h.follower != nil {
		h.follower.WakeAt(clock.Never)
	}
}

// Real reports whether the host follows a clock that it cannot move.
func (h *Host) Real() bool { return h.follower != nil && h.mock == nil }

// Attach adds a shell until detach is called.
func (h *Host) Attach(s Shell) (detach func()) {
	h.editShells(func(shells []Shell) []Shell { return append(shells, s) })
	return func() {
		h.editShells(func(shells []Shell) []Shell {
			return slices.DeleteFunc(shells, func(other Shell) bool { return other == s })
		})
	}
}

func (h *Host) editShells(edit func([]Shell) []Shell) {
	h.mu.Lock()
	defer h.mu.Unlock()
	shells := edit(slices.Clone(h.attached()))
	h.shells.Store(&shells)
}

func (h *Host) attached() []Shell {
	if shells := h.shells.Load(); shells != nil {
		return *shells
	}
	return nil
}

// Advance moves the clock on by d. With a shell attached it stops at each
// deadline to let consumers settle, since what they do may set the next one.
func (h *Host) Advance(d time.Duration) error {
	if h.Real() {
		return ErrRealClock
	}
	h.advancing.Lock()
	defer h.advancing.Unlock()

	target, err := h.Look().Target(d)
	h.Unlock()
	if err != nil {
		return err
	}
	if len(h.attached()) == 0 {
		return h.moveTo(target)
	}
	for {
		for _, s := range h.attached() {
			s.Settle()
		}
		e := h.Look()
		now, next := e.Now(), e.Next()
		h.Unlock()
		if now >= target || err != nil {
			return err
		}
		err = h.moveTo(min(next, target))
	}
}

func (h *Host) moveTo(t engine.Time) error {
	if h.mock != nil {
		// Each timer costs a Mock a millisecond, and catching up afterwards gives the same result.
		h.Lock()
		h.sleep()
		by := t - h.follower.Now()
		h.Unlock()
		h.mock.Add(max(by, 0)) // without the lock: the application's timers may call the broker
	}
	h.mu.Lock()
	defer h.Unlock()
	if h.mock != nil {
		h.asleep--
	}
	return h.engine.AdvanceTo(t)
}
