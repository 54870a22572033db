// Package transport moves whole frames between clients and a protocol's
// sessions, over sockets or in memory, through a queue in each direction.
package transport

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A Server has the connections of one broker. It is safe for concurrent use.
type Server struct {
	host    *host.Host
	begin   func(*Conn, *engine.Engine, point.Door) Session
	running sync.WaitGroup

	// Guarded by the host's lock.
	conns     map[*Conn]struct{}
	listeners []net.Listener
	serial    uint64
	closed    bool

	socketsMu sync.Mutex
	sockets   []*socket // oldest first
}

// New returns a server that calls begin, under the lock, for the session of each connection.
func New(h *host.Host, begin func(*Conn, *engine.Engine, point.Door) Session) *Server {
	return &Server{host: h, begin: begin, conns: map[*Conn]struct{}{}}
}

func (s *Server) newConn(e *engine.Engine, door point.Door, client, local net.Addr) *Conn {
	s.serial++
	c := &Conn{server: s, serial: s.serial, Client: client, Local: local, room: make(chan struct{}, 1)}
	c.out.changed.L = &c.out.mu
	s.conns[c] = struct{}{}
	c.session = s.begin(c, e, door)
	return c
}

// Drain hands the sessions all that clients have already written.
func (s *Server) Drain() {
	for _, sock := range s.openSockets() {
		sock.drain()
	}
}

// Serve accepts connections from l, and closes l before it returns. It
// returns nil once the server is closed, and otherwise the listener's error.
func (s *Server) Serve(l net.Listener, door point.Door) error {
	defer func() { _ = l.Close() }()
	if !s.whileOpen(func() { s.listeners = append(s.listeners, l); s.running.Add(1) }) {
		return nil
	}
	defer s.running.Done()
	for {
		nc, err := l.Accept()
		switch {
		case err == nil:
			s.accept(nc, door)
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

func (s *Server) accept(nc net.Conn, door point.Door) {
	e := s.host.Lock()
	defer s.host.Unlock()
	if s.closed || e.Refusing() || !door.Admits() {
		s.running.Go(func() { _ = nc.Close() }) // not under the lock: TLS writes as it closes
		return
	}
	c := s.newConn(e, door, nc.RemoteAddr(), nc.LocalAddr())
	sock := &socket{c: c, net: nc, raw: rawConn(nc)}
	if c.socket = sock; sock.raw == nil {
		sock.wrapped.under = unwrap(nc)
	}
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

// Dial connects in memory.
func (s *Server) Dial(door point.Door) (net.Conn, error) {
	e := s.host.Lock()
	defer s.host.Unlock()
	local := memoryAddr("rabbitsim:5672")
	if s.closed || e.Refusing() || !door.Admits() {
		return nil, &net.OpError{Op: "dial", Net: memoryNetwork, Addr: local, Err: syscall.ECONNREFUSED}
	}
	return &memoryConn{c: s.newConn(e, door, memoryAddr(fmt.Sprintf("memory:%d", s.serial+1)), local), inBubble: host.InBubble()}, nil
}

// Close closes the listeners, tells every client that the broker is shutting
// down, and waits for the server's goroutines. The broker stays usable.
func (s *Server) Close() error {
	s.Drain()
	var errs []error
	for _, l := range s.shutDown() {
		if err := l.Close(); !errors.Is(err, net.ErrClosed) {
			errs = append(errs, err)
		}
	}
	for _, sock := range s.openSockets() {
		sock.expire(0, 100*time.Millisecond)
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
		if connection := c.session.Connection(); connection != nil {
			open = append(open, connection)
		}
	}
	e.Shutdown(open)
	for _, c := range conns {
		c.HangUp()
	}
	listeners, s.listeners, s.closed = s.listeners, nil, true
	return listeners
}

func (s *Server) oldestFirst() []*Conn {
	return slices.SortedFunc(maps.Keys(s.conns), func(a, b *Conn) int { return cmp.Compare(a.serial, b.serial) })
}
