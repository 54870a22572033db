// Package search runs a test again with each fault at each point of its clean runs, and judges each run
// by them. It has the plan, the verdicts and the report. A [Runner] plays the runs, in Go or as processes.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// Options say what to try, and what to make of it.
type Options struct {
	// Only and Without select faults, and leave them out.
	Only, Without []fault.Fault
	// Accept has for each verdict the queues and effects that may get it. NoDuplicates has the queues that must have none.
	Accept       map[Verdict][]string
	NoDuplicates []string
	Pairs        bool
	Seeds        []uint64
	// Budget, if HasBudget, is the most runs to make, once each class has had one.
	Budget    int
	HasBudget bool
	// MaxFailures, unless 0, ends the search after so many runs have failed.
	MaxFailures int
	// Real says that time is, and For is then how long a timed fault lasts.
	Real bool
	For  time.Duration
	// Parallel is how many runs to make at once.
	Parallel int
	// Picked, unless "", is what the user has asked for by name, and all that the runner tries.
	Picked string
	// AlwaysAgain asks for a second try of a failure even then.
	AlwaysAgain bool
	// WantsPage asks for a page of the first finding, and OnlyPlan for the names in place of the runs.
	WantsPage, OnlyPlan bool
	// Found, unless nil, is told of each new finding before its second try, from any goroutine.
	Found  func(*Attempt)
	Advice Advice
}

// Replay reports whether the user has picked runs by name.
func (o *Options) Replay() bool { return o.Picked != "" }

// AddAccepted lets those queues or effects get a verdict.
func (o *Options) AddAccepted(v Verdict, names ...string) error {
	if v != Lost && v != Stranded && v != Repeated {
		return fmt.Errorf("the verdict is %q, and must be %s, %s or %s", v, Lost, Stranded, Repeated)
	}
	if len(names) == 0 || slices.Contains(names, "") {
		return fmt.Errorf("the verdict %q needs the name of a queue or an effect", v)
	}
	if o.Accept == nil {
		o.Accept = map[Verdict][]string{}
	}
	o.Accept[v] = append(o.Accept[v], names...)
	return nil
}

// Advice is how a runner's user does what a report may suggest.
type Advice struct {
	// Connect says how clients reach the broker, Wait how a test waits for its application, and OverTCP how it leaves its bubble.
	Connect, Wait, OverTCP string
	// Budget is what that is called, and Patience, unless "", what sets how long an application may take to come back.
	Budget, Patience string
	// LeaveOut returns the option that leaves out the faults which f selects.
	LeaveOut func(f fault.Fault) string
}

// A Runner plays the runs of a search. Try may be called by several goroutines at once.
type Runner interface {
	// Clean plays a run with no fault. It returns nil if the user has left it out.
	Clean(*Run) (*Result, error)
	// Try plays a run with faults, unless the user has left it out, and has it judged.
	Try(*Run, Judge) error
}

// A Judge says what came of a run. It may call again for a second try, which returns nil if that cannot be made.
type Judge func(result *Result, again func(*Run) (*Result, error)) *Attempt

// An Attempt is what came of a run.
type Attempt struct {
	Name   string
	Result *Result
	// Finding is nil unless the run failed, and Headline then says how. First says that it is the one whose story the finding has.
	Finding  *Finding
	Headline string
	First    bool
	// Void says why a run that did not fail shows nothing, or is "".
	Void string
	// Planned counts the runs of the whole search.
	Planned int
}

// A CleanFailure is the error of a search whose test fails, or skips itself, with no fault.
type CleanFailure struct{ *Result }

func (CleanFailure) Error() string { return "the test fails with no fault, so none was tried" }

// The budget that holds unless the user gives one: runs, and the points of all of them together, in a bubble and in real time.
const (
	defaultRuns, defaultRealRuns = 5000, 500
	defaultWork, defaultRealWork = 300_000, 20_000
	// mostSpinning is how many runs may leave something behind that spins.
	mostSpinning = 5
)

// A search is one call of Search.
type search struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	runner  Runner
	options *Options

	mu       sync.Mutex
	report   *Report
	findings map[string]*Finding
	// struckAt has the places at which some fault has struck.
	struckAt map[point.Place]bool
	spinning int
	hasPage  bool
}

