package engine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

// A Peer hears what the broker has to say to a connection. Its methods run under
// the lock, and must neither block nor call the engine.
type Peer interface {
	// Closed is called when the broker closes the connection, after which its
	// channels hear nothing. err is nil if it was dropped without a word.
	Closed(err *queue.Error)
	// Blocked is called when the connection begins or ends to wait for an alarm; see Conn.Waits.
	Blocked(blocked bool)
}

// A Conn is a client's connection.
type Conn struct {
	Name string
	access.Client
	// ClientName and App are for the adapter to set. App names the application that a test has started, or is "".
	ClientName, App string
	// Opened is when it connected.
	Opened Time

	numbered
	v         *VHost
	peer      Peer
	window    queue.Window
	channels  set[*Channel]
	exclusive set[*Queue]
	blocked   bool
	err       error // why it is closed, or nil
}

// ErrClosed is the error of an operation on a channel or connection that has
// closed without an error of its own.
var ErrClosed = errors.New("the channel or its connection is closed")

// Connect is ConnectAs for the broker's owner, under a user's name.
func (e *Engine) Connect(vhost, user, name string, peer Peer) (*Conn, error) {
	return e.ConnectAs(vhost, access.Client{User: user, Owner: true}, name, peer)
}

// ConnectAs opens a connection. The name "" asks for a generated one, and peer may be nil.
func (e *Engine) ConnectAs(vhost string, client access.Client, name string, peer Peer) (*Conn, error) {
	v := e.vhosts[vhost]
	switch {
	case e.faults.refusing, v != nil && v.faults.refusing:
		return nil, ErrRefused
	case v == nil:
		return nil, queue.Errorf(queue.NotAllowed, "vhost %s not found", vhost)
	}
	if err := v.admit(client); err != nil {
		return nil, err
	}
	c := &Conn{Name: name, Client: client, Opened: e.Now(), numbered: numbered{e.nextSerial()}, v: v, peer: peer}
	if name == "" {
		c.Name = fmt.Sprintf("connection-%d", c.serial)
	}
	put(&e.conns, c.serial, c)
	return c, nil
}

// Connections returns the open connections, oldest first.
func (e *Engine) Connections() []*Conn { return oldestFirst(e.conns) }

// Connections returns the virtual host's, oldest first.
func (v *VHost) Connections() []*Conn { return v.e.connectionsOf(v) }

// VHost returns the connection's virtual host.
func (c *Conn) VHost() *VHost { return c.v }

// Peer returns what was given to Connect.
func (c *Conn) Peer() Peer { return c.peer }

// Channels returns the open channels, oldest first.
func (c *Conn) Channels() []*Channel { return c.channels.list() }

// Channel returns the open channel with that number, or nil.
func (c *Conn) Channel(number uint16) *Channel {
	for ch := range c.channels {
		if ch.Number == number {
			return ch
		}
	}
	return nil
}

// Err returns why the connection is closed, or nil.
func (c *Conn) Err() error { return c.err }

// MayWait is false if Waits is, whatever the request.
func (c *Conn) MayWait() bool { return c.blocked || c.v.blocks(c) }

// Waits reports whether the client's next request has to wait for an alarm to end.
// As in RabbitMQ, an alarm only concerns a connection once it publishes, and then
// holds up all of it, acks included.
func (c *Conn) Waits(publishes bool) bool {
	if publishes && c.v.blocks(c) {
		c.setBlocked(true)
	}
	return c.blocked
}

func (c *Conn) setBlocked(blocked bool) {
	if c.blocked != blocked {
		c.blocked = blocked
		if c.peer != nil {
			c.peer.Blocked(blocked)
		}
	}
}

// SetWindow holds back deliveries once about so many bytes of them have gone to
// the connection's outboxes, until Flushed is called.
func (c *Conn) SetWindow(bytes int) { c.window.Size = bytes }

// HasWindow reports whether SetWindow has been called, as a server does for a client that runs beside the test.
func (c *Conn) HasWindow() bool { return c.window.Size > 0 }

// Flushed says that the client is taking what it has been sent. Deliveries that
// were held back then go to the outboxes.
func (c *Conn) Flushed() {
	full := c.window.Full()
	c.window.Used = 0
	if full && c.err == nil {
		for _, ch := range c.Channels() {
			ch.resume()
		}
		_ = c.v.e.finish() // a runaway has no one to be reported to, and shows as a warning
	}
}

// Close is the client's own closing, or the end of its socket. The peer is not told.
func (c *Conn) Close() error {
	if c.err != nil {
		return nil
	}
	c.close(ErrClosed)
	return c.v.e.finish()
}

// Abort is the broker's closing of the connection; err is nil to drop it without a word.
func (c *Conn) Abort(err *queue.Error) error {
	if c.err != nil {
		return nil
	}
	c.abort(err)
	return c.v.e.finish()
}

func (c *Conn) abort(err *queue.Error) {
	detail, reason := &Detail{Conn: c.Name}, ErrClosed
	if err != nil {
		detail.Err, reason = err, err
	}
	c.v.e.record(&Event{Kind: ConnectionClosed, Place: &c.v.place, Detail: detail})
	if c.peer != nil {
		c.peer.Closed(err)
	}
	c.close(reason)
}

// close shuts every channel before it releases any, so that what one returns
// is not sent to another.
func (c *Conn) close(reason error) {
	e := c.v.e
	c.err = cmp.Or(c.err, reason)
	e.note(c.v, c, op.Disconnect{})
	c.stopDeliveries()
	for _, ch := range c.Channels() {
		ch.release(reason)
	}
	for _, q := range c.exclusive.list() {
		q.delete(OwnerClosed, nil)
	}
	delete(e.conns, c.serial)
	e.announce(&Event{Kind: ConnectionEnded, Place: &c.v.place}, Involved{Conn: c})
}

// stopDeliveries fills the window for good.
func (c *Conn) stopDeliveries() { c.window = queue.Window{Size: 1, Used: 1} }

// closeConnections aborts connections all at once: none is sent what another returns.
func (e *Engine) closeConnections(conns []*Conn, err *queue.Error) {
	for _, c := range conns {
		c.stopDeliveries()
	}
	for _, c := range conns {
		c.abort(err)
	}
	e.routeDeadLetters()
}
