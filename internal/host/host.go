// Package host guards an engine with the broker's one mutex, ties it to a clock,
// and passes on what it reports. Every adapter reaches a sim.Broker's engine through it.
package host

import (
	"sync"
	"sync/atomic"
	"time"

	benbjohnson "github.com/benbjohnson/clock"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host/handlers"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
)

// A Host is an engine that is safe for concurrent use.
type Host struct {
	mu       sync.Mutex
	engine   *engine.Engine
	follower *follower // nil on the broker's own clock
	mock     *benbjohnson.Mock
	// skips says that Advance may move a real clock, by putting the broker's time ahead of it.
	skips bool
	// asleep stops wake-ups: after Stop, and while Advance moves a Mock in one go.
	asleep int

	warnings  explain.Warnings
	observers []*Observer
	ledgers   []*ledger.Ledger
	onLimit   []*func(explain.Warning)
	deferred  []func()

	// handlers follows the clients of servers, if tracking is set: there is a settle time, and the clock is not real.
	handlers *handlers.Tracker
	tracking bool
	settle   time.Duration
	reserved map[string]string // the names of tests, by virtual host

	adapters  atomic.Pointer[[]*adapter]
	advancing sync.Mutex
	resets    atomic.Uint64
}

// New returns a host that follows c, or has its own clock if c is nil.
func New(o engine.Options, c benbjohnson.Clock) *Host {
	h := &Host{}
	start := clock.Epoch()
	if c != nil {
		h.follower = follow(c, h.wake)
		h.mock, _ = c.(*benbjohnson.Mock)
		start = h.follower.Start()
	}
	if o.Start.IsZero() {
		o.Start = start
	}
	if InBubble() {
		o.Transit = (&loops{host: h, since: map[queued]engine.Time{}}).transit
	}
	o.Observer = &h.warnings
	h.engine = engine.New(o)
	h.trackAfresh()
	return h
}

// InBubble reports whether the caller is in a testing/synctest bubble, where alone the time has no monotonic reading.
func InBubble() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal would ignore that reading
}

// Lock returns the engine, caught up with the clock. It is the caller's until Unlock.
func (h *Host) Lock() *engine.Engine {
	h.mu.Lock()
	if h.follower != nil {
		h.catchUp()
	}
	return h.engine
}

// Frozen calls f under the lock, and neither reads the clock nor waits for
// clients. It is how to inspect a bubble's broker from outside that bubble.
func (h *Host) Frozen(f func(*engine.Engine)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f(h.engine)
}

// LockDrained is Lock for the test's side: it first takes in what clients have written.
func (h *Host) LockDrained() *engine.Engine {
	for _, a := range h.attached() {
		a.drain()
	}
	return h.Lock()
}

// Unlock gives the engine back.
func (h *Host) Unlock() {
	for {
		if len(h.deferred) > 0 {
			h.runDeferred()
		}
		h.Dispatch()
		if h.follower == nil || h.asleep > 0 || h.follower.WakeAt(h.next()) {
			break
		}
		h.catchUp()
	}
	h.mu.Unlock()
}

func (h *Host) runDeferred() {
	for i := 0; i < len(h.deferred); i++ { // one may defer another
		h.deferred[i]()
	}
	clear(h.deferred)
	h.deferred = h.deferred[:0]
}

// Defer has f called before the lock is given back. It is for an Outbox or a
// Peer, which must not call the engine itself.
func (h *Host) Defer(f func()) { h.deferred = append(h.deferred, f) }

func (h *Host) next() engine.Time {
	if next := h.engine.Next(); next <= engine.Horizon {
		return next
	}
	return clock.Never
}

func (h *Host) catchUp() {
	now := h.follower.Now()
	if h.mock != nil && now < h.engine.Now() {
		h.Warn(explain.ClockSetBack)
	}
	_ = h.advanceTo(now, never) // a runaway has no one to be reported to, and shows as a warning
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
func (h *Host) Real() bool { return h.follower != nil && h.mock == nil && !h.skips }

// LetSkip lets a host on a real clock be advanced too. It must come before a server is attached.
func (h *Host) LetSkip() { h.skips = true }

// Resets counts the times that the broker has been put back as it started.
func (h *Host) Resets() uint64 { return h.resets.Load() }