// Search returns an error if it could not search, and then also the report so far.
func Search(ctx context.Context, runner Runner, options Options) (*Report, error) {
	s := &search{runner: runner, options: &options, findings: map[string]*Finding{}, struckAt: map[point.Place]bool{}}
	s.report = &Report{options: &options, duplicated: map[string]int{}}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	for _, seed := range append([]uint64{0}, options.Seeds...) {
		if err := s.schedule(seed); err != nil {
			return s.report, err
		}
	}
	if s.report.Tried == 0 && !options.OnlyPlan {
		return s.report, fmt.Errorf("no fault was tried, as the search has no fault %q; it has %d, such as %q", options.Picked, s.report.offered, s.report.examples)
	}
	return s.report, nil
}

// A round is the search of one schedule.
type round struct {
	*search
	spec   *spec
	seed   uint64
	prefix string
	// limit is the budget in runs, which holds from the tier limited on. made counts the runs against it, and is guarded by mu.
	limit, made int
	limited     tier
	// pairs is how many second faults may follow each first one.
	pairs int
}

func (s *search) schedule(seed uint64) error {
	r := &round{search: s, seed: seed}
	if seed != 0 {
		r.prefix = fmt.Sprintf("schedule_%d/", seed)
	}
	cleans, err := r.playClean()
	if err != nil {
		return err
	}
	r.spec = learn(cleans, s.options)
	pl := newPlanner(r.spec)
	all := pl.planClean(cleans)
	if err := pl.check(); err != nil {
		return err
	}
	if seed == 0 {
		s.report.Unjudged = r.spec.notJudged()
	}
	all = r.budget(all, len(cleans[0].points))
	if s.options.OnlyPlan {
		for _, c := range all {
			s.report.Plan = append(s.report.Plan, r.prefix+c.fault.Name())
		}
		return nil
	}
	if s.options.Real && !s.options.Replay() {
		all = timedFirst(all, s.options.Parallel)
	}
	r.tryAll(all)
	r.makeGood(slices.DeleteFunc(all, func(c *candidate) bool { return c.tier > firstOfOther }))
	return context.Cause(s.ctx)
}

// playClean makes two runs. Where they cost nothing it makes more if those differ, as two may agree on some things by chance.
func (r *round) playClean() (cleans []*Result, err error) {
	for n, wanted := 1, 2; n <= wanted; n++ {
		run := &Run{Name: "no_fault", Seed: r.seed}
		if r.seed != 0 {
			run.Name += fmt.Sprint("_in_schedule_", r.seed)
		}
		if n > 1 {
			run.Name, run.earlier = fmt.Sprint(run.Name, "_", n), cleans[len(cleans)-1]
		}
		clean, err := r.runner.Clean(run)
		switch {
		case err != nil:
			return nil, err
		case clean == nil && n == 1:
			return nil, errors.New("no fault was tried, as the run with none was left out")
		case clean == nil:
			return cleans, nil
		case clean.failed() || clean.Skipped:
			return nil, CleanFailure{clean}
		case clean.overflowed:
			return nil, errors.New("no fault was tried, as the test has more messages than a search can follow: give it less work")
		case len(clean.points) == 0:
			return nil, errors.New("no client connected, so there was no fault to try. " + r.options.Advice.Connect)
		}
		cleans = append(cleans, clean)
		if n == 2 && !r.options.Real && len(clean.points) != len(cleans[0].points) {
			wanted = 5
		}
	}
	return cleans, nil
}

