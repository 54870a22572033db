package amqp091

import (
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// channel is the server's side of an AMQP channel, and the engine's Outbox.
type channel struct {
	conn     *conn
	number   uint16
	engine   *engine.Channel
	closing  bool // we have sent channel.close
	confirms confirms
	sender   *engine.Consumer // of the last delivery
	last     *point.Point     // of the last request, if the gate has wanted it
}

// channelAt returns the channel with that number, or nil.
func (c *conn) channelAt(number uint16) *channel {
	if c.recent == nil || c.recent.number != number {
		c.recent = c.channels[number]
	}
	return c.recent
}

func (c *conn) handleOnChannel(r *request) {
	ch := c.channelAt(r.channel)
	switch {
	case ch != nil && ch.closing && (r.flaw == nil || r.flaw.Code != queue.FrameError || r.method.ID == wire.BasicPublish):
		ch.handleClosing()
	case r.kind != wire.FrameMethod:
		c.fail(queue.UnexpectedFrame, "expected method frame, got non method frame instead")
	case r.flaw != nil:
		c.refuse(r.flaw)
	case ch != nil && r.method.ID == wire.BasicPublish:
		ch.publish(r)
	case ch != nil:
		ch.sendAcks()
		ch.handleMethod(c.method)
	case c.method.ID != wire.ChannelOpen:
		c.fail(queue.ChannelError, "expected 'channel.open'")
	case len(c.channels) >= c.channelMax:
		c.method.ID = 0 // RabbitMQ blames no method
		c.fail(queue.NotAllowed, "number of channels opened (%d) has reached the negotiated channel_max (%d)", len(c.channels), c.channelMax)
	case c.admitsChannel():
		ch = &channel{conn: c, number: r.channel}
		ch.engine, _ = c.engine.OpenChannel(r.channel, ch) // it fails only on a closed connection
		ch.engine.IgnoresCancel, ch.engine.Framed = !c.capable("consumer_cancel_notify"), true
		c.channels[r.channel] = ch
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
}

// do has no use for errors: the engine reports a refusal by closing the channel
// or the connection, and anything else as a warning.
func (ch *channel) do(o op.Op) engine.Result {
	r, _ := ch.conn.server.Host.Do(ch.engine, o)
	return r
}

func (ch *channel) send(m *wire.Method) { ch.conn.send(ch.number, m) }

func (ch *channel) sendContent(action point.Action, m *wire.Method, p message.Properties, msg *message.Message) {
	m.Exchange, m.RoutingKey = msg.Exchange, msg.Key
	ch.conn.write(action, func(buf []byte) []byte {
		return wire.AppendContent(wire.AppendMethod(buf, ch.number, m), ch.number, &p, msg.Body, ch.conn.frameMax)
	})
}

func (ch *channel) publish(r *request) {
	m := &r.method
	if m.Immediate {
		ch.conn.fail(queue.NotImplemented, "immediate=true")
		return
	}
	if err := ch.engine.CheckSize(r.size); err != nil {
		ch.engine.Fail(err)
		return
	}
	o := op.Publish{Exchange: m.Exchange, Key: m.RoutingKey, Flags: op.Mandatory.If(m.Mandatory), Body: r.body}
	if r.properties != nil {
		o.Properties = *r.properties
	}
	outcome, _ := ch.conn.server.Host.Publish(ch.engine, &o) // as in do
	if ch.engine.Err() == nil && ch.engine.Confirming() {
		ch.confirm(outcome.Nacked)
	}
}

// queueOf returns a consumer's queue, or nil for direct reply-to.
func (ch *channel) queueOf(c *queue.Consumer) *engine.Queue {
	if ch.sender == nil || &ch.sender.Consumer != c {
		ch.sender = ch.engine.Consumer(c.Tag)
	}
	if ch.sender == nil {
		return nil
	}
	return ch.sender.Queue
}

// Consuming implements engine.Outbox.
func (ch *channel) Consuming(c *queue.Consumer) {
	if ch.conn.method.NoWait {
		return
	}
	action := point.Pass
	if gate := ch.conn.gate; gate.Watching() {
		action = gate.Send(ch.consumerPoint(point.Subscribed, "of", ch.queueOf(c), c.AutoAck))
	}
	ch.conn.sendMethod(action, ch.number, &wire.Method{ID: wire.BasicConsumeOK, ConsumerTag: c.Tag})
}

// Deliver implements engine.Outbox.
func (ch *channel) Deliver(d *engine.Delivery) {
	c, from := ch.conn, ch.queueOf(d.Consumer)
	c.link.AwaitFlush()
	c.server.Host.Delivered(ch.engine, from, d)
	if d.Consumer.AutoAck && from != nil {
		c.autoAcked, c.autoAckedAt = from.Place, c.broker.Now()
	}
	action := point.Pass
	if c.gate.Watching() {
		p := ch.consumerPoint(point.Delivery, "from", from, d.Consumer.AutoAck)
		p.Exchange, p.Msg = d.Msg.Exchange, d.Msg
		action = c.gate.Send(p)
	}
	m := wire.Method{ID: wire.BasicDeliver, ConsumerTag: d.Consumer.Tag, DeliveryTag: d.Tag, Redelivered: d.Redelivered}
	ch.sendContent(action, &m, d.Properties(), d.Msg)
}

// Fetched implements engine.Outbox.
func (ch *channel) Fetched(d *engine.Delivery, remaining int) {
	c, action := ch.conn, point.Pass
	if c.gate.Watching() {
		p := ch.consumerPoint(point.Delivery, "from", ch.engine.VHost().Queue(c.method.Queue), c.method.NoAck)
		p.Msg, p.Cancellable = d.Msg, false
		action = c.gate.Send(p)
	}
	m := wire.Method{ID: wire.BasicGetOK, DeliveryTag: d.Tag, Redelivered: d.Redelivered, Messages: uint32(remaining)}
	ch.sendContent(action, &m, d.Properties(), d.Msg)
}

// Returned implements engine.Outbox.
func (ch *channel) Returned(m *message.Message) {
	const noRoute = 312
	c, action := ch.conn, point.Pass
	if c.gate.Watching() {
		action = c.gate.Send(c.replyPoint(ch.number, wire.BasicReturn))
	}
	ch.sendContent(action, &wire.Method{ID: wire.BasicReturn, Code: noRoute, Text: "NO_ROUTE"}, m.Properties(), m)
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
