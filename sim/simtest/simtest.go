// Package simtest gives a test a broker of its own, which the application's
// unchanged AMQP client can dial, and assertions that explain their failures.
//
//	b := simtest.New(t)
//	go app.Run(t.Context(), b.URL())
//	b.AwaitConsumers("orders", 1)
//	b.Advance(time.Hour)
//	b.AssertBodies("parking-lot", "order-1")
//
// Inside a testing/synctest bubble the same call returns a broker on the
// bubble's clock, so that the application's timers and the broker's deadlines
// move together. The application must then connect through [Broker.Dial].
//
// [Explore] runs such a test again with each fault that production can bring, and judges each run.
package simtest

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/explore/app"
	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/explore/bubble"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

// TB is the part of testing.TB that a [Broker] uses. A *rapid.T has it too.
type TB interface {
	Cleanup(func())
	Errorf(format string, args ...any)
	Failed() bool
	Fatalf(format string, args ...any)
	Helper()
	Logf(format string, args ...any)
	Name() string
}

// Broker is a [sim.Broker] that belongs to one test.
//
// Advance and the Await and Assert methods are for the test's own goroutine.
// The others may be called from any.
type Broker struct {
	*sim.Broker

	vhost string
	*node
}

// A node is what the views of a test's broker from its virtual hosts share.
type node struct {
	t      TB
	config config
	host   *host.Host
	bubble *bubble.Bubble // nil outside one
	run    *run           // nil unless under Explore
	shared bool           // the test has only its virtual host

	ledger *ledger.Ledger

	// These make what they return when they are first called.
	server  func() *server.Server
	address func() string
	apps    func() *app.Group
	serving sync.WaitGroup

	// The rest is guarded by the host's lock. doors has those of the apps in a bubble, by address.
	injections []*Injection
	doors      map[string]*fault.Door
	// noHeartbeats says that a URL has been given out which turns them off.
	noHeartbeats bool
}

func (n *node) parts() *assembly.Server { return assembly.Of(n.server()) }

// New returns a broker that lasts until the test ends. It then logs its
// warnings and, if the test has failed, the end of its trace, and closes every
// connection. It takes the options of package sim as well as those here.
//
// Unless an option gives the profile, the environment variable RABBITSIM_PROFILE does.
func New(t TB, options ...sim.Option) *Broker {
	t.Helper()
	n := &node{t: t}
	forSim := n.config.apply(options)
	switch {
	case n.config.forExplore != "":
		t.Fatalf("simtest: New was given %s, an option that only Explore takes", n.config.forExplore)
	case host.InBubble() && n.config.search.Real:
		t.Fatalf("simtest: WithTCP needs a socket, which a synctest bubble cannot wait for")
	case host.InBubble():
		plain, _ := t.(*testing.T)
		n.bubble = bubble.Join(plain, t.Name())
		t.Cleanup(n.bubble.Leave) // even if the broker is then refused
	case n.config.lockStep:
		t.Fatalf("simtest: WithLockStep needs a synctest bubble, as nothing else can tell when every goroutine is blocked")
		n.config.lockStep = false
	}
	return n.start(forSim)
}

// start makes the broker.
func (n *node) start(options []sim.Option) *Broker {
	n.t.Helper()
	n.config.awaitTimeout = cmp.Or(n.config.awaitTimeout, 10*time.Second)
	if n.bubble != nil && n.config.authority != nil {
		n.t.Fatalf("simtest: WithTLS needs a socket, which a synctest bubble cannot wait for")
	}
	if n.bubble != nil {
		options = append([]sim.Option{sim.WithRealClock()}, options...)
	}
	p, err := profile.FromEnvironment(os.Getenv)
	if err != nil {
		n.t.Fatalf("simtest: %v", err)
		return nil
	}
	options = append([]sim.Option{sim.WithProfile(sim.Profile(slices.Index(profile.All, p)))}, options...)
	b := &Broker{Broker: sim.New(options...), node: n}
	b.host, b.vhost = host.Of(b.Broker)
	// A server makes Advance stop at each deadline, so there is none until it is needed.
	b.server = sync.OnceValue(func() *server.Server { return server.New(b.Broker, b.config.server...) })
	b.address, b.apps, b.doors = sync.OnceValue(b.listenOwn), sync.OnceValue(b.setUpApps), map[string]*fault.Door{}
	if _, forAll := n.t.(*mainLog); !forAll { // each test of a shared broker has its own
		b.keepLedger(&ledger.Ledger{})
	}
	if len(b.config.server) > 0 {
		b.server() // which may add users
	}
	if n.config.lockStep {
		var seed uint64
		if n.run != nil {
			seed = n.run.Seed
		}
		n.bubble.SetStepper(b.parts().Faults)
		b.parts().Faults.LockStep(n.bubble, seed)
		n.bubble.Wait() // synctest may still be in its first pass over the timers
	}
	b.failAtLimits()
	n.t.Cleanup(b.end)
	return b
}

func (b *Broker) keepLedger(l *ledger.Ledger) (stop func()) {
	b.host.Lock()
	defer b.host.Unlock()
	b.ledger, host.ViewOf(b).Ledger = l, l
	return b.host.Keep(l)
}

// grace is how long an application in a bubble gets to close its connections itself.
const grace = 5 * time.Second

// windDown is how long a bubble's goroutines get to end. One that is asleep when
// the test returns, in a pause before it reconnects, would make synctest panic.
const windDown = 10 * time.Minute

// stopApps ends the faults and the applications, and may be called again. It reports whether the test has a bubble that can be waited for.
func (b *Broker) stopApps() (waits bool) {
	waits = b.bubble != nil && b.bubble.CanWait()
	parts := b.parts()
	parts.Faults.Hurry()
	if b.bubble != nil && b.run == nil { // in a clean-up, no watcher can take a step
		parts.Faults.EndLockStep()
	}
	if waits {
		b.bubble.Wait() // the test's context has ended, and the application may be closing its connections
	}
	parts.Faults.Clear()
	parts.Apps.Stop(false)
	return waits
}

func (b *Broker) end() {
	b.t.Helper()
	if b.bubble != nil {
		defer b.bubble.Leave()
	}
	waits := b.stopApps()
	b.report()
	if waits {
		e := b.host.Lock()
		quiet := e.NextDeadline().At - e.Now() - 1 // no message may reach a test that has ended
		b.host.Unlock()
		b.bubble.Sleep(min(quiet, grace))
	}
	b.shutDown()
	if waits && (b.run == nil || !b.run.leaks) {
		b.bubble.Sleep(windDown)
	}
}

func (b *Broker) shutDown() {
	if err := errors.Join(b.server().Close(), b.Close()); err != nil {
		b.t.Errorf("simtest: %v", err)
	}
	b.serving.Wait()
}

// VHost returns the same broker seen from another virtual host, which it makes
// if there is none. Its URL and its assertions on queues are for that host.
func (b *Broker) VHost(name string) *Broker {
	b.t.Helper()
	other, err := b.Broker.VHost(name)
	if err != nil {
		b.t.Fatalf("simtest: %v", err)
	}
	return &Broker{other, name, b.node}
}

// report logs what the test should know at its end.
func (b *Broker) report() {
	b.t.Helper()
	b.awaitLate()
	for _, w := range b.Warnings() {
		if b.failsOn(w) {
			b.t.Errorf("rabbitsim warning: %v", w)
		} else {
			b.t.Logf("rabbitsim warning: %v", w)
		}
	}
	b.checkInjections()
	if b.t.Failed() && !b.hasFaults() { // Explore has more to say of a run with faults
		b.t.Logf("%s", b.endOfTrace())
	}
}
