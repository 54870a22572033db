package host

import (
	"context"
	"errors"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host/handlers"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

var (
	// ErrRealClock is the error of Advance on a clock that only time itself moves.
	ErrRealClock = errors.New("cannot advance: the broker follows a real clock")
	// ErrReset is the error of an Advance that a reset has overtaken.
	ErrReset = errors.New("the advance has stopped: the broker was reset meanwhile")
	// ErrLate begins the error of an Advance during which a consumer has acted after the clock had moved on without it.
	ErrLate = errors.New(explain.CodeLate)
	// ErrNoDeadline is the error of AdvanceToNext when there is none.
	ErrNoDeadline = errors.New("nothing is due: no message or queue is waiting for the clock")
)

// Advance moves the clock on by d. With clients attached it stops at each deadline until they
// are quiet, since what they do may set the next one. Once ctx ends, or the broker is reset,
// it goes past no further deadline.
func (h *Host) Advance(ctx context.Context, d time.Duration) error { return h.AdvanceFor(ctx, "", d) }

// AdvanceFor is Advance for a test that has reserved virtual hosts under that name.
func (h *Host) AdvanceFor(ctx context.Context, test string, d time.Duration) error {
	if h.Real() {
		return ErrRealClock
	}
	resets := h.resets.Load()
	h.advancing.Lock()
	defer h.advancing.Unlock()

	target, err := h.LockDrained().Target(d)
	h.Unlock()
	if err != nil {
		return err
	}
	if len(h.attached()) == 0 {
		return h.moveTo(target, h.stopperSince(ctx, resets)) // one of its own, which is not allocated
	}
	w := h.beginWait(test, h.stopperSince(ctx, resets))
	defer w.end()
	return w.advanceTo(target)
}

// AdvanceToNext waits until the clients are quiet, and then is Advance to the next deadline.
func (h *Host) AdvanceToNext(ctx context.Context) error {
	if h.Real() {
		return ErrRealClock
	}
	stopped := h.stopper(ctx)
	h.advancing.Lock()
	defer h.advancing.Unlock()

	w := h.beginWait("", stopped)
	defer w.end()
	var target engine.Time
	_, err := w.until(nil, func(e *engine.Engine) (bool, error) {
		target = w.nextDeadline(e).At
		return w.endRound(nextBy(target, engine.Horizon)), nil
	})
	switch {
	case err != nil:
		return err
	case target == clock.Never:
		return ErrNoDeadline
	}
	return w.advanceTo(target)
}

// nextBy says what follows a wait, when the clock is to stop at target.
func nextBy(deadline, target engine.Time) handlers.Next {
	if deadline > target {
		return handlers.Result
	}
	return handlers.Deadline
}

func (w *waiter) advanceTo(target engine.Time) error {
	for {
		var now, next engine.Time
		_, err := w.until(nil, func(e *engine.Engine) (bool, error) {
			now, next = e.Now(), min(e.Next(), target)
			if w.handlers.Idle() { // which spares most deadlines a look at every queue
				return true, nil
			}
			return w.endRound(nextBy(e.NextDeadline().At, target)), nil
		})
		if err != nil || now >= target {
			return err
		}
		if err := w.moveTo(next); err != nil {
			return err
		}
	}
}

func (w *waiter) moveTo(t engine.Time) error {
	h := w.host
	err := w.checkOthers(h.Lock())
	if err == nil && h.mock == nil {
		defer h.Unlock() // only now, so that no other test can publish between the check and the move
		return h.advanceTo(t, w.stopped)
	}
	h.Unlock()
	if err != nil {
		return err
	}
	return h.moveTo(t, w.stopped)
}

// MoveTo moves the clock on to t and waits for no client. It moves a real clock too, which then stays ahead.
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
	} else if h.follower != nil {
		h.follower.SkipTo(t)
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
