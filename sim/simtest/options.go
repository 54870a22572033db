package simtest

import (
	"time"

	"github.com/rabbitsim/rabbitsim/internal/explore/search"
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
	// search and page are Explore's. forExplore names an option that only it takes, and invalid is what is wrong with one.
	search     search.Options
	page       string
	forExplore string
	invalid    error
}

// option has the type of sim's options so that New takes both kinds.
type option struct {
	sim.Option
	name string
	set  func(*config)
}

// ForSimtest lets sim.New warn of an option that it cannot follow.
func (o option) ForSimtest() string { return o.name }

// WithServer is an option for [New] and [Explore], which passes options to [server.New].
func WithServer(options ...server.Option) sim.Option {
	return option{name: "WithServer", set: func(c *config) { c.server = append(c.server, options...) }}
}

// WithAwaitTimeout is an option for [New] and [Explore], which sets how long the Await
// methods wait. The default is 10 seconds, and in the bubbles of [Explore] 10 simulated minutes.
// Under [WithTCP] it is also how long an application may pause before it connects or subscribes again, by default 35 seconds.
func WithAwaitTimeout(d time.Duration) sim.Option {
	return option{name: "WithAwaitTimeout", set: func(c *config) { c.awaitTimeout = max(d, 1) }}
}

// FailOnWarnings is an option for [New] and [Explore]. It fails the test, when it ends,
// for each warning whose code is not among those given. "advance-gave-up", which
// a busy machine can cause, is only logged.
func FailOnWarnings(except ...string) sim.Option {
	return option{name: "FailOnWarnings", set: func(c *config) { c.failOnWarnings, c.allowed = true, append(c.allowed, except...) }}
}

// WithLockStep is an option for [New] in a synctest bubble. As under [Explore],
// what clients write is then held until every goroutine is blocked, and taken in
// an order that does not depend on the scheduler. That takes no simulated time.
func WithLockStep() sim.Option {
	return option{name: "WithLockStep", set: func(c *config) { c.lockStep = true }}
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
