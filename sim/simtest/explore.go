package simtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/explore/bubble"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/explore/gotest"
	"github.com/rabbitsim/rabbitsim/internal/explore/search"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
	"github.com/rabbitsim/rabbitsim/sim"
)

// Explore runs a test on a new broker, first with no fault. Then it runs it again with each
// fault at each point of that run, each time in a subtest that "go test -run" can replay.
//
// The test starts the application, gives it work and waits: see [Broker.Start] and [Broker.AwaitIdle]. It needs no
// assertion. When it returns, the fault is left to end and the application to catch up, and the run fails if it
// falls short of the clean one: see [Verdict]. It also fails by its own assertions, or if it never ends.
// The test must keep no state between runs.
//
// Each run has a synctest bubble of its own, in which clients go in lock-step, unless the option is [WithTCP].
// Unasked it tries each [FaultKind] but [HalfOpen], and it fails if there is one that it cannot try in full.
//
// It takes the options of this package and of package sim. [WithTLS] needs WithTCP.
func Explore(t *testing.T, test func(t *testing.T, b *Broker), options ...sim.Option) {
	t.Helper()
	if host.InBubble() {
		t.Fatal("simtest: Explore makes its own bubbles, so call it outside synctest.Test")
	}
	x := newExplorer(t, test, options)
	x.conclude(x.search())
}

func newExplorer(t *testing.T, test func(*testing.T, *Broker), options []sim.Option) *explorer {
	t.Helper()
	x := &explorer{t: t, test: test, limits: bubble.Limits{Silence: time.Minute, Steps: 2_000_000}}
	x.options, x.attempted = x.config.apply(options), x.tell
	if err := x.config.prepareSearch(); err != nil {
		t.Fatalf("simtest: %v", err)
	}
	return x
}

// ballast is never touched. A search makes much garbage and keeps little, so on a test's small heap the collector would run all the time.
var ballast = sync.OnceValue(func() []byte { return make([]byte, 16<<20) })

func (x *explorer) search() (*search.Report, error) {
	ballast()
	x.subtests = gotest.Of(x.t)
	defer x.subtests.Close()
	x.config.search.Picked = x.subtests.Picked()
	return search.Search(context.Background(), x, x.config.search)
}

// prepareSearch checks the options, and fills in what follows from them.
func (c *config) prepareSearch() error {
	o := &c.search
	for _, f := range append(o.Only[:len(o.Only):len(o.Only)], o.Without...) {
		if err := assembly.Check(f, true); err != nil {
			return err
		}
	}
	switch {
	case c.invalid != nil:
		return c.invalid
	case o.Real && (c.lockStep || len(o.Seeds) > 0):
		return errors.New("WithLockStep and WithSchedules need a synctest bubble, so they cannot go with WithTCP")
	case !o.Real && c.authority != nil:
		return errors.New("WithTLS needs a socket, which a synctest bubble cannot wait for: add WithTCP")
	case o.Real:
		o.For = fault.SearchFor
	}
	c.lockStep = !o.Real
	if c.awaitTimeout == 0 && !o.Real {
		c.awaitTimeout = bubblePatience
	}
	o.WantsPage = c.page != "" && !gotest.IsChild()
	o.Advice = search.Advice{
		Connect: "The application must dial b.URL() with amqp.Config{Dial: b.Dial}. If it takes only a URL, add the option simtest.WithTCP()",
		Budget:  "the budget",
		Wait:    "wait with b.AwaitIdle()", OverTCP: "the option simtest.WithTCP()",
		LeaveOut: func(f fault.Fault) string {
			return fmt.Sprintf("simtest.WithoutFaults(simtest.Fault{Kind: %q, At: %q})", f.Kind, f.At)
		},
	}
	if o.Real {
		o.Advice.Connect = "The application must connect to app.URL() or b.URL()"
		o.Advice.Patience = "simtest.WithAwaitTimeout"
	}
	return nil
}

