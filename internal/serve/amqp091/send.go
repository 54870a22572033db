package amqp091

import (
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// send offers a method that has no content to the gate, and does as that says.
func (c *conn) send(channel uint16, m *wire.Method) {
	action := point.Pass
	if c.gate.Watching() {
		action = c.gate.Send(c.replyPoint(channel, m.ID))
	}
	c.sendMethod(action, channel, m)
}

func (c *conn) sendMethod(action point.Action, channel uint16, m *wire.Method) {
	c.write(action, func(buf []byte) []byte { return wire.AppendMethod(buf, channel, m) })
}

func (c *conn) write(action point.Action, appendFrames func([]byte) []byte) {
	switch action {
	case point.Pass:
		c.link.End(appendFrames(c.link.Begin()))
	case point.Hold:
		c.held = appendFrames(c.held)
	}
}

// Release implements point.Session.
func (c *conn) Release() {
	c.link.End(append(c.link.Begin(), c.held...))
	c.held = nil
}

// ReadOn implements point.Session.
func (c *conn) ReadOn() { c.link.Resume() }

// Silence implements point.Session.
func (c *conn) Silence() { c.silent = true }

// Sever implements point.Session.
func (c *conn) Sever() { c.link.Sever() }

// HangUp implements point.Session.
func (c *conn) HangUp() { c.link.HangUp() }
