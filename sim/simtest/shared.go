package simtest

import (
	"errors"
	"fmt"
	"sync"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A Shared is one broker for all the tests of a package, whose application reads
// its URL only once. Start it in TestMain:
//
//	shared, err = simtest.NewShared()
//	os.Setenv("AMQP_URL", shared.URL())
type Shared struct {
	whole *Broker
	log   *mainLog

	mu    sync.Mutex
	taken map[string]*sync.Mutex
	made  int
}

// NewShared returns a broker that listens on a free loopback port until it is closed. It takes the options of [New].
func NewShared(options ...sim.Option) (*Shared, error) {
	s := &Shared{log: &mainLog{}, taken: map[string]*sync.Mutex{}}
	if s.whole = New(s.log, options...); s.log.err() == nil {
		s.whole.URL()
	}
	if err := s.log.err(); err != nil {
		return nil, err
	}
	return s, nil
}

// URL returns the address of the virtual host "/".
func (s *Shared) URL() string { return s.whole.URL() }

// Broker returns the whole broker, to be set up before the tests.
func (s *Shared) Broker() *sim.Broker { return s.whole.Broker }

// Close closes every connection, and stops listening.
func (s *Shared) Close() error {
	s.whole.shutDown()
	return s.log.err()
}

// VHost gives a test a virtual host until it ends. Its trace, losses, warnings and
// faults are its own, and count from now. The clock is that of all, so Advance and
// AdvanceUntil end the test if another test has a message or a queue that waits for the clock.
//
// The name "" asks for a new one, which is deleted afterwards. One that is named,
// such as "/", stays as the test leaves it, and tests that name the same one take turns.
func (s *Shared) VHost(t TB, name string) *Broker {
	t.Helper()
	if host.InBubble() {
		t.Fatalf("simtest: a shared broker cannot be used in a synctest bubble; call New there")
	}
	vhost, turn := s.reserve(name)
	turn.Lock()
	t.Cleanup(turn.Unlock)
	t.Cleanup(s.whole.host.Reserve(vhost, t.Name()))
	view, err := s.whole.Broker.VHost(vhost)
	if err != nil {
		t.Fatalf("simtest: %v", err)
	}
	host.ViewOf(view).Alone = true
	w := s.whole
	b := &Broker{view, vhost, &node{t: t, config: w.config, host: w.host, shared: true, server: w.server, address: w.address, apps: w.apps}}
	stopLedger := b.keepLedger(&ledger.Ledger{VHost: vhost})
	b.inVHost(func(v *engine.VHost) {
		v.BeginAfresh()
		b.host.ForgetWarnings(vhost)
	})
	b.failAtLimits()
	t.Cleanup(func() {
		t.Helper()
		b.report()
		var armed []*fault.Armed
		for _, i := range b.injected() {
			armed = append(armed, i.armed)
		}
		b.parts().Faults.Withdraw(armed)
		b.host.Frozen(func(*engine.Engine) { stopLedger() })
		last := []op.Op{op.NackNext{}, op.RefuseConnections{}, op.BlockPublishers{}}
		if name == "" {
			last = []op.Op{op.DeleteVHost{}}
		}
		b.inVHost(func(v *engine.VHost) {
			for _, o := range last {
				_, _ = b.host.Admin(v, o) // a runaway shows as a warning
			}
			b.host.ForgetWarnings(vhost)
		})
	})
	return b
}

func (s *Shared) reserve(name string) (vhost string, turn *sync.Mutex) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name == "" {
		s.made++
		return fmt.Sprint("test-", s.made), new(sync.Mutex)
	}
	if s.taken[name] == nil {
		s.taken[name] = new(sync.Mutex)
	}
	return name, s.taken[name]
}

func (b *Broker) inVHost(f func(*engine.VHost)) {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	if v := e.VHost(b.vhost); v != nil {
		f(v)
	}
}

// A mainLog stands in for a test in TestMain, and keeps the errors.
type mainLog struct {
	mu   sync.Mutex
	errs []error
}

func (l *mainLog) err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.Join(l.errs...)
}

func (l *mainLog) Errorf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.errs = append(l.errs, fmt.Errorf(format, args...))
}

func (l *mainLog) Fatalf(format string, args ...any) { l.Errorf(format, args...) }
func (l *mainLog) Failed() bool                      { return l.err() != nil }
func (*mainLog) Cleanup(func())                      {}
func (*mainLog) Helper()                             {}
func (*mainLog) Logf(string, ...any)                 {}
func (*mainLog) Name() string                        { return "TestMain" }
