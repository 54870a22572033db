// Package server lets real clients use a [sim.Broker]: it speaks AMQP 0-9-1 as
// RabbitMQ does, over sockets or in memory, and serves part of the management
// HTTP API.
//
// A Go test is better served by package simtest, which sets a server up and
// takes it down.
package server

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
)

// Server connects clients to one broker. It is safe for concurrent use.
//
// While it is open, each call on the broker first takes in what clients have
// already written, and [sim.Broker.Advance] stops at each deadline to let
// consumers answer; see [WithSettleTime].
type Server struct {
	broker     *sim.Broker
	host       *host.Host
	users      map[string]string // passwords by name; nil lets anyone in
	settleTime time.Duration
	detach     func()
	running    sync.WaitGroup

	resumeDue atomic.Bool   // publishers have been unblocked, and their input waits
	activity  chan struct{} // tells Settle to look again

	// Guarded by the host's lock.
	conns     map[*conn]struct{}
	listeners []net.Listener
	serial    uint64
	closed    bool
	unsettled map[*channel]struct{} // those with deliveries since Settle last returned
	grace     time.Duration         // how long Settle is to wait for what it cannot see

	socketsMu sync.Mutex
	sockets   []*socket // oldest first
}

// An Option configures a [Server].
type Option struct{ apply func(*Server) }

// WithUser adds a user, who may use every virtual host. A server with no users
// accepts any credentials.
func WithUser(name, password string) Option {
	return Option{func(s *Server) {
		if s.users == nil {
			s.users = map[string]string{}
		}
		s.users[name] = password
	}}
}

// WithSettleTime sets how long, in real time, [sim.Broker.Advance] waits at one
// deadline for consumers to acknowledge or reject what they have been sent. The
// default is a second, and 0 does not wait.
//
// A channel that lets the time run out is not waited for again until it answers,
// so one that never does costs this time once.
func WithSettleTime(d time.Duration) Option {
	return Option{func(s *Server) { s.settleTime = d }}
}

// New returns a server for b. It listens nowhere until [Server.Serve] is called.
func New(b *sim.Broker, options ...Option) *Server {
	s := &Server{
		broker: b, settleTime: time.Second, activity: make(chan struct{}, 1),
		conns: map[*conn]struct{}{}, unsettled: map[*channel]struct{}{},
	}
	for _, o := range options {
		if o.apply != nil {
			o.apply(s)
		}
	}
	s.host, _ = host.Of(b)
	s.detach = s.host.Attach(shell{s})
	return s
}

// Serve accepts AMQP connections from l, and closes l before it returns. It
// returns nil once the server is closed, and otherwise the listener's error.
func (s *Server) Serve(l net.Listener) error {
	defer func() { _ = l.Close() }()
	if !s.whileOpen(func() { s.listeners = append(s.listeners, l); s.running.Add(1) }) {
		return nil
	}
	defer s.running.Done()
	for {
		nc, err := l.Accept()
		switch {
		case err == nil:
			s.accept(nc)
		case !s.whileOpen(func() {}):
			return nil
		case errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE):
			time.Sleep(50 * time.Millisecond) // until some client leaves
		default:
			return err
		}
	}
}

// whileOpen calls f under the lock, unless the server is closed.
func (s *Server) whileOpen(f func()) bool {
	s.host.Lock()
	defer s.host.Unlock()
	if !s.closed {
		f()
	}
	return !s.closed
}

func (s *Server) accept(nc net.Conn) {
	e := s.host.Lock()
	defer s.host.Unlock()
	if s.closed || e.Refusing() {
		s.running.Go(func() { _ = nc.Close() }) // not under the lock: TLS writes as it closes
		return
	}
	c := s.newConn(nc.RemoteAddr(), nc.LocalAddr())
	sock := &socket{c: c, net: nc, raw: rawConn(nc)}
	c.socket = sock
	s.editSockets(func() { s.sockets = append(s.sockets, sock) })
	s.running.Go(func() {
		sock.run()
		s.editSockets(func() { s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == sock }) })
	})
}

func (s *Server) editSockets(edit func()) {
	s.socketsMu.Lock()
	defer s.socketsMu.Unlock()
	edit()
}

func (s *Server) openSockets() []*socket {
	s.socketsMu.Lock()
	defer s.socketsMu.Unlock()
	return slices.Clone(s.sockets)
}

// Dial connects to the server in memory, whatever the network and address. It
// fits amqp091-go's Config.Dial.
//
// The broker has acted on whatever is written by the time Write returns, and
// the connection may be used inside a testing/synctest bubble.
func (s *Server) Dial(network, address string) (net.Conn, error) {
	e := s.host.Lock()
	defer s.host.Unlock()
	local := memoryAddr("rabbitsim:5672")
	if s.closed || e.Refusing() {
		return nil, &net.OpError{Op: "dial", Net: memoryNetwork, Addr: local, Err: syscall.ECONNREFUSED}
	}
	return &memoryConn{c: s.newConn(memoryAddr(fmt.Sprintf("memory:%d", s.serial+1)), local)}, nil
}

// Close closes the listeners, tells every client that the broker is shutting
// down, and waits for the server's goroutines. The broker stays usable.
func (s *Server) Close() error {
	s.detach()
	shell{s}.Drain()
	var errs []error
	for _, l := range s.shutDown() {
		if err := l.Close(); !errors.Is(err, net.ErrClosed) {
			errs = append(errs, err)
		}
	}
	for _, sock := range s.openSockets() {
		sock.hurry()
	}
	s.running.Wait()
	return errors.Join(errs...)
}

func (s *Server) shutDown() (listeners []net.Listener) {
	e := s.host.Lock()
	defer s.host.Unlock()
	conns := s.oldestFirst()
	var open []*engine.Conn
	for _, c := range conns {
		if c.state == running {
			open = append(open, c.engine)
		}
	}
	e.Shutdown(open)
	for _, c := range conns {
		c.hangUp()
	}
	listeners, s.listeners, s.closed = s.listeners, nil, true
	return listeners
}

func (s *Server) oldestFirst() []*conn {
	return slices.SortedFunc(maps.Keys(s.conns), func(a, b *conn) int { return cmp.Compare(a.serial, b.serial) })
}
