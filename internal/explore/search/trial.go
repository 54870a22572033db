package search

import (
	"context"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explore/app"
	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
	"github.com/rabbitsim/rabbitsim/internal/show/camera"
)

// A Run is the test, to be played once.
type Run struct {
	Name   string
	Faults []fault.Fault
	// Seed is that of lock-step.
	Seed uint64

	// spec is nil for a clean run, and earlier is then the last such run, or nil.
	spec    *spec
	earlier *Result
	// filmed is the virtual host to make a page of, or "".
	filmed string
}

// Heartbeats reports whether they can change what happens in the run. Where they cannot, a bubble is
// much faster without, and sees a deadlock at once. So the first clean run has none, and the others do.
func (r *Run) Heartbeats() bool {
	return r.earlier != nil || slices.ContainsFunc(r.Faults, func(f fault.Fault) bool { return f.Stalls() })
}

func (r *Run) struckApp() string { return r.Faults[len(r.Faults)-1].Point.App }

// A Result is what came of a run.
type Result struct {
	// These are the runner's to set. Failure says how the test failed by itself, and Stuck why it never ended.
	Failure, Stuck string
	// Output is what the test printed, as far as the runner has it.
	Output string
	// Skipped says that the test skipped itself, and Spinning that it has left something behind that may keep a core busy.
	Skipped, Spinning bool
	// AppFailure says why an application was given up.
	AppFailure string

	trial *Trial
	// points has all up to maxPoints, and from then on the first of each place.
	points  []*point.Point
	hasApps bool
	stops   []outcome
	// ended says that the run got as far as its judgement. end is then its outcome, and returned when its test did.
	ended    bool
	end      outcome
	returned time.Time
	// pointsAtReturn counts the points up to then.
	pointsAtReturn int
	faults         fault.Status
	// overflowed says that it had more messages than a ledger follows.
	overflowed bool
	// away says that a client had not come back from the fault by the end, and appDied that an application had been given up by then.
	away, appDied bool
	judgement

	// These are of a clean run.
	harms      []harm
	chatter    app.Chatter
	longestGap time.Duration
}

// maxPoints bounds what a run records.
const maxPoints = 200_000

// A Trial follows one run on its server.
type Trial struct {
	run    *Run
	server *assembly.Server
	ledger *ledger.Ledger
	armed  []*fault.Armed
	camera *camera.Camera

	// The rest is guarded by the host's lock.
	result   Result
	left     map[engine.Place][]leaving
	lastWork time.Time
	// unsubscribed counts the consumers that have been forced out and not replaced.
	unsubscribed int
	// waits counts the calls of AwaitIdle, and outlasted is when a wait last ended.
	waits     int
	outlasted time.Time
	stop      func()
}

// Begin arms the run's faults on a server that no client has used yet. The ledger must be kept by its host.
func Begin(run *Run, s *assembly.Server, l *ledger.Ledger) *Trial {
	t := &Trial{run: run, server: s, ledger: l, left: map[engine.Place][]leaving{}}
	t.result.trial = t
	var chatter app.Chatter
	if run.spec != nil {
		s.Faults.SetPatterns(run.spec.names)
		chatter = run.spec.chatter
		if run.spec.options.Real {
			s.Apps.Pace = &run.spec.pace
		}
	} else if run.earlier != nil {
		chatter = run.earlier.chatter
	}
	s.Faults.EveryPoint = run.spec == nil || run.spec.options.Pairs
	s.Apps.Watch(chatter)
	s.AwaitIdle = t.AwaitIdle
	e := s.Host.Lock()
	e.SpareInput()
	profile := e.Profile().Name
	stopPoints, stopEvents := s.Faults.Watch(t.see), s.Host.Observe(t.observe)
	t.stop = func() {
		stopPoints()
		stopEvents()
	}
	s.Host.Unlock()
	for _, f := range run.Faults {
		t.armed = append(t.armed, s.Faults.Arm(f))
	}
	if run.filmed != "" {
		view := host.HandleOf(host.View{Host: s.Host, VHost: run.filmed})
		t.camera = camera.Follow(&view, profile)
	}
	return t
}

