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
// [Explore] runs such a test again with each fault at each frame.
package simtest

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/host/bubble"
	"github.com/rabbitsim/rabbitsim/internal/serve"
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

	server  func() *server.Server
	url     func() string
	serving sync.WaitGroup

	injections []*Injection // guarded by the host's lock
}

// New returns a broker that lasts until the test ends. It then logs its
// warnings and, if the test has failed, the end of its trace, and closes every
// connection. It takes the options of package sim as well as those here.
//
// Unless an option gives the profile, the environment variable RABBITSIM_PROFILE does.
func New(t TB, options ...sim.Option) *Broker {
	t.Helper()
	n := &node{t: t, config: config{awaitTimeout: 10 * time.Second}}
	forSim := n.config.apply(options)
	switch {
	case n.config.asked:
		t.Fatalf("simtest: New was given an option that only Explore takes")
	case host.InBubble():
		n.bubble = bubble.Join()
		t.Cleanup(n.bubble.Leave) // even if the broker is then refused
	case n.config.lockStep:
		t.Fatalf("simtest: WithLockStep needs a synctest bubble, as nothing else can tell when every goroutine is blocked")
		n.config.lockStep = false
	}
	return n.start(forSim, 0)
}

// start makes the broker. The seed is that of its lock-step.
func (n *node) start(options []sim.Option, seed uint64) *Broker {
	n.t.Helper()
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
	b.url = sync.OnceValue(b.listen)
	if len(b.config.server) > 0 {
		b.server() // which may add users
	}
	if n.config.lockStep {
		n.bubble.SetStepper(b.faults())
		b.faults().LockStep(n.bubble, seed)
		n.bubble.Wait() // synctest may still be in its first pass over the timers
	}
	b.failAtLimits()
	n.t.Cleanup(b.end)
	return b
}

// grace is how long an application in a bubble gets to close its connections itself.
const grace = 5 * time.Second

// windDown is how long a bubble's goroutines get to end. One that is asleep when
// the test returns, in a pause before it reconnects, would make synctest panic.
const windDown = 10 * time.Minute

func (b *Broker) end() {
	b.t.Helper()
	if b.bubble != nil {
		defer b.bubble.Leave()
		b.bubble.Wait() // the test's context has ended, and the application may be closing its connections
	}
	if b.report(); b.bubble != nil {
		e := b.host.Lock()
		quiet := e.NextDeadline().At - e.Now() - 1 // no message may reach a test that has ended
		b.host.Unlock()
		b.bubble.Sleep(min(quiet, grace))
	}
	if b.shutDown(); b.bubble != nil {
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

// URL returns the broker's address, and starts to listen on a free loopback port.
// Its credentials always work, over AMQP and HTTP, whatever users are set up before or after. They
// have the name of the default user, or of the first of [server.WithUser], and are bound by no permission.
//
// A synctest bubble cannot wait for a socket, so there nothing listens and the
// URL only works with [Broker.Dial]. It also turns heartbeats off, as they would
// make each simulated day cost real time and hide a deadlock.
func (b *Broker) URL() string {
	path := ""
	if b.vhost != "/" {
		path = url.PathEscape(b.vhost)
	}
	if b.bubble != nil {
		return b.origin("amqp", "127.0.0.1:0") + path + "?heartbeat=0"
	}
	return b.url() + path
}

// URLAs is [Broker.URL] for a client that logs in as a user, and is bound by that user's permissions.
func (b *Broker) URLAs(user, password string) string {
	scheme, rest, _ := strings.Cut(b.URL(), "://")
	_, address, _ := strings.Cut(rest, "@")
	return scheme + "://" + url.UserPassword(user, password).String() + "@" + address
}

func (b *Broker) listen() string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.t.Fatalf("simtest: %v", err)
		return ""
	}
	scheme := "amqp"
	if a := b.config.authority; a != nil {
		l, scheme = a.secure(l), "amqps"
	}
	s := b.server()
	b.serving.Go(func() {
		if err := s.Serve(l); err != nil {
			b.t.Errorf("simtest: %v", err)
		}
	})
	return b.origin(scheme, l.Addr().String())
}

func (b *Broker) origin(scheme, address string) string {
	return scheme + "://" + serve.Of(b.server()).Login.String() + "@" + address + "/"
}

// Dial connects to the broker in memory, or under [WithTLS] by its socket, whatever the network and address:
//
//	amqp.DialConfig(b.URL(), amqp.Config{Dial: b.Dial})
func (b *Broker) Dial(network, address string) (net.Conn, error) {
	if b.config.authority != nil {
		own, _ := url.Parse(b.url())
		return net.Dial("tcp", own.Host)
	}
	return b.server().Dial(network, address)
}

// Handler returns the management HTTP API, for an application that uses it.
// Serve it with net/http/httptest.
func (b *Broker) Handler() http.Handler { return b.server().Handler() }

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
	for _, i := range b.injected() {
		if !i.Struck() {
			b.t.Logf("rabbitsim: an injected fault never struck: %+v", i.given)
		}
	}
	if b.t.Failed() && (b.run == nil || len(b.run.faults) == 0) { // Explore has more to say of a run with faults
		b.t.Logf("%s", b.endOfTrace())
	}
}
