package simtest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/host/bubble"
	"github.com/rabbitsim/rabbitsim/internal/serve/fault"
	"github.com/rabbitsim/rabbitsim/sim"
)

const (
	defaultBudget = 5000
	// mostLogs is how many failing runs print their logs.
	mostLogs = 3
	// mostSpinning is how many runs may pass their limit of real time. Each leaves goroutines that may keep a core busy.
	mostSpinning = 5
)

// Explore runs a test in a synctest bubble on a new broker, first with no fault.
// Then it runs it again for each fault at each frame that the clean run showed,
// each time in a subtest with a new bubble and broker.
//
// The test starts the application on b.URL() and b.Dial, gives it work, lets time
// pass with some to spare, and asserts the outcome. It must keep no state between
// runs. Clients run in lock-step (see [WithLockStep]), so that "go test -run" with
// a subtest's name replays it.
//
// Unasked, it tries each [FaultKind] but [HalfOpen]. A run that deadlocks, leaks a
// goroutine or never ends fails too. The first three failures print their logs;
// from then on the test is given a t that prints nothing and has no name.
//
// It takes the options of [New], and [WithFaults], [WithFaultPairs],
// [WithSchedules], [WithBudget] and [WithFailurePage].
func Explore(t *testing.T, test func(t *testing.T, b *Broker), options ...sim.Option) {
	t.Helper()
	if host.InBubble() {
		t.Fatal("simtest: Explore makes its own bubbles, so call it outside synctest.Test")
	}
	x := &explorer{test: test, config: config{awaitTimeout: 10 * time.Minute, lockStep: true, search: search{budget: defaultBudget}}, logged: map[fault.Class]bool{}}
	x.options = x.config.apply(options)
	for _, f := range x.config.only {
		if err := f.internal().Check(true); err != nil {
			t.Fatalf("simtest: %v", err)
		}
		x.only = append(x.only, f.internal())
	}
	budget := x.config.budget / (1 + len(x.config.seeds))
	if x.search(t, 0, x.config.budget-budget*len(x.config.seeds)) {
		for _, seed := range x.config.seeds {
			t.Run(fmt.Sprint("schedule_", seed), func(t *testing.T) {
				t.Helper()
				x.search(t, seed, budget)
			})
		}
		x.summarize(t)
	}
}

// An explorer is one call of Explore.
type explorer struct {
	test    func(*testing.T, *Broker)
	config  config
	options []sim.Option
	only    []fault.Fault

	planned, leftOut, tried, unreached, failed, hurried, spinning int
	// logged has the classes of the faults whose failures have been printed.
	logged map[fault.Class]bool
}

// search makes the clean run of one schedule and then its runs with faults. It reports false if it could not.
func (x *explorer) search(t *testing.T, seed uint64, budget int) bool {
	t.Helper()
	clean := &run{seed: seed, limits: bubble.Limits{Real: time.Minute}}
	x.play(t, clean)
	switch {
	case clean.stuck != "":
		t.Errorf("with no fault, %s", clean.stuck)
		fallthrough
	case clean.failed:
		t.Log("rabbitsim: the test fails with no fault, so none was tried")
		return false
	case clean.skipped:
		t.Skip()
	case len(clean.points) == 0:
		t.Error("rabbitsim: no client connected, so there was no fault to try. The application must dial b.URL() with amqp.Config{Dial: b.Dial}")
		return false
	case len(clean.points) == fault.MaxPoints:
		t.Logf("rabbitsim: faults are tried at the first %d frames only", fault.MaxPoints)
	}
	clean.slept = clean.lasted
	clean.limits = bubble.Limits{Real: 10*time.Second + 50*clean.took, Simulated: 2*clean.lasted + 2*time.Hour + 2*x.config.awaitTimeout}
	x.branch(t, clean, budget)
	return true
}