// budget returns the candidates that it allows. A replay keeps them all, and counts those that are picked.
func (r *round) budget(all []*candidate, points int) []*candidate {
	o := r.options
	r.limited = rest
	switch {
	case o.HasBudget && r.seed != 0:
		r.limit, r.limited = o.Budget, firstOfWork
	case o.HasBudget:
		r.limit, r.limited = o.Budget, middleAndLast
	case o.Pairs && !o.Real:
		r.limit = min(defaultRuns, 10*defaultWork/points)
	case o.Real:
		r.limit = min(defaultRealRuns, defaultRealWork/points)
	default:
		r.limit = min(defaultRuns, defaultWork/points)
	}
	r.limit /= 1 + len(o.Seeds)
	useful := len(all)
	if i := slices.IndexFunc(all, func(c *candidate) bool { return c.tier == redundant }); i >= 0 {
		useful = i
	}
	if useful > r.limit {
		spread(all, r.limited)
	}
	allowed := min(r.limit, useful)
	for !o.HasBudget && allowed > 0 && all[allowed-1].tier == restOfOther {
		allowed--
	}
	for allowed < useful && all[allowed].tier < r.limited {
		allowed++
	}
	r.report.offered += useful
	for _, c := range all[:min(len(all), 3-len(r.report.examples))] {
		r.report.examples = append(r.report.examples, c.fault.Name())
	}
	if o.Replay() {
		r.pairs = r.limit
		return all
	}
	r.pairs = (max(r.limit-allowed, 0) + allowed - 1) / max(allowed, 1)
	r.report.Planned += allowed
	r.report.LeftOut += useful - allowed
	return all[:allowed]
}

func (r *round) tryAll(all []*candidate) {
	next := func() *candidate {
		r.mu.Lock()
		defer r.mu.Unlock()
		for ; len(all) > 0 && !r.hasStopped(); all = all[1:] {
			c := all[0]
			switch {
			case r.options.Replay() && r.made >= max(r.limit, 1) && c.tier >= r.limited:
			case c.class.failed && r.options.Real: // each failure takes long to be sure of
				r.report.Planned--
			default:
				all = all[1:]
				return c
			}
		}
		return nil
	}
	work := func() {
		for c := next(); c != nil; c = next() {
			r.tryFirst(c)
		}
	}
	var workers sync.WaitGroup
	for range r.options.Parallel - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}

// hasStopped needs the lock.
func (s *search) hasStopped() bool {
	switch most := s.options.MaxFailures; {
	case s.spinning >= mostSpinning:
		s.report.Stopped = fmt.Sprintf("It stopped once %d had passed their limit of real time, as their goroutines may still be spinning", mostSpinning)
	case most > 0 && s.report.Failed >= most:
		s.report.Stopped = "It stopped after " + count(most, "failure")
	}
	return s.report.Stopped != "" || s.ctx.Err() != nil
}

// makeGood tries once more each class that has not had a run in full, and reports those that still have not.
func (r *round) makeGood(firsts []*candidate) {
	lacking := func(c *candidate) bool {
		chance := c.class.chancy && c.class.why == neverStruck && (!c.class.lone || r.struckAt[c.fault.Point.Place()])
		return c.class.tried && !c.class.inFull && !chance
	}
	var again []*candidate
	for _, c := range firsts {
		if lacking(c) && r.report.Failed == 0 && !r.options.Replay() && !r.hasStopped() {
			members := c.class.members
			again = append(again, members[max(slices.IndexFunc(members, func(m *candidate) bool { return !m.tried }), 0)])
		}
	}
	r.report.Planned += len(again)
	r.tryAll(again)
	for _, c := range firsts {
		switch {
		case r.ctx.Err() != nil:
		case lacking(c):
			r.report.untried = append(r.report.untried, untried{c.fault, c.class.why})
		case c.class.tried && !c.class.inFull:
			r.report.byChance++
		}
	}
}

// tryFirst tries a fault by itself, and then with a second one.
func (r *round) tryFirst(c *candidate) {
	name := r.prefix + c.fault.Name()
	passed := r.try(name, c, nil)
	if passed == nil || !r.options.Pairs {
		return
	}
	after := passed.points[slices.Index(passed.points, passed.trial.armed[0].Struck)+1:]
	pl := newPlanner(r.spec)
	pl.add(after, passed.hasApps, func(*point.Point) (wanted, chancy bool) { return true, true })
	seconds := slices.DeleteFunc(pl.ordered(), func(c *candidate) bool { return c.tier == redundant })
	if !r.options.Replay() && len(seconds) > r.pairs {
		mix(seconds, name)
		seconds = seconds[:r.pairs]
	}
	for _, second := range seconds {
		r.mu.Lock()
		goesOn := r.made < r.limit && !r.hasStopped()
		if goesOn && !r.options.Replay() {
			r.report.Planned++
		}
		r.mu.Unlock()
		if goesOn {
			r.try(name+"/"+second.fault.Name(), second, &c.fault)
		}
	}
}

