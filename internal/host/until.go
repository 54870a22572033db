package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host/handlers"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// The limits of one AdvanceUntil.
const (
	maxRounds = 10_000
	// MaxSimulated is how far it moves the clock.
	MaxSimulated = 10 * 365 * 24 * time.Hour
	// maxTimeouts is how many of its time-outs may pass, with the broker busy, before the clock moves.
	maxTimeouts = 10
)

// A Goal is what [Host.AdvanceUntil] waits for.
type Goal struct {
	// Done is called without the lock, often. If it is nil, the goal is that the applications are idle: clients
	// are quiet, no delivery is unsettled, and no deadline is pending but an x-expires or a stream's retention.
	Done func() bool
	// Timeout is how long clients may be silent while only they can bring the goal nearer.
	Timeout time.Duration
	// Test is the name under which the caller has reserved its virtual hosts, if it has.
	Test string
}

// AdvanceUntil waits until the goal is reached or the clients are quiet, moves the clock to the next deadline,
// and so on. It does not move the clock while a delivery is unsettled, so never on to a consumer timeout.
func (h *Host) AdvanceUntil(ctx context.Context, g Goal) error {
	w := h.beginWait(g.Test, h.stopper(ctx))
	defer w.end()
	w.maxBusy = max(w.maxBusy, maxTimeouts*min(g.Timeout, engine.Horizon/maxTimeouts))
	began := h.Lock().Now()
	h.Unlock()
	for rounds := 1; ; rounds++ {
		next, err := w.awaitDeadline(g)
		if err != nil || next == clock.Never {
			return err
		}
		h.advancing.Lock()
		err = w.moveTo(next)
		h.advancing.Unlock()
		if err == nil {
			err = CheckLimits(rounds, next-began)
		}
		if err != nil {
			return err
		}
	}
}

// CheckLimits returns an error if an AdvanceUntil has passed too many deadlines, or too much time.
func CheckLimits(rounds int, simulated time.Duration) error {
	switch {
	case rounds > maxRounds:
		return fmt.Errorf("it has passed the limit of %d deadlines, so something goes round without end", maxRounds)
	case simulated > MaxSimulated:
		return errors.New("it has passed the limit of ten simulated years")
	}
	return nil
}

// awaitDeadline returns the deadline that the clock may move to, or clock.Never once the goal is reached.
func (w *waiter) awaitDeadline(g Goal) (at engine.Time, err error) {
	isDone, err := w.until(g.Done, func(e *engine.Engine) (bool, error) {
		next, unsettled := w.nextDeadline(e), e.Unsettled()
		isExpiry := next.Kind >= engine.RetentionDue
		at = next.At
		switch {
		case unsettled == nil && g.Done == nil && (at == clock.Never || isExpiry):
			at = clock.Never
			return w.endRound(handlers.Expiry), nil
		case unsettled != nil || at == clock.Never || w.host.Real():
			if w.handlers.Silence() > g.Timeout {
				return false, Stalled(unsettled, next, g.Timeout)
			}
			return false, nil
		case isExpiry:
			return w.endRound(handlers.Expiry), nil
		}
		return w.endRound(handlers.Deadline), nil
	})
	switch {
	case !isDone:
		return at, err
	case err != nil:
		return clock.Never, err
	}
	return clock.Never, w.awaitDoubted()
}

// awaitDoubted keeps a test from taking its result while a consumer that the clock has left behind may still be at work.
func (w *waiter) awaitDoubted() error {
	_, err := w.until(nil, func(*engine.Engine) (bool, error) {
		return !w.handlers.Unheard(w.owns) || w.endRound(handlers.Result), nil
	})
	return err
}

// Stalled says what an AdvanceUntil has waited for in vain. The queue has an unsettled delivery, or is nil.
func Stalled(unsettled *engine.Queue, next engine.Deadline, waited time.Duration) error {
	switch {
	case unsettled != nil:
		return fmt.Errorf("it waited %v for a consumer to settle a delivery of queue %q, as the clock does not move before that", waited, unsettled.Name)
	case next.At != clock.Never:
		return fmt.Errorf("it waited %v, and cannot move a real clock on to %v, when %s", waited, next.At, explain.Deadline(next))
	}
	return fmt.Errorf("no deadline is pending, and it waited %v for the application to do something", waited)
}
