package simtest

import (
	"context"
	"errors"
	"fmt"
	"testing/synctest"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// Advance moves the clock on by d, and ends the test if it cannot.
//
// In a synctest bubble it sleeps, and then waits until the application has done
// all it can. Elsewhere it stops at each deadline until connected consumers have
// finished with what they were sent, and the test fails if one proves to have been
// slower than that; see [server.WithSettleTime].
func (b *Broker) Advance(d time.Duration) {
	b.t.Helper()
	var err error
	if b.bubble != nil && b.host.Real() {
		_, err = b.host.Lock().Target(d)
		b.host.Unlock()
		if err == nil {
			time.Sleep(d)
		}
	} else {
		err = b.moveClock(d)
	}
	b.stopIfLate()
	if err != nil {
		b.t.Fatalf("simtest: %v", err)
	}
	b.quiesce()
	b.outlast()
}

// moveClock is Advance on a clock that time does not move. A consumer that a search's fault has made late is no error.
func (b *Broker) moveClock(d time.Duration) error {
	b.quiesce()
	for target := b.elapsed() + d; ; d = target - b.elapsed() {
		b.outlast()
		err := b.host.AdvanceFor(context.Background(), b.t.Name(), d)
		if !b.hasFaults() || !errors.Is(err, host.ErrLate) {
			return err
		}
	}
}

// quiesce lets the application finish what it can do now. Only a bubble can tell when it has.
func (b *Broker) quiesce() {
	if b.bubble != nil {
		b.host.Lock() // acts on a deadline at this very instant, whose timer may not have run
		b.host.Unlock()
		synctest.Wait()
	}
}

// bubblePatience is the least that AdvanceUntil waits in a bubble, where waiting costs nothing.
const bubblePatience = 10 * time.Minute

// AdvanceUntil moves the clock from one deadline to the next until done holds, and
// no further. It calls done on the test's goroutine, often.
//
// It waits for consumers as [Broker.Advance] does, but returns as soon as done holds.
// It does not move the clock while a delivery is unsettled, so never on to a
// consumer timeout. With no deadline pending it waits for the application in real
// time. In a synctest bubble it sleeps, and the application's timers run too.
//
// It ends the test, and says what it waited for, if nothing happens within the
// await time-out, or past 10,000 deadlines or ten simulated years.
func (b *Broker) AdvanceUntil(done func() bool) {
	b.t.Helper()
	var err error
	if b.bubble != nil && b.host.Real() {
		err = b.sleepUntil(done)
	} else {
		b.server() // whose settle time an x-expires waits for
		isDone := func() bool {
			b.quiesce()
			b.outlast()
			return done()
		}
		for again := true; again; again = b.hasFaults() && errors.Is(err, host.ErrLate) {
			err = b.host.AdvanceUntil(context.Background(), host.Goal{Done: isDone, Timeout: b.config.awaitTimeout, Test: b.t.Name()})
		}
	}
	b.stopIfLate()
	if err != nil {
		b.t.Fatalf("at %v, AdvanceUntil gave up with its condition still false: %v%s", b.elapsed(), err, b.dialHint())
	}
}

// sleepUntil is AdvanceUntil on a bubble's clock.
func (b *Broker) sleepUntil(done func() bool) error {
	w := b.watch()
	defer w.stop()
	began := b.elapsed()
	for rounds := 1; ; rounds++ {
		finished, err := w.sleep(done)
		if finished || err != nil {
			return err
		}
		if err := host.CheckLimits(rounds, b.elapsed()-began); err != nil {
			return err
		}
	}
}

// A watch follows what happens in the broker while the test waits.
type watch struct {
	*Broker
	changed chan struct{}
	stop    func()
	events  int // guarded by the host's lock
}

func (b *Broker) watch() *watch {
	w := &watch{Broker: b, changed: make(chan struct{}, 1)}
	b.host.Lock()
	defer b.host.Unlock()
	stop := b.host.Observe(func(r *engine.Report) {
		w.events += len(r.Events)
		if len(r.Events) > 0 {
			select {
			case w.changed <- struct{}{}:
			default:
			}
		}
	})
	w.stop = func() {
		b.host.Lock()
		defer b.host.Unlock()
		stop()
	}
	return w
}

// progress is how far the broker has come, and what it waits for.
type progress struct {
	events    int
	unsettled *engine.Queue
	next      engine.Deadline
}

func (w *watch) progress() progress {
	w.quiesce()
	e := w.host.LockDrained()
	defer w.host.Unlock()
	return progress{w.events, e.Unsettled(), e.NextDeadline()}
}

// pause lasts for d, or until something happens in the broker.
func (w *watch) pause(d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-w.changed:
	case <-timer.C:
	}
}

// sleep lets a bubble's time pass until done holds or something happens in the broker.
// The application's own timers cannot be seen, so it tries done at each round time: 1 ms
// apart for 100 ms, then 10 ms apart for a second, and so on.
func (w *watch) sleep(done func() bool) (finished bool, err error) {
	began, before, patience := time.Now(), w.progress(), max(w.config.awaitTimeout, bubblePatience)
	for step := time.Millisecond; !done(); {
		slept, s := time.Since(began), w.progress()
		switch {
		case slept > 0 && s.events != before.events, slept > host.MaxSimulated:
			return false, nil
		case slept >= patience && (s.unsettled != nil || s.next.At == clock.Never):
			return false, host.Stalled(s.unsettled, s.next, patience)
		case slept >= 100*step:
			step *= 10
		}
		before = s
		w.pause(step - slept%step)
		w.quiesce()
	}
	return true, nil
}

// clockHint points out a deadline that a wait in real time will never reach.
func (b *Broker) clockHint() string {
	e := b.host.Lock()
	defer b.host.Unlock()
	next := e.NextDeadline()
	if next.At == clock.Never || b.host.Real() {
		return ""
	}
	return fmt.Sprintf("\n\nThe clock stands still at %v while an Await waits. In %v, %s: Advance or AdvanceUntil moves it there.",
		e.Now(), next.At-e.Now(), explain.Deadline(next))
}
