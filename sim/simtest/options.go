package simtest

import (
	"time"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

type config struct {
	server         []server.Option
	awaitTimeout   time.Duration
	failOnWarnings bool
	allowed        []string
	lockStep       bool
	authority      *authority // nil without TLS
	search
}

// option has the type of sim's options so that New takes both kinds.
type option struct {
	sim.Option
	set func(*config)
}

// ForSimtest lets sim.New say what is wrong if it is given one.
func (option) ForSimtest() {}

// WithServer is an option for [New] and [Explore], which passes options to [server.New].
func WithServer(options ...server.Option) sim.Option {
	return option{set: func(c *config) { c.server = append(c.server, options...) }}
}

// WithAwaitTimeout is an option for [New] and [Explore], which sets how long the Await
// methods wait. The default is 10 seconds, and under [Explore] 10 simulated minutes.
func WithAwaitTimeout(d time.Duration) sim.Option {
	return option{set: func(c *config) { c.awaitTimeout = d }}
}

// FailOnWarnings is an option for [New] and [Explore]. It fails the test, when it ends,
// for each warning whose code is not among those given. "advance-gave-up", which
// a busy machine can cause, is only logged.
func FailOnWarnings(except ...string) sim.Option {
	return option{set: func(c *config) { c.failOnWarnings, c.allowed = true, append(c.allowed, except...) }}
}

// WithLockStep is an option for [New] in a synctest bubble. As under [Explore],
// what clients write is then held until every goroutine is blocked, and taken in
// an order that does not depend on the scheduler. That takes no simulated time.
func WithLockStep() sim.Option { return option{set: func(c *config) { c.lockStep = true }} }

// search has the options of Explore alone.
type search struct {
	asked  bool
	only   []Fault
	pairs  bool
	seeds  []uint64
	budget int
	page   string
}

func searchOption(set func(*search)) sim.Option {
	return option{set: func(c *config) {
		c.asked = true
		set(&c.search)
	}}
}

// WithFaults is an option for [Explore], which then tries only the faults that one
// of these selects. An empty field selects any value, but [HalfOpen] must be named:
//
//	simtest.WithFaults(simtest.Fault{Queue: "orders"}, simtest.Fault{Kind: simtest.HalfOpen})
//
// Times and For, if set, replace the defaults of the faults selected.
func WithFaults(only ...Fault) sim.Option {
	return searchOption(func(s *search) { s.only = append(s.only, only...) })
}

// WithFaultPairs is an option for [Explore], which then follows each fault that
// the test survives with a second one, at each later point, in a subtest of the first's.
func WithFaultPairs() sim.Option { return searchOption(func(s *search) { s.pairs = true }) }

// WithSchedules is an option for [Explore], which then searches again for each
// seed, with another order among clients that write at the same instant.
func WithSchedules(seeds ...uint64) sim.Option {
	return searchOption(func(s *search) { s.seeds = append(s.seeds, seeds...) })
}

// WithBudget is an option for [Explore], which makes at most so many runs with
// faults: past that, an even sample that is the same every time. The default is 5,000.
func WithBudget(runs uint) sim.Option {
	return searchOption(func(s *search) { s.budget = int(min(runs, 1<<30)) })
}

// apply takes the options of this package, and returns those of package sim.
func (c *config) apply(options []sim.Option) (forSim []sim.Option) {
	for _, o := range options {
		if own, ok := o.(option); ok {
			own.set(c)
		} else {
			forSim = append(forSim, o)
		}
	}
	return forSim
}
