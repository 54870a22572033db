package simtest

import (
	"fmt"
	"testing/synctest"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/serve"
)

// Advance moves the clock on by d, and ends the test if it cannot.
//
// In a synctest bubble it sleeps, and then waits until the application has done
// all it can. Elsewhere it stops at each deadline and gives connected consumers
// a bounded moment to answer what they were sent; see [server.WithSettleTime].
func (b *Broker) Advance(d time.Duration) {
	b.t.Helper()
	var err error
	if b.bubble != nil && b.host.Real() {
		_, err = b.host.Lock().Target(d)
		if b.host.Unlock(); err == nil {
			time.Sleep(d)
		}
	} else {
		b.quiesce()
		err = b.Broker.Advance(d)
	}
	if err != nil {
		b.t.Fatalf("simtest: %v", err)
	}
	b.quiesce()
}

// quiesce lets the application finish what it can do now. Only a bubble can tell when it has.
func (b *Broker) quiesce() {
	if b.bubble != nil {
		b.host.Lock() // acts on a deadline at this very instant, whose timer may not have run
		b.host.Unlock()
		synctest.Wait()
	}
}

// The limits of one AdvanceUntil.
const (
	maxRounds    = 10_000
	maxSimulated = 10 * 365 * 24 * time.Hour
	// maxTimeouts is how many await time-outs may pass, with the broker busy, before the clock moves.
	maxTimeouts = 10
	// bubblePatience is the least that it waits in a bubble, where waiting costs nothing.
	bubblePatience = 10 * time.Minute
)

// AdvanceUntil moves the clock from one deadline to the next until done holds, and
// no further. It calls done on the test's goroutine, often.
//
// It does not move the clock while a delivery is unsettled, so never on to a
// consumer timeout. With no deadline pending it waits for the application in real
// time, and it takes an x-expires only after the server's settle time has passed in
// silence. In a synctest bubble it sleeps, and the application's timers run too.
//
// It ends the test, and says what it waited for, if nothing happens within the
// await time-out, or past 10,000 deadlines or ten simulated years.
func (b *Broker) AdvanceUntil(done func() bool) {
	b.t.Helper()
	w := b.watch()
	defer w.stop()
	round, began := w.stepClock, b.elapsed()
	if b.bubble != nil && b.host.Real() {
		round = w.sleep
	}
	for rounds := 1; ; rounds++ {
		finished, obstacle := round(done)
		switch {
		case finished:
			return
		case obstacle != "":
		case rounds > maxRounds:
			obstacle = fmt.Sprintf("it has passed the limit of %d deadlines, so something goes round without end", maxRounds)
		case b.elapsed()-began > maxSimulated:
			obstacle = "it has passed the limit of ten simulated years"
		default:
			continue
		}
		b.t.Fatalf("at %v, AdvanceUntil gave up with its condition still false: %s%s", b.elapsed(), obstacle, b.dialHint())
		return
	}
}

// A watch follows what happens in the broker while the test waits.
type watch struct {
	*Broker
	clients *host.Clients
	changed chan struct{}
	stop    func()

	// Guarded by the host's lock.
	events int
	// late says that a publish has come for an open delivery, after all were settled.
	late bool

	grace time.Duration // how long to wait for such a publish
}

func (b *Broker) watch() *watch {
	w := &watch{Broker: b, clients: serve.Of(b.server()).Clients, changed: make(chan struct{}, 1), grace: 100 * time.Millisecond}
	e := b.host.Lock()
	defer b.host.Unlock()
	stop := b.host.Observe(func(r *engine.Report) {
		for i := range r.Events {
			w.late = w.late || r.Events[i].Kind == engine.Published && w.clients.Open > 0 && e.Unsettled() == nil
		}
		if w.events += len(r.Events); len(r.Events) > 0 {
			select {
			case w.changed <- struct{}{}:
			default:
			}
		}
	})
	w.stop = func() {
		if b.run != nil {
			b.run.awaited = len(b.faults().Points())
		}
		b.host.Lock()
		defer b.host.Unlock()
		stop()
	}
	return w
}

// A standing is what keeps the clock, or lets it go.
type standing struct {
	events, open int
	late         bool
	unsettled    *engine.Place
	next         engine.Deadline
}

func (w *watch) standing() standing {
	w.quiesce()
	e := w.host.LockDrained()
	defer w.host.Unlock()
	s := standing{events: w.events, open: w.clients.Open, late: w.late, next: e.NextDeadline()}
	if q := e.Unsettled(); q != nil {
		s.unsettled = q.Place
	}
	return s
}

func (s standing) waitingFor(d time.Duration) string {
	if s.unsettled != nil {
		return fmt.Sprintf("it waited %v for a consumer to settle a delivery of queue %q, as the clock does not move before that", d, s.unsettled.Name)
	}
	if s.next.At != clock.Never {
		return fmt.Sprintf("it waited %v, and cannot move a real clock on to %v, when %s", d, s.next.At, explain.Deadline(s.next))
	}
	return fmt.Sprintf("no deadline is pending, and it waited %v for the application to do something", d)
}

// stepClock waits until done holds or the clock can move to the next deadline, and moves it.
func (w *watch) stepClock(done func() bool) (finished bool, obstacle string) {
	settleTime, timeout := w.clients.Patience(), w.config.awaitTimeout
	began, before := time.Now(), w.standing()
	for quietSince := began; ; {
		if done() {
			return true, ""
		}
		// What has happened while done ran may have made it true.
		s := w.standing()
		if s.events != before.events {
			before, quietSince = s, time.Now()
			if time.Since(began)/maxTimeouts > timeout {
				return false, fmt.Sprintf("the broker has been busy for %v with the clock standing still, as in a requeue loop", maxTimeouts*timeout)
			}
			continue
		}
		quiet, needed := time.Since(quietSince), time.Duration(0)
		switch {
		case s.unsettled != nil || s.next.At == clock.Never || w.host.Real():
			if needed = clock.Never; quiet > timeout {
				return false, s.waitingFor(timeout)
			}
		case s.next.Kind >= engine.RetentionDue, s.open > 0 && s.late:
			needed = settleTime
		case s.open > 0:
			needed = min(w.grace, settleTime)
		}
		if quiet >= needed {
			w.host.Lock()
			if w.clients.Open > 0 { // it waited in vain, so these consumers seem to publish nothing
				w.clients.Open, w.late, w.grace = 0, false, w.grace/2
			}
			w.host.Unlock()
			if err := w.host.MoveTo(s.next.At); err != nil {
				return false, err.Error()
			}
			return false, ""
		}
		w.pause(time.Millisecond)
	}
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
func (w *watch) sleep(done func() bool) (finished bool, obstacle string) {
	began, before, patience := time.Now(), w.standing(), max(w.config.awaitTimeout, bubblePatience)
	for step := time.Millisecond; !done(); {
		slept, s := time.Since(began), w.standing()
		switch {
		case slept > 0 && s.events != before.events, slept > maxSimulated:
			return false, ""
		case slept >= patience && (s.unsettled != nil || s.next.At == clock.Never):
			return false, s.waitingFor(patience)
		case slept >= 100*step:
			step *= 10
		}
		before = s
		w.pause(step - slept%step)
		w.quiesce()
	}
	return true, ""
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
