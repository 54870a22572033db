package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A Goal is what a wait for idleness knows beforehand. The zero value knows nothing. Its functions are called under the lock.
type Goal struct {
	// Reached reports whether all has happened that is expected, and Subscribed whether the consumers are there.
	Reached, Subscribed func(*engine.Engine) bool
	// Away, unless nil, reports whether a client has yet to come back from a fault, and is worth the timing's BackOff.
	Away func(*engine.Engine) bool
	// Progress, unless nil, counts how much has happened of what is expected. Signs that raise it are no chatter.
	Progress func(*engine.Engine) int
	// Quiet, unless 0, takes the place of the timing's.
	Quiet time.Duration
	// Complete says that Reached knows of all that the test may just have set off. So silence
	// from before the call counts, and Brief is enough of it while no application has restarted.
	Complete bool
	Brief    time.Duration
	// StandsStill leaves the broker's clock where it is.
	StandsStill bool
}

// ErrBroken is the error of a wait for an application that has been given up, as the group's Fail was told.
var ErrBroken = errors.New("an application has failed")

// ErrEndless begins the error of a wait for messages that go round and round.
var ErrEndless = errors.New("the applications never become idle")

const (
	// longestDelay is the longest that counts as a retry's.
	longestDelay = 24 * time.Hour
	// mostRetries is how many deadlines each waiting message may bring, and mostSigns how much may happen, while the backlog does not shrink.
	mostRetries = 100
	mostSigns   = 20_000
	// slowStart is how many times the timing's StartUp an application gets while work is waiting.
	slowStart = 12
)

// A wait is one call of AwaitIdle.
type wait struct {
	*Group
	goal  Goal
	quiet time.Duration

	// silent is how long there has been no sign, and seenSigns their count at the last look.
	silent    time.Duration
	seenSigns uint64
	// longestGap is the longest silence that a sign has ended.
	longestGap time.Duration
	// reached is the goal's answer since the last sign, if asked is set.
	asked, reached bool

	// A stretch lasts until the backlog is smaller than it has been. One that does not end is chatter, or a loop.
	stretchBegan            time.Time
	stretchSigns            uint64
	leastBacklog, deadlines int
	// progress is the goal's, when it was last asked.
	progress int
	// starting is when an application was last seen to start or stop, unless it keeps doing so.
	starting time.Time
}

// AwaitIdle returns when the applications have started and have nothing more to do, and no message waits for
// a retry. It moves the clock through such delays. It returns the longest silence after which they went on.
func (g *Group) AwaitIdle(ctx context.Context, goal Goal) (longestGap time.Duration, err error) {
	w := &wait{Group: g, goal: goal, quiet: g.Timing.Quiet}
	if goal.Quiet > 0 {
		w.quiet = goal.Quiet
	}
	g.Sleep(0)
	e := g.host.LockDrained()
	g.watch()
	if g.seen == nil {
		g.seen = map[point.Place]sighting{}
	}
	w.seenSigns = g.signs
	w.beginStretch(w.backlog(e))
	if goal.Complete {
		w.silent = min(time.Since(g.last), time.Since(g.faults.Status().Last))
	}
	for slept := time.Duration(0); ; e = g.host.LockDrained() {
		next, err := w.look(e, slept)
		for _, a := range g.apps {
			a.wasIdle = a.wasIdle || next.idle
		}
		g.host.Unlock()
		if err == nil {
			err = context.Cause(ctx)
		}
		if err == nil && next.moveTo > 0 {
			err = g.host.MoveTo(next.moveTo)
		}
		if err != nil || next.idle {
			return w.longestGap, err
		}
		slept = w.sleep(next.pause)
	}
}

// sleep returns how much of the time counts. When the machine stalls the test, it has most likely stalled the applications too.
func (w *wait) sleep(d time.Duration) time.Duration {
	began := time.Now()
	if !w.inBubble {
		d = min(d, w.Timing.Poll)
	}
	w.Sleep(d)
	took := time.Since(began)
	counts := min(took, 2*d)
	w.stretchBegan = w.stretchBegan.Add(took - counts)
	return counts
}

// A step is what follows a look.
type step struct {
	idle   bool
	moveTo engine.Time
	pause  time.Duration
}

func (w *wait) look(e *engine.Engine, slept time.Duration) (step, error) {
	w.silent += slept
	if w.signs != w.seenSigns {
		since := min(time.Since(w.last), slept)
		w.longestGap = max(w.longestGap, w.silent-since)
		w.Pace.note(w.longestGap)
		if w.ready > w.seenSigns { // a goal waits for the consumers, however long they pause while they start
			w.longestGap = 0
		}
		w.silent, w.seenSigns, w.asked = since, w.signs, false
	}
	faults, backlog := w.faults.Status(), w.backlog(e)
	w.silent = min(w.silent, max(time.Since(faults.Last), 0))
	if faults.InForce || faults.Last.After(w.stretchBegan) || backlog < w.leastBacklog {
		w.beginStretch(backlog)
	}
	if faults.InForce {
		return step{pause: max(time.Until(faults.Last), time.Millisecond)}, nil
	}
	switch busy, err := w.busy(e, faults.Working, backlog); {
	case err != nil:
		return step{}, err
	case busy:
		w.silent = 0
		if !faults.Working && w.restarts <= mostFailures {
			w.starting = time.Now()
		}
		return step{pause: min(w.Timing.Pause, w.Timing.Poll)}, nil
	}
	if next := w.nextRetry(e); next.At != clock.Never {
		return w.retry(e, next, backlog)
	}
	if w.stretchIsEndless(e) && w.hasProgressed(e) {
		w.beginStretch(backlog)
	}
	if w.stretchIsEndless(e) {
		w.takeAsChatter(time.Now().Add(-w.quiet))
		w.silent, w.asked = max(w.silent, time.Since(w.stretchBegan)), false // but for that, it has been
		w.beginStretch(backlog)
	}
	needed := w.quiet
	if w.goal.Brief > 0 && w.restarts == 0 {
		needed = w.goal.Brief
	}
	if w.silent >= needed && !w.isReached(e) {
		needed = max(needed, w.patience(e))
	}
	return step{idle: w.silent >= needed, pause: min(needed-w.silent, w.Timing.Poll)}, nil
}