func (t *Trial) see(p *point.Point) {
	if len(t.result.points) < maxPoints || p.Nth == 1 {
		t.result.points = append(t.result.points, p)
	}
	if p.Name == point.Delivery || p.Name == point.Ack || p.Name == point.Subscribed {
		t.lastWork = time.Now()
	}
}

// A leaving is a consumer's going of its own accord.
type leaving struct {
	at time.Time
	// wasIdle says that the consumers had had nothing to do for a while.
	wasIdle bool
}

func (t *Trial) observe(r *engine.Report) {
	forced := false
	for i := range r.Events {
		switch ev := &r.Events[i]; ev.Kind {
		case engine.ChannelClosed, engine.ConnectionClosed:
			forced = true
		case engine.ConsumerStarted:
			t.unsubscribed = max(t.unsubscribed-1, 0)
			if left := t.left[*ev.Place]; len(left) > 0 {
				t.left[*ev.Place] = left[:len(left)-1]
			}
		case engine.ConsumerCancelled:
			if !forced && (ev.Why == 0 || ev.Why == engine.ChannelGone) {
				wasIdle := time.Since(t.lastWork) > 10*t.server.Apps.Timing.Moment
				t.left[*ev.Place] = append(t.left[*ev.Place], leaving{time.Now(), wasIdle})
			} else {
				t.unsubscribed++
			}
		}
	}
}

// outcome needs the lock.
func (t *Trial) outcome(e *engine.Engine) outcome {
	t.server.Host.Dispatch()
	o := outcomeOf(e, t.ledger, t.left)
	o.connections, o.running = len(e.Connections()), t.server.Apps.Running()
	return o
}

// struck needs the lock.
func (t *Trial) struck() bool {
	return !slices.ContainsFunc(t.armed, func(a *fault.Armed) bool { return a.Struck == nil })
}

// goal returns what to wait for at one of the test's waits for idleness, or with -1 at its end.
func (t *Trial) goal(stop int) (g app.Goal) {
	s, earlier := t.run.spec, t.run.earlier
	switch {
	case s != nil && stop < len(s.stops):
		want := s.end
		if stop >= 0 {
			want = s.stops[stop]
		}
		g.Complete = true
		g.Reached = func(e *engine.Engine) bool {
			return (stop >= 0 || t.struck()) && s.reached(want, t.outcome(e).steady(s.names))
		}
		g.Subscribed = func(e *engine.Engine) bool { return consumersOf(e) >= want.consumers() }
		g.Away = func(e *engine.Engine) bool { return t.isAway(e, want) && t.isWorthWaitingFor() }
		if timing := t.server.Apps.Timing; timing.Moment > 0 {
			g.Brief = min(max(s.brief, timing.Quiet/4), timing.Quiet)
			g.Progress = func(e *engine.Engine) int { return t.outcome(e).steady(s.names).towards(want) }
		}
	case earlier != nil && stop < len(earlier.stops):
		want := earlier.end
		if stop >= 0 {
			want = earlier.stops[stop]
		}
		g.Reached = func(e *engine.Engine) bool { return t.outcome(e).covers(want) }
		// The earlier run has shown that nothing follows the test's return, which saves a wait in real time.
		g.Complete = stop < 0 && t.server.Apps.Timing.Moment > 0 && len(earlier.stops) > 0 && earlier.pointsAtReturn == len(earlier.points)
	}
	return g
}

// isAway reports whether the fault has left a client without its connection or its subscription, or with its job unfinished.
func (t *Trial) isAway(e *engine.Engine, want outcome) bool {
	return t.struck() && (consumersOf(e) < want.consumers() || len(e.Connections()) < want.connections || t.server.Apps.Running() > want.running)
}

// isWorthWaitingFor is false once the application that is struck has stayed away in another run, which has failed the search.
func (t *Trial) isWorthWaitingFor() bool {
	_, staysAway := t.run.spec.staysAway.Load(t.run.struckApp())
	return !staysAway
}

