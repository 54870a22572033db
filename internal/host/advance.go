package host

import (
	"context"
	"errors"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
)

var (
	// ErrRealClock is the error of Advance on a clock that only time itself moves.
	ErrRealClock = errors.New("cannot advance: the broker follows a real clock")
	// ErrReset is the error of an Advance that a reset has overtaken.
	ErrReset = errors.New("the advance has stopped: the broker was reset meanwhile")
)

// Advance moves the clock on by d. With an adapter attached it stops at each
// deadline to let consumers answer, since what they do may set the next one.
// Once ctx ends, or the broker is reset, it goes past no further deadline.
func (h *Host) Advance(ctx context.Context, d time.Duration) error {
	if h.Real() {
		return ErrRealClock
	}
	resets := h.resets.Load()
	stopped := func() error {
		if h.resets.Load() != resets {
			return ErrReset
		}
		return context.Cause(ctx)
	}
	h.advancing.Lock()
	defer h.advancing.Unlock()

	target, err := h.LockDrained().Target(d)
	h.Unlock()
	if err != nil {
		return err
	}
	if len(h.attached()) == 0 {
		return h.moveTo(target, stopped)
	}
	for {
		for _, s := range h.attached() {
			s.AwaitConsumers()
		}
		e := h.LockDrained()
		now, next := e.Now(), e.Next()
		h.Unlock()
		if now >= target || err != nil {
			return err
		}
		err = h.moveTo(min(next, target), stopped)
	}
}

// MoveTo moves a clock that is not real to t, and waits for nobody.
func (h *Host) MoveTo(t engine.Time) error {
	h.advancing.Lock()
	defer h.advancing.Unlock()
	return h.moveTo(t, never)
}

func never() error { return nil }

func (h *Host) moveTo(t engine.Time, stopped func() error) error {
	if h.mock != nil {
		if err := stopped(); err != nil {
			return err
		}
		// Each timer costs a Mock a millisecond, and catching up afterwards gives the same result.
		h.Lock()
		h.sleep()
		by := t - h.follower.Now()
		h.Unlock()
		h.mock.Add(max(by, 0)) // without the lock: the application's timers may call the broker
		stopped = never
	}
	h.mu.Lock()
	defer h.Unlock()
	if h.mock != nil {
		h.asleep--
	}
	return h.advanceTo(t, stopped)
}

// advanceTo asks stopped before each deadline.
func (h *Host) advanceTo(t engine.Time, stopped func() error) error {
	for {
		if h.engine.Next() > h.engine.Now() {
			if err := stopped(); err != nil {
				_, _ = h.engine.Step(h.engine.Now()) // ends the operation, or the next would inherit its runaway
				return err
			}
		}
		more, err := h.engine.Step(t)
		if !more {
			return err
		}
		h.dispatch()
	}
}