func (w *wait) patience(e *engine.Engine) time.Duration {
	if w.Timing.BackOff > w.Timing.Patience && w.goal.Away != nil && w.goal.Away(e) {
		return max(w.Timing.BackOff, w.Pace.stretch(w.Timing.Patience))
	}
	return w.Pace.stretch(w.Timing.Patience)
}

// hasProgressed matters where work comes from outside the broker, as from an outbox, so that no backlog shrinks.
func (w *wait) hasProgressed(e *engine.Engine) bool {
	before := w.progress
	if w.goal.Progress != nil {
		w.progress = w.goal.Progress(e)
	}
	return w.progress > before
}

func (w *wait) isReached(e *engine.Engine) bool {
	if w.goal.Reached == nil {
		return e.Unsettled() == nil
	}
	// The answer may change with no sign, as by chatter, but it costs a pass over the ledger.
	if !w.asked || !w.reached && (w.inBubble || w.silent%time.Second < w.Timing.Poll) {
		w.asked, w.reached = true, w.goal.Reached(e)
	}
	return w.reached
}

// busy reports whether an effect is taking place, or an application is starting or stopping.
func (w *wait) busy(e *engine.Engine, working bool, backlog int) (bool, error) {
	why := ""
	if working {
		why = "an effect has not returned"
	}
	for _, a := range w.apps {
		switch l := a.life; {
		case a.broken:
			return false, ErrBroken
		case a.over:
		case l == nil || isClosed(l.told) || isClosed(l.crashed):
			why = fmt.Sprintf("app %q keeps exiting, with: %v", a.name, a.err)
		case !l.Door.Started() && time.Since(l.began) < w.startUp(e, backlog):
			why = fmt.Sprintf("app %q has not connected", a.name)
		}
	}
	if why != "" && time.Since(w.stretchBegan) > w.Timing.Patience+2*slowStart*w.Timing.StartUp {
		return false, fmt.Errorf("%w: %s", ErrEndless, why)
	}
	return why != "", nil
}

func (w *wait) startUp(e *engine.Engine, backlog int) time.Duration {
	if w.goal.Reached == nil && backlog > 0 || w.goal.Reached != nil && !w.isReached(e) {
		return slowStart * w.Timing.StartUp
	}
	return w.Timing.StartUp
}

// backlog counts the messages that an application may yet have to handle.
func (w *wait) backlog(e *engine.Engine) (n int) {
	for _, v := range e.VHosts() {
		for _, q := range v.Queues() {
			if stats := q.Stats(); !q.Type.Log && (q.ConsumerCount() > 0 || w.read[*q.Place] || q.DeadLetters() || len(w.read) == 0) {
				n += stats.Ready + stats.Delayed + q.UnackedCount()
			}
		}
	}
	return n
}

func (w *wait) beginStretch(backlog int) {
	w.stretchBegan, w.stretchSigns, w.leastBacklog, w.deadlines = time.Now(), w.signs, backlog, 0
}

func (w *wait) stretchIsEndless(e *engine.Engine) bool {
	lasted := min(time.Since(w.stretchBegan), time.Since(w.starting)) // a slow start is no chatter
	return lasted > max(w.patience(e), 3*w.quiet) || lasted > w.Timing.Quiet && w.signs-w.stretchSigns > mostSigns
}

// nextRetry returns when a message next comes out of a delay. A queue that clients read is no delay queue, whatever its TTL.
func (w *wait) nextRetry(e *engine.Engine) engine.Deadline {
	next := e.NextRetry(func(q *engine.Queue) bool { return q.ConsumerCount() > 0 || w.read[*q.Place] })
	if w.goal.StandsStill || next.At-e.Now() > longestDelay {
		next.At = clock.Never
	}
	return next
}

// retry goes on to a deadline. Other deadlines come nearer too, so that waits for clients that may be reconnecting or at work.
func (w *wait) retry(e *engine.Engine, next engine.Deadline, backlog int) (step, error) {
	if w.deadlines > mostRetries*max(backlog, 1) {
		w.takeAsChatter(w.stretchBegan)
		return step{}, fmt.Errorf("%w: after %d deadlines there are as many messages as before, and again %s", ErrEndless, w.deadlines, explain.Deadline(next))
	}
	needed := w.Timing.Moment
	if e.Unsettled() != nil || w.goal.Subscribed != nil && !w.goal.Subscribed(e) {
		needed = w.patience(e)
	}
	passes := w.inBubble && w.host.Real()
	if !passes && w.silent < needed {
		return step{pause: min(needed-w.silent, w.Timing.Poll)}, nil
	}
	w.deadlines++
	w.stir()
	if !passes {
		w.stretchBegan = time.Now()
		return step{moveTo: max(next.At, 1)}, nil
	}
	pause := max(next.At-e.Now(), 1)
	w.last, w.stretchBegan = w.last.Add(pause), time.Now().Add(pause)
	return step{pause: pause}, nil
}
