package simtest

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/explore/app"
	"github.com/rabbitsim/rabbitsim/internal/explore/bubble"
	"github.com/rabbitsim/rabbitsim/internal/explore/search"
)

// A run is the test, played once under Explore.
type run struct {
	*search.Run
	// leaks says that goroutines are expected to outlive it.
	leaks bool

	// mu guards the rest, as a bubble that is stuck never hands it over.
	mu    sync.Mutex
	t     *testing.T
	trial *search.Trial
	// log has what the broker had to say in a run with faults. The search shows it once for each cause.
	log        strings.Builder
	appFailure string
	// lasted is how long the test took, in its own time, and steps how many its bubble had taken by then.
	lasted time.Duration
	steps  uint64
}

// play calls then, in t, once the run and its clean-up are over.
func (x *explorer) play(t *testing.T, searched *search.Run, then func(*testing.T, *search.Result)) {
	t.Helper()
	x.mu.Lock()
	r, limits := &run{Run: searched, leaks: x.leaks}, x.limits
	x.mu.Unlock()
	if x.config.search.Real {
		t.Cleanup(func() {
			t.Helper()
			then(t, r.result())
		})
		x.body(t, nil, r)
		return
	}
	began := time.Now()
	stuck := bubble.Run(t, limits, func(t *testing.T, in *bubble.Bubble) {
		t.Helper()
		x.body(t, in, r)
	})
	result := r.result()
	// What a crashed app leaves behind, or what is there with no fault too, is no failure.
	if stuck != nil && (!stuck.Leak || len(r.Faults) > 0 && !r.leaks && !result.HasApps()) {
		result.Stuck, result.Spinning = stuck.String(), stuck.Waited
	}
	x.learn(r, stuck, time.Since(began))
	then(t, result)
}

// silence is how long in real time a run with faults may do nothing. A correct one may be waiting for something outside its bubble.
var silence = 30 * time.Second

// learn sets the limits of the runs to come.
func (x *explorer) learn(r *run, stuck *bubble.Stuck, took time.Duration) {
	x.mu.Lock()
	defer x.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case len(r.Faults) == 0:
		x.leaks = x.leaks || stuck != nil && stuck.Leak
		x.limits = bubble.Limits{
			Silence: silence + 50*took, Steps: 200_000 + 20*r.steps,
			Simulated: 2*r.lasted + 2*time.Hour + 2*x.config.awaitTimeout,
		}
	case stuck != nil && stuck.Waited: // the search has failed anyway
		x.limits.Silence = max(x.limits.Silence/10, time.Second)
	}
}

func (x *explorer) body(t *testing.T, in *bubble.Bubble, r *run) {
	t.Helper()
	n := &node{t: t, config: x.config, bubble: in, run: r}
	if len(r.Faults) > 0 {
		n.t = quietTest{t, r}
	}
	r.mu.Lock()
	r.t = t
	r.mu.Unlock()
	b := n.start(x.options)
	apps := b.apps()
	if x.config.awaitTimeout == 0 { // time is real, and the user has not said how long to wait
		apps.Timing.BackOff = app.UsualBackOff
	}
	b.parts().Faults.Own.WithHeartbeats = r.Heartbeats()
	trial, began := search.Begin(r.Run, b.parts(), b.ledger), time.Now()
	r.mu.Lock()
	r.trial = trial
	r.mu.Unlock()
	defer func() {
		if problem := recover(); problem != nil {
			n.t.Errorf("panic: %v\n%s", problem, debug.Stack())
		}
		lasted := time.Since(began)
		_ = trial.Finish(context.Background(), !t.Skipped() && (len(r.Faults) > 0 || !t.Failed())) // only a context can end it
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lasted = lasted
		if in != nil {
			r.steps = in.Steps()
		}
	}()
	x.test(t, b)
}

func (r *run) result() *search.Result {
	r.mu.Lock()
	t, trial, log, appFailure := r.t, r.trial, r.log.String(), r.appFailure
	r.mu.Unlock()
	result := &search.Result{}
	if trial != nil {
		result = trial.Result()
	}
	result.Output, result.AppFailure = strings.TrimSuffix(log, "\n"), appFailure
	if t != nil && t.Failed() {
		result.Failure = "the test failed"
	}
	result.Skipped = t != nil && t.Skipped() && !t.Failed()
	return result
}

func (r *run) noteAppFailure(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.appFailure = cmp.Or(r.appFailure, err.Error())
}

// A quietTest keeps in its run what a broker would log.
type quietTest struct {
	*testing.T
	run *run
}

func (q quietTest) Logf(format string, args ...any) {
	q.run.mu.Lock()
	defer q.run.mu.Unlock()
	fmt.Fprintln(&q.run.log, strings.TrimSuffix(fmt.Sprintf(format, args...), "\n"))
}

func (q quietTest) Errorf(format string, args ...any) {
	q.Logf(format, args...)
	q.Fail()
}

func (q quietTest) Fatalf(format string, args ...any) {
	q.Logf(format, args...)
	q.FailNow()
}

// hasFaults reports whether the broker is that of a search's run with faults.
func (n *node) hasFaults() bool { return n.run != nil && len(n.run.Faults) > 0 }

// outlast lets a search's fault end, and the application recover, before the test looks or goes on.
// A fault is never shortened to fit a test. It reports whether it had to wait.
func (b *Broker) outlast() bool { return b.hasFaults() && b.run.trial.Outlast() }