// An explorer is one call of Explore, and its search's runner.
type explorer struct {
	t        *testing.T
	test     func(*testing.T, *Broker)
	config   config
	options  []sim.Option
	subtests *gotest.Subtests
	// attempted is told of each run with faults, in its subtest.
	attempted func(*testing.T, *search.Attempt)

	mu     sync.Mutex
	limits bubble.Limits
	// leaks says that a clean run has left goroutines behind, as a cache's janitor is, and cleans counts those runs.
	leaks  bool
	cleans int
}

// Clean implements search.Runner.
func (x *explorer) Clean(r *search.Run) (result *search.Result, _ error) {
	x.t.Helper()
	keep := func(_ *testing.T, played *search.Result) { result = played }
	x.cleans++
	if x.cleans == 1 && !x.config.search.Real { // its bubble gives it a t of its own
		x.subtests.Here(func(t *testing.T) { x.play(t, r, keep) })
	} else {
		x.subtests.Always(r.Name, func(t *testing.T) { x.play(t, r, keep) })
	}
	return result, nil
}

// Try implements search.Runner.
func (x *explorer) Try(r *search.Run, judge search.Judge) error {
	x.t.Helper()
	again := func(r *search.Run) (result *search.Result, _ error) {
		x.subtests.Run(r.Name+"/again", func(t *testing.T) {
			x.play(t, r, func(_ *testing.T, played *search.Result) { result = played })
			if !t.Failed() {
				fmt.Fprintln(t.Output(), "This is a second try of the run above, and is judged there.")
			}
		})
		return result, nil
	}
	x.subtests.Run(r.Name, func(t *testing.T) {
		t.Helper()
		x.play(t, r, func(t *testing.T, result *search.Result) {
			t.Helper()
			x.attempted(t, judge(result, again))
		})
	})
	return nil
}

// tell gives a subtest its result. That has no line in the test's source, and so goes to its plain output.
func (x *explorer) tell(t *testing.T, a *search.Attempt) {
	if output := a.Result.Output; output != "" && (a.First || x.config.search.Replay()) {
		fmt.Fprintln(t.Output(), strings.Trim(output, "\n"))
	}
	switch f := a.Finding; {
	case f != nil && gotest.IsChild():
	case a.First:
		remark := ""
		if !f.Repeats {
			remark = "\nIt passed a second try, so it also depends on a race inside the application, or on timing. Replay it with -count=100.\n"
		}
		fmt.Fprintf(t.Output(), "%s%s\nReplay it with: %s\n", f.Story, remark, gotest.Command(t.Name()))
	case f != nil:
		fmt.Fprintln(t.Output(), a.Headline)
	case a.Void != "":
		fmt.Fprintln(t.Output(), "rabbitsim: this run does not count, as "+a.Void)
	}
	if a.Finding != nil {
		t.Fail()
	}
}

func (x *explorer) conclude(report *search.Report, err error) {
	t := x.t
	t.Helper()
	if clean := (search.CleanFailure{}); errors.As(err, &clean) {
		if clean.Skipped {
			t.Skip()
		}
		if clean.Stuck != "" {
			t.Errorf("with no fault, %s", clean.Stuck)
		}
	}
	if err != nil {
		t.Errorf("rabbitsim: %v", err)
		return
	}
	if gotest.IsChild() {
		return
	}
	t.Log("rabbitsim: " + report.Summary() + x.writePage(report))
	if untried := report.Untried(); untried != "" {
		t.Error("rabbitsim: " + untried)
	}
}

// writePage writes the page of the first finding that has one, and returns a remark for the log.
func (x *explorer) writePage(report *search.Report) string {
	for _, f := range report.Findings {
		if f.Filmed == nil {
			continue
		}
		printed := f.Filmed.Output
		if f.Failure != "" && !strings.Contains(printed, "Error Trace") { // a t does not give up its log
			printed = gotest.Output(x.t.Context(), x.t.Name()+"/"+f.Runs[0])
		}
		if err := page.WriteFile(x.config.page, f.Filmed.Page(printed)); err != nil {
			return fmt.Sprintf("\nIts page cannot be written: %v", err)
		}
		return fmt.Sprintf("\nThe first of these is %s. Its page is in %s", f.Runs[0], x.config.page)
	}
	return ""
}
