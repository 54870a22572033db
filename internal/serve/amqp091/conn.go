package server

import (
	"net"
	"sync/atomic"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// A state is how far a connection has come.
type state uint8

const (
	greeting state = iota // before the protocol header
	starting
	tuning
	opening
	running
	closing // one side has sent connection.close
	closed
)

func (s state) String() string {
	return [...]string{"greeting", "starting", "tuning", "opening", "running", "closing", "closed"}[s]
}

// conn is the server's side of an AMQP connection, and the engine's Peer.
type conn struct {
	server        *Server
	serial        uint64
	client, local net.Addr
	socket        *socket // nil in memory
	out           output

	full      atomic.Bool // so much input is held that the socket is left unread
	room      chan struct{}
	dropped   atomic.Bool // cut off without a word
	attention atomic.Bool // the engine or held input waits for output to be taken

	// Guarded by the host's lock.
	state      state
	held       []byte // input that is incomplete, or has to wait
	decoder    wire.Decoder
	method     wire.Method // the one being carried out; its ID is 0 between methods
	properties field.Table // the client's
	user       string
	frameMax   int
	channelMax int
	engine     *engine.Conn
	channels   map[uint16]*channel
	blocked    bool // it has published during an alarm
	watchdog
}

func (s *Server) newConn(client, local net.Addr) *conn {
	s.serial++
	c := &conn{server: s, serial: s.serial, client: client, local: local, frameMax: minFrameMax, room: make(chan struct{}, 1)}
	c.out.changed.L = &c.out.mu
	s.conns[c] = struct{}{}
	c.wakeIn(handshakeTimeout)
	return c
}

// handle carries out one frame.
func (c *conn) handle(e *engine.Engine, f wire.Frame) {
	switch {
	case c.state == closing:
		if f.Channel == 0 && f.Type == wire.FrameMethod && c.decoder.Method(f.Payload, &c.method) == nil {
			c.handleClosing()
		}
	case f.Type == wire.FrameHeartbeat && f.Channel == 0 && len(f.Payload) == 0:
	case f.Type != wire.FrameMethod && f.Type != wire.FrameHeader && f.Type != wire.FrameBody &&
		(f.Type != wire.FrameHeartbeat || len(f.Payload) > 0):
		c.fail(queue.FrameError, "%v: unknown_frame", f)
	case f.Channel == 0 && f.Type == wire.FrameMethod:
		if c.decode(f) {
			c.handleMethod(e)
		}
	case f.Channel == 0 || f.Type == wire.FrameHeartbeat || c.state != running:
		c.fail(queue.UnexpectedFrame, "%v", f)
	default:
		c.handleChannelFrame(f)
	}
	c.method.ID = 0
}

func (c *conn) decode(f wire.Frame) bool {
	err := c.decoder.Method(f.Payload, &c.method)
	if err != nil {
		c.fail(queue.FrameError, "%v", err)
	}
	return err == nil
}

// handleMethod carries out a method on channel 0.
func (c *conn) handleMethod(e *engine.Engine) {
	switch id := c.method.ID; {
	case c.state == starting && id == wire.ConnectionStartOK:
		c.logIn()
	case c.state == tuning && id == wire.ConnectionTuneOK:
		c.tune()
	case c.state == opening && id == wire.ConnectionOpen:
		c.open(e)
	case c.state == running && id == wire.ConnectionUpdateSecret:
		c.send(0, &wire.Method{ID: wire.ConnectionUpdateSecretOK})
	case c.state == running && id == wire.ConnectionClose:
		// The client hangs up first: amqp091-go would take our doing so for a failure.
		c.leave()
		c.send(0, &wire.Method{ID: wire.ConnectionCloseOK})
		c.wakeIn(closeTimeout)
	default:
		c.fail(queue.ChannelError, "unexpected method in connection state %v", c.state)
	}
}

func (c *conn) handleClosing() {
	switch c.method.ID {
	case wire.ConnectionClose: // it crossed ours
		c.send(0, &wire.Method{ID: wire.ConnectionCloseOK})
	case wire.ConnectionCloseOK:
		c.hangUp()
	}
}

func (c *conn) send(channel uint16, m *wire.Method) {
	c.out.end(wire.AppendMethod(c.out.begin(), channel, m))
}

// fail closes the connection for a fault in the frame at hand.
func (c *conn) fail(code int, format string, args ...any) {
	switch err := queue.Errorf(code, format, args...); {
	case c.state == running:
		_ = c.engine.Abort(err)
	case c.state < running:
		c.Closed(err)
	}
}

// Closed implements engine.Peer.
func (c *conn) Closed(err *queue.Error) {
	c.state = closing
	c.forgetChannels()
	if err == nil {
		c.dropped.Store(true)
	} else {
		c.send(0, closeMethod(wire.ConnectionClose, err, c.method.ID))
	}
	// The answer of a blocked client would be stuck behind its publishes.
	if err == nil || c.blocked {
		c.hangUp()
		return
	}
	c.wakeIn(closeTimeout)
}

func closeMethod(id wire.ID, err *queue.Error, cause wire.ID) *wire.Method {
	return &wire.Method{ID: id, Code: uint16(err.Code), Text: err.Text, Cause: cause}
}

// lost is called when the client's end has gone.
func (c *conn) lost() {
	c.server.host.Lock()
	defer c.server.host.Unlock()
	c.hangUp()
}

// hangUp ends the connection. What has been sent is still delivered.
func (c *conn) hangUp() {
	if c.state == closed {
		return
	}
	c.leave()
	c.state = closed
	c.timer.Stop()
	c.hold(nil)
	c.out.close()
	if c.socket != nil {
		_ = c.socket.net.SetDeadline(time.Now().Add(linger))
	}
	delete(c.server.conns, c)
}

// leave takes the connection out of the engine, if it is still there.
func (c *conn) leave() {
	if c.state == running {
		c.state = closing
		c.forgetChannels()
		_ = c.engine.Close() // a runaway has no one to be reported to, and shows as a warning
	}
}

func (c *conn) forgetChannels() {
	for _, ch := range c.channels {
		ch.forget()
	}
	c.channels = nil
}
