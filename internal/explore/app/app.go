// Package app runs a test's applications as an orchestrator would, and knows when they have nothing more to do.
package app

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/host"
)

// A Timing has the lengths of time that a group goes by.
type Timing struct {
	// Pause comes before a restart, and doubles up to LongestPause while an application keeps exiting.
	Pause, LongestPause time.Duration
	// Grace is how long an application gets to shut down, and Linger how long a crashed one gets to let go of what it holds.
	Grace, Linger time.Duration
	// StartUp is how long one that has not connected counts as starting.
	StartUp time.Duration
	// Quiet is the silence that shows applications to be idle, and Patience the same while something is still expected of them.
	Quiet, Patience time.Duration
	// BackOff, if longer, takes the place of Patience while an application has yet to come back from a fault.
	BackOff time.Duration
	// Moment is the silence before the clock is moved to a retry, and Poll the longest sleep between two looks.
	Moment, Poll time.Duration
}

// UsualBackOff is longer than the pauses that clients usually make before they connect or subscribe again.
const UsualBackOff = 35 * time.Second

// Simulated is the timing in a bubble, where waiting costs nothing.
var Simulated = Timing{
	Pause: time.Second, LongestPause: 30 * time.Second, Grace: 30 * time.Second,
	Quiet: time.Minute, Patience: 10 * time.Minute, Poll: 30 * time.Second,
}

// Real returns the timing where time is real, and a handler may be silent for the settle time.
func Real(settle time.Duration) Timing {
	return Timing{
		Pause: 10 * time.Millisecond, LongestPause: 500 * time.Millisecond, Grace: 5 * time.Second, Linger: time.Second, StartUp: 5 * time.Second,
		Quiet: 3 * settle, Patience: max(10*time.Second, 6*settle), Moment: 20 * time.Millisecond, Poll: 10 * time.Millisecond,
	}
}

// A Group is the applications of one broker. It is safe for concurrent use.
type Group struct {
	// These may be changed before the group is used. Fail is told of an application that panics or cannot start.
	Timing Timing
	Fail   func(error)
	// Sleep is time.Sleep for AwaitIdle. In a bubble it then lets the applications do all that they can.
	Sleep func(time.Duration)
	// Pace, unless nil, lengthens the timing's Patience and Grace.
	Pace *Pace

	host        *host.Host
	faults      *fault.Injector
	inBubble    bool
	stopping    chan struct{}
	supervisors sync.WaitGroup

	// The rest is guarded by the host's lock.
	apps    []*application
	stopped bool
	// testReturned says that the test's deferred calls may have closed what the applications use.
	testReturned bool
	// unfinished are the lives that were crashed, and whose functions may not have returned.
	unfinished []*Life
	restarts   int
	activity
}

// New returns a group with no application.
func New(h *host.Host, faults *fault.Injector, settle time.Duration) *Group {
	g := &Group{host: h, faults: faults, Timing: Real(settle), Sleep: time.Sleep, inBubble: host.InBubble(), stopping: make(chan struct{})}
	if g.inBubble {
		g.Timing = Simulated
	}
	return g
}

// An application is one call of Start.
type application struct {
	name string
	run  func(context.Context, *Life) error
	// life is nil between two lives, and once it is over.
	life *Life
	over bool
	// failures counts the lives in a row that have ended in an error with no fault to blame and nothing done. err is the last one's.
	failures int
	err      error
	// ran says that some life has done better, and broken that the application was given up.
	ran, broken bool
	// wasIdle says that it was running when a wait for idleness ended.
	wasIdle bool
}

// A Life is one run of an application.
type Life struct {
	Door *fault.Door

	host                    *host.Host
	began                   time.Time
	ctx                     context.Context
	cancel                  context.CancelFunc
	crashed, told, returned chan struct{}
	// err is set before returned is closed.
	err error
	// kill is guarded by the host's lock, and may be nil.
	kill func()
}

// Crash implements fault.Life.
func (l *Life) Crash() {
	if l.kill != nil {
		l.kill()
	}
	l.cancel()
	closeOnce(l.crashed)
}

// ShutDown implements fault.Life.
func (l *Life) ShutDown() {
	closeOnce(l.told)
	l.cancel()
}

// OnCrash has kill called at a crash, before the broker does anything else.
func (l *Life) OnCrash(kill func()) {
	l.host.Lock()
	defer l.host.Unlock()
	l.kill = kill
	if isClosed(l.crashed) {
		kill()
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// closeOnce needs the host's lock.
func closeOnce(c chan struct{}) {
	if !isClosed(c) {
		close(c)
	}
}

// Start runs an application, and starts it again whenever it fails, crashes or is shut down. Its context ends at either.
func (g *Group) Start(name string, run func(context.Context, *Life) error) {
	a := &application{name: name, run: run}
	g.host.Lock()
	g.apps = append(g.apps, a)
	g.watch()
	g.host.Unlock()
	if life := g.newLife(a); life != nil {
		g.supervisors.Go(func() { g.supervise(a, life) })
	}
}

// newLife returns nil if the group has stopped.
func (g *Group) newLife(a *application) *Life {
	l := &Life{host: g.host, began: time.Now(), crashed: make(chan struct{}), told: make(chan struct{}), returned: make(chan struct{})}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.Door = g.faults.Door(a.name, l)
	g.host.Lock()
	defer g.host.Unlock()
	if g.stopped {
		l.cancel()
		return nil
	}
	a.life = l
	g.stir()
	return l
}

// mostFailures is how often in a row an application may fail to start.
const mostFailures = 10

func (g *Group) supervise(a *application, life *Life) {
	for pause := g.Timing.Pause; life != nil; life = g.newLife(a) {
		g.live(a, life)
		again, quickly := g.bury(a, life)
		if !again {
			return
		}
		if !quickly {
			pause = g.Timing.Pause
		}
		awaitAny(g.Timing.Linger, life.returned, g.stopping)
		awaitAny(pause, nil, g.stopping)
		pause = min(2*pause, g.Timing.LongestPause)
	}
}

// awaitAny waits for either channel, at most for d.
func awaitAny(d time.Duration, one, other chan struct{}) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-one:
	case <-other:
	case <-timer.C:
	}
}

