package transport

import (
	"fmt"
	"net"
	"sync/atomic"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

const (
	// Window is about how many bytes of deliveries may wait for a client that is
	// not reading. The rest stay in their queues.
	Window = 1 << 20
	// maxUnsent is how much output of any kind may wait before the client's
	// requests do too. It leaves room for a few of the largest messages.
	maxUnsent = 64 << 20
	// maxHeld is how much waiting input is read from a socket.
	maxHeld = 1 << 20
	// maxUnread is how much may wait in memory, where a write cannot be made to.
	maxUnread = 64 << 20
)

// A Session is a protocol's side of a connection. Its methods run under the host's lock.
type Session interface {
	// Cut returns the length of the first frame of data, or 0 if that has not all arrived, or has to wait for Resume.
	Cut(data []byte) int
	// Handle takes a frame, and keeps no reference to it.
	Handle(frame []byte)
	// Flushed says that the client is taking what it has been sent.
	Flushed()
	// Lost says that the client's end has gone, perhaps more than once. The session is to hang up.
	Lost()
	// Ended says that the connection is over.
	Ended()
	// Connection returns the engine's side, or nil if it is not open.
	Connection() *engine.Conn
}

// A Conn carries one client's frames to and from its session. Its exported methods need the host's lock.
type Conn struct {
	// Client and Local are the two ends.
	Client, Local net.Addr

	server *Server
	serial uint64
	socket *socket // nil in memory
	out    output

	full      atomic.Bool // so much input is held that the socket is left unread
	room      chan struct{}
	dropped   atomic.Bool // cut off without a word
	attention atomic.Bool // the engine or held input waits for output to be taken

	// Guarded by the host's lock.
	session Session
	held    []byte // input that is incomplete, or has to wait
	flood   error  // set for good once too much has been held
	heard   bool
	ended   bool
}

// InMemory reports whether the connection has no socket.
func (c *Conn) InMemory() bool { return c.socket == nil }

// Begin returns the buffer to append whole frames to; End takes it back.
func (c *Conn) Begin() []byte { return c.out.begin() }

// End sends what has been appended since Begin.
func (c *Conn) End(buf []byte) { c.out.end(buf) }

// Idle reports whether the client has taken all that it was sent.
func (c *Conn) Idle() bool { return c.out.unsent.Load() == 0 }

// AwaitFlush asks for a call of the session's Flushed.
func (c *Conn) AwaitFlush() { c.attention.Store(true) }

// Heard reports whether the client has spoken since the last call, or cannot as its input is left unread.
func (c *Conn) Heard() bool {
	heard := c.heard || c.full.Load()
	c.heard = false
	return heard
}

// Resume goes on with the input that had to wait, before the lock is given back.
func (c *Conn) Resume() { c.server.host.Defer(c.proceed) }

// Sever ends the connection for the client, whose writes fail from now on, and does not tell the session.
func (c *Conn) Sever() {
	c.dropped.Store(true)
	c.out.close()
}

// Drop is HangUp without a word.
func (c *Conn) Drop() {
	c.Sever()
	c.HangUp()
}

// HangUp ends the connection. What has been sent is still delivered.
func (c *Conn) HangUp() {
	if c.ended {
		return
	}
	c.ended = true
	c.session.Ended()
	c.hold(nil)
	c.out.close()
	if c.socket != nil {
		c.socket.expire(linger, linger)
	}
	delete(c.server.conns, c)
}

// lost is called when the client's end has gone.
func (c *Conn) lost() {
	c.server.host.Lock()
	defer c.server.host.Unlock()
	c.session.Lost()
}

// receive takes bytes from the client, and keeps no reference to them. It can fail only in memory.
func (c *Conn) receive(data []byte) error {
	e := c.server.host.Lock()
	defer c.server.host.Unlock()
	c.heard = true
	switch {
	case c.flood != nil:
	case len(c.held) == 0:
		c.hold(append(c.held, c.consume(data)...))
	case len(c.held) > maxUnread+e.Profile().MaxBody && c.InMemory():
		c.refuseFlood(e)
	default:
		c.held = append(c.held, data...)
		c.proceed()
	}
	return c.flood
}

func (c *Conn) refuseFlood(e *engine.Engine) {
	vhost, why := e.Options().Access.VHost, "it does not read the replies, or a fault holds it up"
	if conn := c.session.Connection(); conn != nil {
		if vhost = conn.VHost().Name; conn.Waits(false) {
			why = "publishers are blocked"
		}
	}
	c.flood = fmt.Errorf("a client has written %d MiB that the broker has not taken, as %s: "+
		"a socket would make it wait, but in memory that could freeze the test, so the write fails", (maxUnread+e.Profile().MaxBody)>>20, why)
	c.server.host.Warn(explain.UnreadRequests(vhost, c.flood))
}

// proceed carries out as much of the held input as it can.
func (c *Conn) proceed() {
	held := c.held
	switch rest := c.consume(held); {
	case len(rest) == len(held):
		c.hold(held)
	case cap(held) > maxHeld && len(rest) > 0: // too much to move each time
		c.hold(rest)
	default:
		c.hold(append(held[:0], rest...))
	}
}

func (c *Conn) hold(input []byte) {
	if c.ended || len(input) == 0 && cap(input) > maxHeld {
		input = nil
	}
	c.held = input
	if full := len(input) >= maxHeld; full != c.full.Load() {
		c.full.Store(full)
		select {
		case c.room <- struct{}{}:
		default:
		}
	}
}

// awaitRoom returns when more input is welcome.
func (c *Conn) awaitRoom() {
	for c.full.Load() {
		<-c.room
	}
}

// consume carries out the frames of data, and returns what is incomplete or has to wait.
func (c *Conn) consume(data []byte) []byte {
	for !c.ended && !c.congested() {
		n := c.session.Cut(data)
		if n == 0 {
			break
		}
		c.session.Handle(data[:n])
		data = data[n:]
	}
	return data
}

func (c *Conn) congested() bool {
	if c.out.unsent.Load() < maxUnsent {
		return false
	}
	c.attention.Store(true)
	return c.out.unsent.Load() >= maxUnsent // unless it went before sent could see the flag
}

// sent is called, without the lock, when the client has taken n bytes.
func (c *Conn) sent(n int) {
	if n == 0 || c.out.unsent.Add(-int64(n)) >= Window || !c.attention.Load() {
		return
	}
	c.server.host.Lock()
	defer c.server.host.Unlock()
	c.attention.Store(false)
	c.session.Flushed()
	c.proceed()
}
