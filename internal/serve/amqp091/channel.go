package amqp091

import (
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// channel is the server's side of an AMQP channel, and the engine's Outbox.
type channel struct {
	conn     *conn
	number   uint16
	engine   *engine.Channel
	closing  bool // we have sent channel.close
	publish  publish
	confirms confirms
	sender   *engine.Consumer // of the last delivery
}

func (c *conn) handleChannelFrame(f wire.Frame) {
	if c.recent == nil || c.recent.number != f.Channel {
		c.recent = c.channels[f.Channel]
	}
	ch := c.recent
	switch {
	case ch != nil && ch.closing:
		if f.Type == wire.FrameMethod && c.decode(f) {
			ch.handleClosing()
		}
	case ch != nil && ch.publish.awaits != 0:
		ch.handleContent(f)
	case f.Type != wire.FrameMethod:
		c.fail(queue.UnexpectedFrame, "expected method frame, got non method frame instead")
	case !c.decode(f):
	case ch != nil:
		if ch.confirms.owed > 0 && c.method.ID != wire.BasicPublish {
			ch.sendAcks()
		}
		ch.handleMethod(&c.method)
	case c.method.ID != wire.ChannelOpen:
		c.fail(queue.ChannelError, "expected 'channel.open'")
	case len(c.channels) >= c.channelMax:
		c.method.ID = 0 // RabbitMQ blames no method
		c.fail(queue.NotAllowed, "number of channels opened (%d) has reached the negotiated channel_max (%d)", len(c.channels), c.channelMax)
	case c.admitsChannel():
		ch = &channel{conn: c, number: f.Channel}
		ch.engine, _ = c.engine.OpenChannel(f.Channel, ch) // it fails only on a closed connection
		ch.engine.IgnoresCancel, ch.engine.Framed = !c.capable("consumer_cancel_notify"), true
		c.channels[f.Channel] = ch
		ch.send(&wire.Method{ID: wire.ChannelOpenOK})
	}
}

// handleClosing ignores what the client sent before it saw our channel.close.
func (ch *channel) handleClosing() {
	switch ch.conn.method.ID {
	case wire.ChannelClose: // it crossed ours
		ch.send(&wire.Method{ID: wire.ChannelCloseOK})
	case wire.ChannelCloseOK:
		ch.remove()
	}
}

func (ch *channel) close() {
	ch.forget()
	ch.do(op.CloseChannel{})
	ch.remove()
	ch.send(&wire.Method{ID: wire.ChannelCloseOK})
}

func (ch *channel) remove() {
	delete(ch.conn.channels, ch.number)
	ch.conn.recent = nil
}

// forget lets go of a channel that is ending.
func (ch *channel) forget() {
	if ch.confirms.owed > 0 {
		ch.conn.sendAcks()
	}
	ch.publish = publish{}
}

// do has no use for errors: the engine reports a refusal by closing the channel
// or the connection, and anything else as a warning.
func (ch *channel) do(o op.Op) engine.Result {
	r, _ := ch.conn.server.Host.Do(ch.engine, o)
	return r
}

func (ch *channel) send(m *wire.Method) { ch.conn.send(ch.number, m) }

func (ch *channel) sendContent(m *wire.Method, p message.Properties, msg *message.Message) {
	c := ch.conn
	m.Exchange, m.RoutingKey = msg.Exchange, msg.Key
	buf := wire.AppendMethod(c.link.Begin(), ch.number, m)
	c.link.End(wire.AppendContent(buf, ch.number, &p, msg.Body, c.frameMax))
}

// Consuming implements engine.Outbox.
func (ch *channel) Consuming(c *queue.Consumer) {
	if !ch.conn.method.NoWait {
		ch.send(&wire.Method{ID: wire.BasicConsumeOK, ConsumerTag: c.Tag})
	}
}

// Deliver implements engine.Outbox.
func (ch *channel) Deliver(d *engine.Delivery) {
	ch.conn.link.AwaitFlush()
	if ch.sender == nil || &ch.sender.Consumer != d.Consumer {
		ch.sender = ch.engine.Consumer(d.Consumer.Tag) // nil for direct reply-to
	}
	var from *engine.Queue
	if ch.sender != nil {
		from = ch.sender.Queue
	}
	ch.conn.server.Host.Delivered(ch.engine, from, d)
	if d.Consumer.AutoAck && from != nil {
		ch.conn.autoAcked, ch.conn.autoAckedAt = from.Place, ch.conn.broker.Now()
	}
	m := wire.Method{ID: wire.BasicDeliver, ConsumerTag: d.Consumer.Tag, DeliveryTag: d.Tag, Redelivered: d.Redelivered}
	ch.sendContent(&m, d.Properties(), d.Msg)
}

// Fetched implements engine.Outbox.
func (ch *channel) Fetched(d *engine.Delivery, remaining int) {
	m := wire.Method{ID: wire.BasicGetOK, DeliveryTag: d.Tag, Redelivered: d.Redelivered, Messages: uint32(remaining)}
	ch.sendContent(&m, d.Properties(), d.Msg)
}

// Returned implements engine.Outbox.
func (ch *channel) Returned(m *message.Message) {
	const noRoute = 312
	ch.sendContent(&wire.Method{ID: wire.BasicReturn, Code: noRoute, Text: "NO_ROUTE"}, m.Properties(), m)
}

// Cancelled implements engine.Outbox.
func (ch *channel) Cancelled(c *queue.Consumer) {
	if !ch.engine.IgnoresCancel {
		ch.send(&wire.Method{ID: wire.BasicCancel, ConsumerTag: c.Tag, NoWait: true})
	}
}

// Closed implements engine.Outbox.
func (ch *channel) Closed(err *queue.Error) {
	ch.closing = true
	ch.forget()
	ch.send(closeMethod(wire.ChannelClose, err, ch.conn.method.ID))
}
