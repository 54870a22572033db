package amqp091

import (
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/observe/point"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// confirms gathers a channel's acks. As in RabbitMQ, the publishes that arrive
// together get one, with multiple=true: here, those of one read, or one step of
// lock-step. None waits past that, so no clock or scheduler has a say.
type confirms struct {
	// published counts publishes since confirm.select.
	published uint64
	// owed is how many acks are yet to be sent, up to the tag last.
	owed, last uint64

	send func() // sendAcks, made once
}

func (ch *channel) confirm(nacked bool) {
	c := &ch.confirms
	c.published++
	if nacked {
		ch.sendAcks()
		ch.send(&wire.Method{ID: wire.BasicNack, DeliveryTag: c.published})
		return
	}
	if c.send == nil {
		c.send = ch.sendAcks
	}
	if c.owed == 0 {
		ch.conn.server.Host.Defer(c.send)
	}
	// The gate sees each ack alone, so that "the 2nd confirm" is that of the 2nd publish.
	if conn := ch.conn; conn.gate.Watching() {
		if action := conn.gate.Send(conn.replyPoint(ch.number, wire.BasicAck)); action != point.Pass {
			conn.sendMethod(action, ch.number, &wire.Method{ID: wire.BasicAck, DeliveryTag: c.published})
			return
		}
	}
	c.owed, c.last = c.owed+1, c.published
}

// sendAcks sends what is owed, which the gate has let pass already.
func (ch *channel) sendAcks() {
	if c := &ch.confirms; c.owed > 0 {
		ch.conn.sendMethod(point.Pass, ch.number, &wire.Method{ID: wire.BasicAck, DeliveryTag: c.last, Multiple: c.owed > 1})
		c.owed = 0
	}
}

// sendAcks goes before the end of a channel or the connection.
func (c *conn) sendAcks() {
	for _, number := range slices.Sorted(maps.Keys(c.channels)) {
		c.channels[number].sendAcks()
	}
}