func consumersOf(e *engine.Engine) (n int) {
	for _, v := range e.VHosts() {
		for _, q := range v.Queues() {
			n += q.ConsumerCount()
		}
	}
	return n
}

// AwaitIdle is [app.Group.AwaitIdle], for the outcome that the clean runs had at the same wait.
func (t *Trial) AwaitIdle(ctx context.Context) error {
	h := t.server.Host
	h.Lock()
	stop := t.waits
	t.waits++
	h.Unlock()
	gap, err := t.server.Apps.AwaitIdle(ctx, t.goal(stop))
	e := h.Lock()
	defer h.Unlock()
	t.outlasted = time.Now()
	if t.run.spec == nil {
		t.result.stops = append(t.result.stops, t.outcome(e))
		t.result.longestGap = max(t.result.longestGap, gap)
	}
	return err
}

// Outlast waits until a timed fault has ended and the applications have recovered, and reports whether it had to.
// In real time it also does so once after any other fault, as no sleep of the test's can have covered that.
func (t *Trial) Outlast() bool {
	s := t.server
	s.Host.LockDrained()
	status := s.Faults.Status()
	waits := status.InForce || s.Apps.Timing.Moment > 0 && status.Last.After(t.outlasted)
	s.Host.Unlock()
	if !waits {
		return false
	}
	isBack := func(e *engine.Engine) bool { return t.unsubscribed <= 0 && e.Unsettled() == nil }
	isAway := func(*engine.Engine) bool { return t.unsubscribed > 0 && t.isWorthWaitingFor() }
	_, _ = s.Apps.AwaitIdle(context.Background(), app.Goal{StandsStill: true, Reached: isBack, Away: isAway}) // the test will see what is wrong
	s.Host.Lock()
	defer s.Host.Unlock()
	t.outlasted = time.Now()
	return true
}

// Finish follows the return of the test, and judges the run. With catchUp it first lets the
// fault end and the applications do all that they still can. It returns only the context's error.
func (t *Trial) Finish(ctx context.Context, catchUp bool) error {
	s, r := t.server, &t.result
	s.Host.Lock()
	r.returned, r.pointsAtReturn = time.Now(), len(r.points)
	s.Apps.TestReturned()
	s.Host.Unlock()
	var gap time.Duration
	if catchUp {
		goal := t.goal(-1)
		if timing := s.Apps.Timing; t.run.spec == nil && timing.Moment == 0 {
			goal.Quiet = timing.Patience // so that no run with a fault, which may last longer, has what this lacks
		}
		var err error
		gap, err = s.Apps.AwaitIdle(ctx, goal)
		if err != nil && ctx.Err() != nil { // any other error shows in the outcome
			return err
		}
	}
	s.Faults.Drain()
	s.Faults.Disarm() // nothing that follows can change the judgement
	if t.camera != nil {
		t.camera.Stop() // here, as only a bubble may wait for its own clients
	}
	e := s.Host.Lock()
	defer s.Host.Unlock()
	t.stop()
	r.ended, r.end, r.faults, r.overflowed = true, t.outcome(e), s.Faults.Status(), t.ledger.Full()
	r.hasApps = len(s.Apps.Names()) > 0
	if t.run.spec == nil {
		r.harms, r.chatter, r.longestGap = harmsOf(t.ledger), s.Apps.Chatter(), max(r.longestGap, gap)
	} else if t.struck() && !r.overflowed {
		r.judgement = t.run.spec.judge(r, t.ledger, s.Apps.Timing.Grace)
		r.away, r.appDied = t.isAway(e, t.run.spec.end), s.Apps.Broken()
	}
	return nil
}

// Result may be called from outside the run's bubble, even one that is stuck.
func (t *Trial) Result() *Result {
	var r Result
	t.server.Host.Frozen(func(*engine.Engine) { r = t.result })
	return &r
}

// HasApps reports whether the test has started any.
func (r *Result) HasApps() bool { return r.hasApps }

func (r *Result) failed() bool {
	return r.Failure+r.Stuck+r.AppFailure != "" || len(r.shortfalls) > 0
}
