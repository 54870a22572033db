package server

import (
	"encoding/binary"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

const (
	// window is about how many bytes of deliveries may wait for a client that is
	// not reading. The rest stay in their queues.
	window = 1 << 20
	// maxUnsent is how much output of any kind may wait before the client's
	// requests do too. It leaves room for a few of the largest messages.
	maxUnsent = 64 << 20
	// maxHeld is how much waiting input is read from a socket.
	maxHeld = 1 << 20
)

// receive takes bytes from the client, and keeps no reference to them.
func (c *conn) receive(data []byte) {
	e := c.server.host.Lock()
	defer c.server.host.Unlock()
	c.silences = 0
	if len(c.held) > 0 {
		c.held = append(c.held, data...)
		c.proceed(e)
	} else {
		c.hold(append(c.held, c.consume(e, data)...))
	}
}

// proceed carries out as much of the held input as it can.
func (c *conn) proceed(e *engine.Engine) {
	held := c.held
	switch rest := c.consume(e, held); {
	case len(rest) == len(held):
		c.hold(held)
	case cap(held) > maxHeld && len(rest) > 0: // too much to move each time
		c.hold(rest)
	default:
		c.hold(append(held[:0], rest...))
	}
}

func (c *conn) hold(input []byte) {
	if c.state == closed || len(input) == 0 && cap(input) > maxHeld {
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
func (c *conn) awaitRoom() {
	for c.full.Load() {
		<-c.room
	}
}

// consume carries out the frames of data, and returns what is incomplete or has to wait.
func (c *conn) consume(e *engine.Engine, data []byte) []byte {
	if c.state == greeting {
		n := len(wire.ProtocolHeader)
		if len(data) < n {
			return data
		}
		c.greet(e, string(data[:n]))
		data = data[n:]
	}
	for c.state != closed {
		if c.blocked || c.congested() {
			return data
		}
		f, n, err := wire.Cut(data, c.frameMax)
		switch {
		case err != nil:
			c.fail(queue.FrameError, "%v", err)
			c.hangUp()
		case n == 0:
			return data
		case e.Blocked() && c.state == running && isPublish(f):
			c.block()
		default:
			c.handle(e, f)
			data = data[n:]
		}
	}
	return nil
}

func (c *conn) congested() bool {
	if c.out.unsent.Load() < maxUnsent {
		return false
	}
	c.attention.Store(true)
	return c.out.unsent.Load() >= maxUnsent // unless it went before sent could see the flag
}

// sent is called, without the lock, when the client has taken n bytes.
func (c *conn) sent(n int) {
	if n == 0 || c.out.unsent.Add(-int64(n)) >= window || !c.attention.Load() {
		return
	}
	e := c.server.host.Lock()
	defer c.server.host.Unlock()
	c.attention.Store(false)
	if c.state == running {
		c.engine.Flushed()
	}
	c.proceed(e)
}

// isPublish reports whether f is any part of a publish.
func isPublish(f wire.Frame) bool {
	if f.Type == wire.FrameMethod {
		return len(f.Payload) >= 4 && wire.ID(binary.BigEndian.Uint32(f.Payload)) == wire.BasicPublish
	}
	return f.Type == wire.FrameHeader || f.Type == wire.FrameBody
}

// block stops listening to the client. As in RabbitMQ, an alarm only concerns a
// connection once it publishes, and then holds up all of it, acks included.
func (c *conn) block() {
	c.blocked = true
	c.server.stir()
	if c.capable("connection.blocked") {
		c.send(0, &wire.Method{ID: wire.ConnectionBlocked, Text: "low on memory"})
	}
}

// Blocked implements engine.Peer.
func (c *conn) Blocked(blocked bool) {
	if s := c.server; !blocked && c.blocked && !s.resumeDue.Swap(true) {
		s.running.Go(s.resumePublishers) // a peer must not call the engine
	}
}

// resumePublishers lets blocked connections go on, oldest first. A look calls it
// too, so that it makes no difference when the goroutine gets to run.
func (s *Server) resumePublishers() {
	if !s.resumeDue.Load() {
		return
	}
	e := s.host.Lock()
	defer s.host.Unlock()
	s.resumeDue.Store(false)
	for _, c := range s.oldestFirst() {
		if c.blocked && !e.Blocked() {
			c.blocked = false
			if c.capable("connection.blocked") {
				c.send(0, &wire.Method{ID: wire.ConnectionUnblocked})
			}
			c.proceed(e)
		}
	}
}
