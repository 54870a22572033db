// Package amqp091 speaks AMQP 0-9-1 as RabbitMQ does, over the connections of package transport.
package amqp091

import (
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/internal/serve/login"
	"github.com/rabbitsim/rabbitsim/internal/serve/transport"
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

// A Server is what the sessions of one broker share.
type Server struct {
	Host   *host.Host
	Logins *login.Checker
}

// conn is the server's side of an AMQP connection: its transport's Session, and
// the engine's Peer. It is guarded by the host's lock.
type conn struct {
	server *Server
	link   *transport.Conn
	broker *engine.Engine
	door   point.Door
	gate   point.Gate

	// request is the one being put together, and partial has the unfinished ones of other channels. spare may be used again.
	request request
	spare   *request
	partial map[uint16]request
	// lost says that the end of the input has been offered, and confirming that some channel has asked for confirms.
	lost, confirming bool
	// method is the one being carried out, or noMethod. asked is its point, if the gate has wanted that.
	method   *wire.Method
	noMethod wire.Method
	asked    *point.Point
	// held is the output that the gate keeps back.
	held []byte

	state      state
	decoder    wire.Decoder
	properties field.Table // the client's
	client     access.Client
	mechanism  string
	frameMax   int
	channelMax int
	engine     *engine.Conn
	channels   map[uint16]*channel
	recent     *channel // that of the last frame, or nil
	blocked    bool     // it waits for an alarm to end
	// autoAcked is the queue of the last delivery with auto-ack, or nil.
	autoAcked   *engine.Place
	autoAckedAt engine.Time
	watchdog
}

// Begin returns the session of a new connection.
func (s *Server) Begin(link *transport.Conn, e *engine.Engine, door point.Door) transport.Session {
	c := &conn{server: s, link: link, broker: e, door: door, frameMax: e.Profile().MinFrame}
	c.request.conn, c.method, c.gate = c, &c.noMethod, door.Open(c)
	c.wakeIn(handshakeTimeout)
	return c
}

// Cut implements transport.Session.
func (c *conn) Cut(data []byte) int {
	if n := len(wire.ProtocolHeader); c.state == greeting {
		if len(data) < n {
			return 0
		}
		return n
	}
	if c.blocked || c.gate.Full() {
		return 0
	}
	_, n, err := wire.Cut(data, c.frameMax)
	if err != nil {
		c.fail(queue.FrameError, "%v", err)
		c.link.HangUp()
	}
	return n
}

// Handle implements transport.Session.
func (c *conn) Handle(frame []byte) {
	if c.state == greeting {
		c.greet(string(frame))
		return
	}
	if f := wire.Whole(frame); f.Type != wire.FrameHeartbeat || f.Channel != 0 || len(f.Payload) > 0 {
		c.assemble(f)
	}
}

// Blocked implements engine.Peer.
func (c *conn) Blocked(blocked bool) {
	m := wire.Method{ID: wire.ConnectionBlocked, Text: "low on memory"}
	c.blocked = blocked
	if !blocked {
		m.ID = wire.ConnectionUnblocked
		c.server.Host.Defer(c.gate.Retry)
	}
	if c.capable("connection.blocked") {
		c.send(0, &m)
	}
}

// Flushed implements transport.Session.
func (c *conn) Flushed() {
	if c.state == running {
		c.engine.Flushed()
	}
}

// Connection implements transport.Session.
func (c *conn) Connection() *engine.Conn {
	if c.state != running {
		return nil
	}
	return c.engine
}

// handleMethod carries out a method on channel 0.
func (c *conn) handleMethod() {
	switch id := c.method.ID; {
	case c.state == starting && id == wire.ConnectionStartOK:
		c.logIn()
	case c.state == tuning && id == wire.ConnectionTuneOK:
		c.tune()
	case c.state == opening && id == wire.ConnectionOpen:
		c.open()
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
		c.link.HangUp()
	}
}

// fail closes the connection for a fault in the frame at hand.
func (c *conn) fail(code int, format string, args ...any) {
	c.refuse(queue.Errorf(code, format, args...))
}

func (c *conn) refuse(err *queue.Error) {
	switch {
	case c.state == running:
		_ = c.engine.Abort(err)
	case c.state < running:
		c.Closed(err)
	}
}

// Closed implements engine.Peer.
func (c *conn) Closed(err *queue.Error) {
	c.died()
	c.state = closing
	c.forgetChannels()
	if c.silent { // nothing tells the client
		c.wakeIn(0)
		return
	}
	if err == nil {
		c.link.Drop()
		return
	}
	c.send(0, closeMethod(wire.ConnectionClose, err, c.method.ID))
	if c.blocked { // its answer would be stuck behind its publishes
		c.link.HangUp()
		return
	}
	c.wakeIn(closeTimeout)
}

// died follows any end of a running connection but the client's own closing. The broker cannot
// see a client's buffer, so a delivery counts as on the way until it is read, and for a minute.
func (c *conn) died() {
	if c.state == running && c.autoAcked != nil && (!c.link.Idle() || c.broker.Now()-c.autoAckedAt < time.Minute) {
		c.server.Host.Warn(explain.AutoAckCut(c.autoAcked))
	}
}

func closeMethod(id wire.ID, err *queue.Error, cause wire.ID) *wire.Method {
	return &wire.Method{ID: id, Code: uint16(err.Code), Text: err.Text, Cause: cause}
}

// Lost implements transport.Session.
func (c *conn) Lost() {
	if !c.lost && c.state != closed {
		c.lost = true
		c.gate.Take(&request{conn: c})
	}
}

// Ended implements transport.Session.
func (c *conn) Ended() {
	c.gate.Ended()
	c.died()
	c.leave()
	c.state = closed
	c.timer.Stop()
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
	c.channels, c.recent = nil, nil
}