// branch tries each fault that can follow those of a run that passed.
func (x *explorer) branch(t *testing.T, passed *run, budget int) {
	t.Helper()
	all := passed.plan(x.only)
	plan := fault.Sample(all, budget)
	x.planned, x.leftOut = x.planned+len(plan), x.leftOut+len(all)-len(plan)
	for i, f := range plan {
		if x.spinning == mostSpinning {
			return
		}
		t.Run(f.Name(), func(t *testing.T) {
			t.Helper()
			r := &run{seed: passed.seed, limits: passed.limits, slept: passed.slept, faults: append(slices.Clip(passed.faults), f)}
			if x.try(t, r) && x.config.pairs && len(r.faults) == 1 {
				spare := budget - len(plan)
				x.branch(t, r, spare*(i+1)/len(plan)-spare*i/len(plan))
			}
		})
	}
}

// try makes one run with faults, and reports whether they struck and it passed.
func (x *explorer) try(t *testing.T, r *run) bool {
	t.Helper()
	class := r.faults[len(r.faults)-1].Class()
	quiet := x.logged[class] || len(x.logged) == mostLogs
	if x.tried++; quiet {
		x.play(new(testing.T), r)
	} else {
		x.play(t, r)
	}
	if r.hurried {
		x.hurried++
	}
	if r.took > r.limits.Real {
		x.spinning++
	}
	switch {
	case r.failed || r.stuck != "":
		x.failed++
		if t.Fail(); !quiet {
			x.logged[class] = true
			t.Logf("%s%s\nReplay it with: %s", r.explain(), x.confirm(r, t.Name()), replayCommand(t.Name()))
		}
		return false
	case r.skipped:
		t.Skip()
	case !r.reached():
		x.unreached++
		t.Skip("rabbitsim: this point was never reached again, so the test is not repeatable")
	}
	return true
}

// confirm plays a failed run once more, and returns a remark if it then passes.
func (x *explorer) confirm(r *run, name string) string {
	if r.stuck != "" && x.config.page == "" {
		return ""
	}
	again := &run{seed: r.seed, limits: r.limits, faults: r.faults, filmed: x.config.page != ""}
	if x.play(new(testing.T), again); again.failed || again.stuck != "" {
		return x.writePage(again, name)
	}
	return "\nIt passed a second try, so it also depends on a race inside the application. Replay it with -count=100.\n"
}

func (x *explorer) summarize(t *testing.T) {
	t.Helper()
	summary := fmt.Sprintf("rabbitsim: %d of %d runs with faults failed", x.failed, x.tried)
	if x.failed > len(x.logged) {
		summary += fmt.Sprintf(", of which %d printed a log; replay any other by its name to see its own", len(x.logged))
	}
	if x.leftOut > 0 {
		summary += fmt.Sprintf(". The budget of %d runs left out %d", x.config.budget, x.leftOut)
	}
	if x.spinning == mostSpinning {
		summary += fmt.Sprintf(". It stopped once %d had passed their limit of real time, as their goroutines may still be spinning", mostSpinning)
	}
	if x.hurried > 0 {
		summary += fmt.Sprintf(". In %d a fault ended early, since synctest stops the clock while a mutex is awaited", x.hurried)
	}
	if x.unreached > 0 {
		summary += fmt.Sprintf(". In %d the point was never reached again, so the test is not repeatable: "+
			"look for state that outlasts a run, and for names or branches that depend on chance", x.unreached)
	}
	switch {
	case x.planned == 0:
		t.Error("rabbitsim: no fault was tried, as WithFaults selects none at any frame of the clean run, or the budget is 0")
	case 2*x.unreached > x.tried:
		t.Error(summary)
	default:
		t.Log(summary)
	}
}

func replayCommand(name string) string {
	var levels []string
	for level := range strings.SplitSeq(name, "/") {
		levels = append(levels, "^"+regexp.QuoteMeta(level)+"$")
	}
	return "go test -run '" + strings.ReplaceAll(strings.Join(levels, "/"), "'", `'\''`) + "'"
}
