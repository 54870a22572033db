package host

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host/handlers"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// busyLimit is the least that clients may keep the clock from moving by being busy.
const busyLimit = time.Minute

// A waiter is one call that waits for clients, by the rule of package handlers, and moves the clock.
type waiter struct {
	host     *Host
	handlers *handlers.Tracker
	// test is the name of the calling test, if it shares the broker.
	test string
	// stopped returns an error once the caller has gone, or the broker has been reset.
	stopped func() error
	woken   chan struct{}
	// maxBusy is how long one wait may last while there are signs of life.
	maxBusy time.Duration
}

func (h *Host) beginWait(test string, stopped func() error) *waiter {
	w := &waiter{host: h, test: test, stopped: stopped, woken: make(chan struct{}, 1)}
	h.LockDrained()
	defer h.Unlock()
	w.handlers, w.maxBusy = h.handlers, max(busyLimit, 3*handlers.LongWait*h.settle)
	w.handlers.BeginWait()
	return w
}

// stopper returns a function that gives an error once ctx has ended or the broker has been reset.
func (h *Host) stopper(ctx context.Context) func() error { return h.stopperSince(ctx, h.resets.Load()) }

// stopperSince is stopper for a count of resets that was taken earlier.
func (h *Host) stopperSince(ctx context.Context, resets uint64) func() error {
	return func() error {
		if h.resets.Load() != resets {
			return ErrReset
		}
		return context.Cause(ctx)
	}
}

func (w *waiter) end() {
	w.host.Lock()
	defer w.host.Unlock()
	w.handlers.EndWait()
}

// until waits until done holds or ready does. It calls done, which may be nil, without the lock. It calls
// ready under the lock, once the broker has all that clients have written and done has seen the effect.
func (w *waiter) until(done func() bool, ready func(*engine.Engine) (bool, error)) (isDone bool, err error) {
	began := time.Now()
	var inTime uint64 // the count of signs before maxBusy had passed
	for {
		signs := w.signs()
		if time.Since(began) <= w.maxBusy {
			inTime = signs
		}
		if done != nil && done() {
			return true, w.late()
		}
		isReady, stirred, err := w.look(signs, ready)
		switch {
		case isReady || err != nil:
			return false, err
		case signs != inTime:
			return false, fmt.Errorf("the broker has been busy for %v with the clock standing still, as in a requeue loop or under a publisher that never pauses", w.maxBusy)
		case !stirred:
			w.pause(time.Since(began))
		}
	}
}

func (w *waiter) signs() uint64 {
	w.host.Lock()
	defer w.host.Unlock()
	return w.handlers.Signs()
}

func (w *waiter) late() error {
	w.host.LockDrained()
	defer w.host.Unlock()
	return w.takeLate()
}

func (w *waiter) takeLate() error {
	if late := w.handlers.TakeLate(); late != nil {
		return fmt.Errorf("%w: %s. Fix: %s", ErrLate, late.Cause, late.Fix)
	}
	return nil
}

// look asks ready, unless the count of signs has changed.
func (w *waiter) look(signs uint64, ready func(*engine.Engine) (bool, error)) (isReady, stirred bool, err error) {
	e := w.host.LockDrained()
	defer w.host.Unlock()
	if err := w.stopped(); err != nil {
		return false, false, err
	}
	if err := w.takeLate(); err != nil {
		return false, false, err
	}
	w.handlers.Woken = w.woken
	w.handlers.Tick(time.Now())
	if w.handlers.Signs() != signs {
		return false, true, nil
	}
	isReady, err = ready(e)
	return isReady, false, err
}

// pause lasts a moment, or until there is a sign of life. It is shortest early in a wait, when done is most likely to come true.
func (w *waiter) pause(waited time.Duration) {
	timer := time.NewTimer(min(max(waited/10, time.Millisecond), 10*time.Millisecond))
	defer timer.Stop()
	select {
	case <-w.woken:
	case <-timer.C:
		// A goroutine that a timer wakes runs ahead of those that a socket wakes. In an overloaded
		// process it would count silence while the client had yet to get its turn to read the delivery.
		runtime.Gosched()
	}
}

// endRound ends the round if the clients are quiet. It needs the lock.
func (w *waiter) endRound(next handlers.Next) bool {
	if !w.handlers.Quiet(next) {
		return false
	}
	w.handlers.EndRound(w.owns)
	return true
}

// Late returns the warning of a consumer of the test's that has acted after the clock moved on without it. It needs the lock.
func (h *Host) Late(test string) (w explain.Warning, found bool) {
	caller := waiter{host: h, test: test}
	return h.handlers.Late(caller.owns)
}

// AwaitLate is for the end of a test. It gives the consumers that the clock has left behind in doubt the long
// wait, to show by the warning consumer-late that they were still at work. With all it waits for each that has
// not answered. It returns the queue of one that has stayed silent, or "".
func (h *Host) AwaitLate(test string, all bool) (silent string) {
	w := h.beginWait(test, never)
	defer w.end()
	began := time.Now()
	_, _ = w.until(nil, func(*engine.Engine) (bool, error) { // what is late shows as a warning
		var connected bool
		silent, connected = w.handlers.MayBeLate(all, w.owns)
		return !connected || time.Since(began) > handlers.LongWait*h.settle, nil
	})
	return silent
}
