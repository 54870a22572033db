package amqp091

import (
	"cmp"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// requestNames and replyNames are those of the points at what a client sends, and at what the broker sends.
var requestNames, replyNames = pointNames()

func pointNames() (requests, replies map[wire.ID]string) {
	requests = map[wire.ID]string{
		wire.BasicPublish: point.Publish, wire.BasicAck: point.Ack, wire.BasicNack: point.Nack, wire.BasicReject: point.Reject,
		wire.BasicGet: point.Get, wire.ExchangeUnbind: "exchange.unbind",
	}
	replies = map[wire.ID]string{
		wire.BasicAck: point.Confirm, wire.BasicNack: point.Confirm, wire.BasicReturn: point.Return,
		wire.BasicDeliver: point.Delivery, wire.BasicGetOK: point.Delivery, wire.BasicGetEmpty: point.GetEmpty,
		wire.ExchangeUnbindOK:  "exchange.unbind-ok",
		wire.ConnectionBlocked: "connection.blocked", wire.ConnectionUnblocked: "connection.unblocked",
	}
	for id, name := range map[wire.ID]string{
		wire.ConnectionOpen: "connection.open", wire.ConnectionClose: "connection.close", wire.ConnectionUpdateSecret: "connection.update-secret",
		wire.ChannelOpen: "channel.open", wire.ChannelClose: "channel.close", wire.ChannelFlow: "channel.flow",
		wire.ExchangeDeclare: "exchange.declare", wire.ExchangeDelete: "exchange.delete", wire.ExchangeBind: "exchange.bind",
		wire.QueueDeclare: point.Declare, wire.QueueBind: "queue.bind", wire.QueueUnbind: "queue.unbind",
		wire.QueuePurge: "queue.purge", wire.QueueDelete: "queue.delete",
		wire.BasicQos: "basic.qos", wire.BasicConsume: point.Subscribe, wire.BasicCancel: "basic.cancel", wire.BasicRecover: "basic.recover",
		wire.ConfirmSelect: "confirm.select", wire.TxSelect: "tx.select", wire.TxCommit: point.Commit, wire.TxRollback: "tx.rollback",
	} {
		requests[id], replies[id+1] = name, name+"-ok"
	}
	for id, name := range map[wire.ID]string{
		wire.ConnectionStart: point.Greeting, wire.ConnectionTune: "connection.tune",
		wire.ConnectionClose: "connection.close", wire.ChannelClose: "channel.close", wire.BasicCancel: "basic.cancel",
	} {
		replies[id], requests[id+1] = name, name+"-ok"
	}
	return requests, replies
}

// PointNames lists the names of the points that a session offers, some more than once.
func PointNames() (names []string) {
	for _, byID := range []map[wire.ID]string{requestNames, replyNames} {
		for _, name := range byID {
			names = append(names, name)
		}
	}
	return names
}

func (c *conn) newPoint(name string, channel uint16) *point.Point {
	p := &point.Point{Name: name, Channel: channel, Heartbeat: c.heartbeat}
	if conn := c.engine; conn != nil {
		p.VHost, p.Connection, p.ClientName = conn.VHost().Name, conn.Name, conn.ClientName
	}
	return p
}

// concerns makes a queue the point's subject.
func concerns(p *point.Point, preposition string, q *engine.Queue) {
	p.Preposition, p.Subject, p.Queues = preposition, q.Name, []string{q.Name}
	p.Temporary, p.Replicated = temporary(q), q.Type != nil && q.Type.Replicated
}

func temporary(q *engine.Queue) bool { return q.Flags&(op.Exclusive|op.AutoDelete) != 0 }

// Point implements point.Request.
func (r *request) Point() *point.Point {
	c, m := r.conn, &r.method
	name := requestNames[m.ID]
	if name == "" || r.flaw != nil || !c.gate.Wants(name) {
		return nil
	}
	p, ch := c.newPoint(name, r.channel), c.channelAt(r.channel)
	p.FromClient, r.point = true, p
	switch {
	case name == point.Publish:
		r.describePublish(p, ch)
	case m.Queue != "":
		p.Preposition, p.Subject, p.Queues = "of", m.Queue, []string{m.Queue}
		p.Exchange, p.Temporary = m.Exchange, name == point.Declare && (m.Exclusive || m.AutoDelete)
	case m.Exchange != "":
		p.Preposition, p.Subject, p.Exchange = "of", m.Exchange, m.Exchange
	case ch == nil:
	case name == point.Ack || name == point.Nack || name == point.Reject:
		if q, msg := ch.engine.Unacked(m.DeliveryTag); q != nil {
			concerns(p, "on", q)
			p.Msg = msg
		}
	case name == point.Commit && ch.last != nil:
		p.Exchange, p.Queues, p.Msg = ch.last.Exchange, ch.last.Queues, ch.last.Msg
	}
	if ch != nil {
		ch.last = p
	}
	return p
}

// describePublish also serves for one that will be thrown away, and has no channel any more.
func (r *request) describePublish(p *point.Point, ch *channel) {
	m := &r.method
	p.Preposition, p.Subject, p.Exchange = "to", cmp.Or(m.Exchange, m.RoutingKey), m.Exchange
	p.Confirmed = ch != nil && ch.engine.Confirming() || ch == nil && r.conn.confirming
	p.Msg = &message.Message{Exchange: m.Exchange, Key: m.RoutingKey, Body: r.body}
	if r.properties != nil {
		p.Msg.Rest, p.Msg.Flags = message.NewRest(r.properties, nil), r.properties.Flags&^message.HasExpiration
	}
	if r.conn.engine == nil {
		return
	}
	if x := r.conn.engine.VHost().Exchange(m.Exchange); x != nil {
		p.Temporary = true
		for _, q := range x.Reaches(p.Msg) {
			p.Queues, p.Temporary = append(p.Queues, q.Name), p.Temporary && temporary(q)
		}
	}
}

// replyPoint describes a method that the broker sends. A reply concerns what its request did.
func (c *conn) replyPoint(channel uint16, id wire.ID) *point.Point {
	name := replyNames[id]
	if name == "" || !c.gate.Wants(name) {
		return nil
	}
	p := c.newPoint(name, channel)
	if asked := c.asked; asked != nil && asked.Channel == channel && id != wire.ChannelClose && id != wire.BasicCancel {
		p.Preposition, p.Subject, p.Exchange, p.Queues, p.Msg = asked.Preposition, asked.Subject, asked.Exchange, asked.Queues, asked.Msg
		p.Temporary = asked.Temporary
	}
	return p
}

// consumerPoint describes a delivery or the start of a subscription. The queue is nil for a direct reply.
func (ch *channel) consumerPoint(name, preposition string, q *engine.Queue, autoAck bool) *point.Point {
	p := ch.conn.newPoint(name, ch.number)
	p.AutoAck = autoAck
	if q != nil {
		concerns(p, preposition, q)
		// An exclusive queue lives on its connection's node.
		p.Cancellable = !ch.engine.IgnoresCancel && !p.Replicated && q.Owner == nil
	}
	return p
}