// try returns the result if the faults struck in full and the run passed. before is the first fault of a pair, or nil.
func (r *round) try(name string, c *candidate, before *fault.Fault) (passed *Result) {
	run := &Run{Name: name, Faults: []fault.Fault{c.fault}, Seed: r.seed, spec: r.spec}
	if before != nil {
		run.Faults = []fault.Fault{*before, c.fault}
	}
	if r.options.WantsPage && r.options.Replay() {
		run.filmed = r.vhostOf(c)
	}
	err := r.runner.Try(run, func(result *Result, again func(*Run) (*Result, error)) *Attempt {
		a := r.note(name, c, result)
		if a.First {
			r.confirm(again, run, c, a)
		} else if a.Finding == nil && a.Void == "" && !result.Skipped {
			passed = result
		}
		return a
	})
	if err != nil {
		r.fail(err)
	}
	return passed
}

func (r *round) vhostOf(c *candidate) string {
	vhost := c.fault.Point.VHost
	for _, place := range places(r.spec.end) {
		if r.spec.end.of(place).publishes > 0 {
			vhost = cmp.Or(vhost, place.VHost)
		}
	}
	return cmp.Or(vhost, "/")
}

// note counts a run.
func (r *round) note(name string, c *candidate, result *Result) *Attempt {
	a := &Attempt{Name: name, Result: result}
	why := result.obstacle()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.made++
	r.report.Tried++
	if r.options.Replay() {
		r.report.Planned++
	}
	if result.Spinning {
		r.spinning++
	}
	if why != neverStruck {
		r.struckAt[c.fault.Point.Place()] = true
	}
	for _, place := range result.duplicated {
		r.report.duplicated[describeQueue(place)]++
	}
	c.tried, c.class.tried = true, c.class.tried || !result.Skipped
	switch {
	case result.failed():
		c.class.failed, c.class.inFull = true, true
		r.report.Failed++
		r.addToFinding(a)
		if result.away {
			r.spec.staysAway.Store(c.fault.Point.App, true)
		}
	case result.Skipped:
	case why == none:
		c.class.inFull = true
	default:
		c.class.why, a.Void = why, why.String()
		if why == neverStruck {
			r.report.Unreached++
		}
	}
	a.Planned = r.report.Planned
	return a
}

func (r *round) addToFinding(a *Attempt) {
	cause, headline := a.Result.cause()
	f := r.findings[cause]
	if f == nil {
		f = &Finding{Headline: headline, Repeats: true}
		r.findings[cause], r.report.Findings, a.First = f, append(r.report.Findings, f), true
	}
	f.Runs = append(f.Runs, a.Name)
	a.Finding, a.Headline = f, headline
}

// confirm tells the story of a new finding, and plays its run once more. A user who replays a run does that already.
func (r *round) confirm(play func(*Run) (*Result, error), run *Run, c *candidate, a *Attempt) {
	if r.options.Found != nil {
		r.options.Found(a)
	}
	f, filmed := a.Finding, a.Result
	f.Story, f.Output, f.Failure = a.Result.story(r.options.Advice), a.Result.Output, a.Result.Failure
	r.mu.Lock()
	wantsPage := r.options.WantsPage && !r.hasPage
	r.hasPage = true
	r.mu.Unlock()
	if !r.options.Replay() && (wantsPage || !a.Result.Spinning) || r.options.AlwaysAgain {
		again := *run
		again.filmed = ""
		if wantsPage && run.filmed == "" {
			again.filmed = r.vhostOf(c)
		}
		second, err := play(&again)
		if err != nil {
			r.fail(err)
			return
		}
		f.Repeats = second == nil || second.failed()
		if again.filmed != "" {
			filmed = second
		}
	}
	if wantsPage && filmed != nil && filmed.failed() {
		f.Filmed = filmed
	} else if wantsPage {
		r.mu.Lock()
		r.hasPage = false
		r.mu.Unlock()
	}
}
