package simtest

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/explore/search"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A Verdict is a way in which a run of [Explore] falls short of the run with no fault.
type Verdict string

// The verdicts that fail a run unasked.
const (
	// Lost says that fewer distinct messages reached their end in a queue, or that there were fewer effects of a name.
	Lost Verdict = "lost"
	// Stranded says that a message was never handled and still waits where the clean run left none, or that a queue ends with fewer consumers.
	Stranded Verdict = "stranded"
	// Repeated says that there were more effects of a name.
	Repeated Verdict = "repeated"
)

func searchOption(name string, set func(*config)) sim.Option {
	return option{name: name, set: func(c *config) {
		c.forExplore = name
		set(c)
	}}
}

// WithTCP is an option for [Explore], which then runs outside a bubble, for code that takes only a URL or uses real sockets
// and databases. The broker's clock stays fake. The application's timers are real, so a timed fault lasts 5 seconds unless set.
func WithTCP() sim.Option {
	return option{name: "WithTCP", set: func(c *config) { c.search.Real = true }}
}

// WithParallel is an option for [Explore], which then makes n runs at once. They must share no database.
// Under [WithTCP] a run mostly waits, so n may be well above the number of cores.
func WithParallel(n int) sim.Option {
	return searchOption("WithParallel", func(c *config) {
		c.search.Parallel = n
		if n < 1 {
			c.invalid = fmt.Errorf("WithParallel needs at least 1, not %d", n)
		}
	})
}

// Accept is an option for [Explore], which then lets these queues or effects get the verdict.
// A parking queue is meant to hold what could not be handled:
//
//	simtest.Accept(simtest.Stranded, "parking-lot")
func Accept(v Verdict, names ...string) sim.Option {
	return searchOption("Accept", func(c *config) {
		if err := c.search.AddAccepted(search.Verdict(v), names...); err != nil {
			c.invalid = fmt.Errorf("Accept: %w", err) //nolint:staticcheck // it is the option's name
		}
	})
}

// FailOnDuplicates is an option for [Explore], which then fails a run in which one of
// these queues gets or delivers a message twice. Otherwise duplicates are only counted.
func FailOnDuplicates(queues ...string) sim.Option {
	return searchOption("FailOnDuplicates", func(c *config) { c.search.NoDuplicates = append(c.search.NoDuplicates, queues...) })
}

// WithFaults is an option for [Explore], which then tries only the faults that one
// of these selects. An empty field selects any value, but [HalfOpen] must be named:
//
//	simtest.WithFaults(simtest.Fault{Queue: "orders"}, simtest.Fault{Kind: simtest.HalfOpen})
//
// Times and For, if set, replace the defaults of the faults selected.
func WithFaults(only ...Fault) sim.Option {
	return searchOption("WithFaults", func(c *config) {
		for _, f := range only {
			c.search.Only = append(c.search.Only, f.internal())
		}
	})
}

// WithoutFaults is an option for [Explore], which then leaves out the faults that one of these selects:
//
//	simtest.WithoutFaults(simtest.Fault{Kind: simtest.Alarm}, simtest.Fault{At: "set-up"})
func WithoutFaults(these ...Fault) sim.Option {
	return searchOption("WithoutFaults", func(c *config) {
		for _, f := range these {
			c.search.Without = append(c.search.Without, f.internal())
		}
	})
}

// WithFaultPairs is an option for [Explore], which then follows each fault that
// the test survives with a second one, at later points, as far as the budget goes.
func WithFaultPairs() sim.Option {
	return searchOption("WithFaultPairs", func(c *config) { c.search.Pairs = true })
}

// WithSchedules is an option for [Explore], which then searches again for each
// seed, with another order among clients that write at the same instant.
func WithSchedules(seeds ...uint64) sim.Option {
	return searchOption("WithSchedules", func(c *config) { c.search.Seeds = append(c.search.Seeds, seeds...) })
}

// WithBudget is an option for [Explore], which then makes so many runs with faults: past that, an even sample
// that is the same every time. Each class of point still gets one run, even if that makes more.
func WithBudget(runs uint) sim.Option {
	return searchOption("WithBudget", func(c *config) { c.search.Budget, c.search.HasBudget = int(min(runs, 1<<30)), true })
}

// WithFailurePage is an option for [Explore], which then writes its first finding to path, as the page of
// [Broker.RecordPage] with the fault, the verdict, the harmed message and the test's own failure.
func WithFailurePage(path string) sim.Option {
	return searchOption("WithFailurePage", func(c *config) { c.page = path })
}