// A Fatal error of an application's function is not worth another try.
type Fatal struct{ error }

// NewFatal marks an error as one.
func NewFatal(err error) error { return Fatal{err} }

// live returns when the life has returned or crashed, or has outlasted its grace.
func (g *Group) live(a *application, l *Life) {
	go func() {
		defer close(l.returned)
		defer func() {
			if problem := recover(); problem != nil {
				l.err = Fatal{fmt.Errorf("panic: %v\n%s", problem, debug.Stack())}
			}
		}()
		l.err = a.run(l.ctx, l)
	}()
	select {
	case <-l.returned:
	case <-l.crashed:
	case <-l.told:
		for waited := time.Duration(0); waited < g.Pace.stretch(g.Timing.Grace); waited += g.Timing.Grace {
			awaitAny(g.Timing.Grace, l.returned, l.crashed)
		}
	}
}

// bury ends a life, and reports whether there is to be another, and whether this one got nowhere.
func (g *Group) bury(a *application, l *Life) (again, quickly bool) {
	returned := isClosed(l.returned)
	l.Door.Close()
	g.host.Lock()
	crashed, told := isClosed(l.crashed), isClosed(l.told)
	if !returned {
		l.Crash()
		g.unfinished = append(g.unfinished, l)
	}
	l.cancel()
	l.kill, a.life = nil, nil
	g.stir()
	var failure error
	switch fatal := (Fatal{}); {
	case crashed: // what its goroutines have done since, the world does not see
	case !returned && g.stopped:
		failure = fmt.Errorf("app %q had not returned %v after its context ended", a.name, g.Timing.Grace)
	case !returned:
	case errors.As(l.err, &fatal):
		failure = fmt.Errorf("app %q: %w", a.name, l.err)
	case l.err == nil && !told:
		a.over = true
	case !told:
		quickly = !l.Door.Progressed() && time.Since(l.began) < g.Timing.Quiet+g.Timing.StartUp
		failure = g.countFailure(a, l, quickly)
	}
	a.ran = a.ran || !quickly
	a.broken = failure != nil
	a.over = a.over || a.broken || g.stopped
	again = !a.over
	if again {
		g.restarts++
	}
	g.host.Unlock()
	if failure != nil {
		g.Fail(failure)
	}
	return again, quickly
}

func (g *Group) countFailure(a *application, l *Life, quickly bool) error {
	a.failures, a.err = a.failures+1, l.err
	if faults := g.faults.Status(); !quickly || !faults.Last.Before(l.began) {
		a.failures = 0
	}
	if a.failures < mostFailures {
		return nil
	}
	if g.testReturned && a.wasIdle { // the verdict tells of any work that it has left
		a.over = true
		return nil
	}
	return a.cannotStart()
}

func (a *application) cannotStart() error {
	if a.failures == 1 {
		return fmt.Errorf("app %q cannot start: it has exited, with: %w", a.name, a.err)
	}
	return fmt.Errorf("app %q cannot start: it has exited %d times in a row, with: %w", a.name, a.failures, a.err)
}

// TestReturned lets an application that was running give up, as its database may now be closed. It needs the lock.
func (g *Group) TestReturned() { g.testReturned = true }

// Stop ends the applications, and waits for them. With kill they get no grace.
func (g *Group) Stop(kill bool) {
	var failures []error
	g.host.Lock()
	if g.stopped {
		g.host.Unlock()
		return
	}
	g.stopped = true
	closeOnce(g.stopping)
	for _, a := range g.apps {
		switch {
		case a.life != nil && kill:
			a.life.Crash()
		case a.life != nil:
			a.life.ShutDown()
		case !a.over && !a.ran && !a.wasIdle && a.failures > 0:
			failures = append(failures, a.cannotStart())
		}
	}
	g.host.Unlock()
	g.supervisors.Wait()
	for _, err := range failures {
		g.Fail(err)
	}
	for _, l := range g.unfinished {
		awaitAny(g.Timing.Linger, l.returned, nil)
	}
}

// Running counts the applications that have not finished. It needs the lock.
func (g *Group) Running() (n int) {
	for _, a := range g.apps {
		if !a.over {
			n++
		}
	}
	return n
}

// Broken reports whether an application has been given up. It needs the lock.
func (g *Group) Broken() bool {
	return slices.ContainsFunc(g.apps, func(a *application) bool { return a.broken })
}

// Names returns those of the applications that have been started. It needs the lock.
func (g *Group) Names() (names []string) {
	for _, a := range g.apps {
		names = append(names, a.name)
	}
	return names
}
