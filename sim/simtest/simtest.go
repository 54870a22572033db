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
package simtest

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/rabbitsim/rabbitsim/internal/host"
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
	t       TB
	config  config
	host    *host.Host
	bubble  bool
	changed chan struct{} // made by the first Await

	server  func() *server.Server
	url     func() string
	serving sync.WaitGroup
}

type config struct {
	server         []server.Option
	awaitTimeout   time.Duration
	failOnWarnings bool
	allowed        []string
}

// option has the type of sim's options so that New takes both kinds.
type option struct {
	sim.Option
	set func(*config)
}

// ForSimtest lets sim.New say what is wrong if it is given one.
func (option) ForSimtest() {}

// WithServer is an option for [New] alone, which passes options to [server.New].
func WithServer(options ...server.Option) sim.Option {
	return option{set: func(c *config) { c.server = append(c.server, options...) }}
}

// WithAwaitTimeout is an option for [New] alone, which sets how long the Await
// methods wait. The default is 10 seconds.
func WithAwaitTimeout(d time.Duration) sim.Option {
	return option{set: func(c *config) { c.awaitTimeout = d }}
}

// FailOnWarnings is an option for [New] alone. It fails the test, when it ends,
// for each warning whose code is not among those given.
func FailOnWarnings(except ...string) sim.Option {
	return option{set: func(c *config) { c.failOnWarnings, c.allowed = true, append(c.allowed, except...) }}
}

// New returns a broker that lasts until the test ends. It then logs its
// warnings and, if the test has failed, the end of its trace, and closes every
// connection. It takes the options of package sim as well as those here.
func New(t TB, options ...sim.Option) *Broker {
	t.Helper()
	b := &Broker{node: &node{t: t, config: config{awaitTimeout: 10 * time.Second}, bubble: inBubble()}}
	var forSim []sim.Option
	if b.bubble {
		forSim = append(forSim, sim.WithClock(clock.New()))
	}
	for _, o := range options {
		if own, ok := o.(option); ok {
			own.set(&b.config)
		} else {
			forSim = append(forSim, o)
		}
	}
	b.Broker = sim.New(forSim...)
	b.host, b.vhost = host.Of(b.Broker)
	// A server makes Advance stop at each deadline, so there is none until it is needed.
	b.server = sync.OnceValue(func() *server.Server { return server.New(b.Broker, b.config.server...) })
	b.url = sync.OnceValue(b.listen)
	t.Cleanup(func() {
		t.Helper()
		b.report()
		if err := errors.Join(b.server().Close(), b.Close()); err != nil {
			t.Errorf("simtest: %v", err)
		}
		b.serving.Wait()
	})
	return b
}

// inBubble tells by the time, which in a bubble alone has no monotonic reading.
func inBubble() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal would ignore that reading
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
//
// A synctest bubble cannot wait for a socket, so there nothing listens and the
// URL only works with [Broker.Dial]. It also turns heartbeats off, as they would
// make each simulated day cost real time and hide a deadlock.
func (b *Broker) URL() string {
	path := ""
	if b.vhost != "/" {
		path = url.PathEscape(b.vhost)
	}
	if b.bubble {
		return "amqp://guest:guest@127.0.0.1:0/" + path + "?heartbeat=0"
	}
	return b.url() + path
}

func (b *Broker) listen() string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.t.Fatalf("simtest: %v", err)
	}
	s := b.server()
	b.serving.Go(func() {
		if err := s.Serve(l); err != nil {
			b.t.Errorf("simtest: %v", err)
		}
	})
	return "amqp://guest:guest@" + l.Addr().String() + "/"
}

// Dial connects to the broker in memory, whatever the network and address:
//
//	amqp.DialConfig(b.URL(), amqp.Config{Dial: b.Dial})
func (b *Broker) Dial(network, address string) (net.Conn, error) {
	return b.server().Dial(network, address)
}

// Handler returns the management HTTP API, for an application that uses it.
// Serve it with net/http/httptest.
func (b *Broker) Handler() http.Handler { return b.server().Handler() }

// Advance moves the clock on by d, and ends the test if it cannot.
//
// In a synctest bubble it sleeps, and then waits until the application has done
// all it can. Elsewhere it stops at each deadline and gives connected consumers
// a bounded moment to answer what they were sent; see [server.WithSettleTime].
func (b *Broker) Advance(d time.Duration) {
	b.t.Helper()
	var err error
	if b.bubble && b.host.Real() {
		_, err = b.host.Lock().Target(d)
		if b.host.Unlock(); err == nil {
			time.Sleep(d)
		}
	} else {
		b.quiesce()
		err = b.Broker.Advance(d)
	}
	if err != nil {
		b.t.Fatalf("simtest: %v", err)
	}
	b.quiesce()
}

// quiesce lets the application finish what it can do now. Only a bubble can tell when it has.
func (b *Broker) quiesce() {
	if b.bubble {
		b.host.Lock() // acts on a deadline at this very instant, whose timer may not have run
		b.host.Unlock()
		synctest.Wait()
	}
}

// report logs what the test should know at its end.
func (b *Broker) report() {
	b.t.Helper()
	for _, w := range b.Warnings() {
		if b.config.failOnWarnings && !slices.Contains(b.config.allowed, w.Code) {
			b.t.Errorf("rabbitsim warning: %v", w)
		} else {
			b.t.Logf("rabbitsim warning: %v", w)
		}
	}
	if b.t.Failed() {
		b.t.Logf("%s", b.endOfTrace())
	}
}
