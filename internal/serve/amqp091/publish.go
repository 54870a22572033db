package amqp091

import (
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// publish is a message whose frames are arriving.
type publish struct {
	awaits        wire.FrameType // 0 if there is no such message
	exchange, key string
	flags         op.Flags
	properties    *message.Properties
	size          int
	body          []byte
}

func (ch *channel) beginPublish(m *wire.Method, flags op.Flags) {
	if m.Immediate {
		ch.conn.fail(queue.NotImplemented, "immediate=true")
		return
	}
	ch.publish = publish{awaits: wire.FrameHeader, exchange: m.Exchange, key: m.RoutingKey, flags: flags}
}

func (ch *channel) handleContent(f wire.Frame) {
	c, p := ch.conn, &ch.publish
	c.method.ID = wire.BasicPublish // for an error to blame
	switch {
	case p.awaits == wire.FrameHeader:
		ch.takeHeader(f)
	case f.Type != wire.FrameBody:
		c.fail(queue.UnexpectedFrame, "expected content body, got non content body frame instead")
	case len(p.body)+len(f.Payload) > p.size:
		c.fail(queue.FrameError, "the body is longer than the %d bytes of its content header", p.size)
	default:
		p.extend(f.Payload)
	}
	if p.awaits == wire.FrameBody && len(p.body) == p.size {
		ch.finishPublish()
	}
}

func (ch *channel) takeHeader(f wire.Frame) {
	const notHeader = "expected content header for class 60, got non content header frame instead"
	c, p := ch.conn, &ch.publish
	if f.Type != wire.FrameHeader {
		c.fail(queue.UnexpectedFrame, notHeader)
		return
	}
	switch h, err := c.decoder.Header(f.Payload); {
	case err != nil:
		c.fail(queue.FrameError, "%v", err)
	case h.Weight != 0:
		c.fail(queue.UnexpectedFrame, notHeader)
	case h.Class != wire.ClassBasic:
		c.fail(queue.UnexpectedFrame, "expected content header for class 60, got one for class %d instead", h.Class)
	case ch.engine.CheckSize(h.BodySize) != nil:
		ch.engine.Fail(ch.engine.CheckSize(h.BodySize))
	default:
		p.awaits, p.properties, p.size = wire.FrameBody, h.Properties, int(h.BodySize)
	}
}

// extend grows the body in step with what arrives, not with what the header
// claims, and ends on a buffer of exactly the right size, since queues keep it.
func (p *publish) extend(part []byte) {
	if need := len(p.body) + len(part); need > cap(p.body) {
		p.body = append(make([]byte, 0, min(4*need, p.size)), p.body...)
	}
	p.body = append(p.body, part...)
}

func (ch *channel) finishPublish() {
	p := &ch.publish
	o := op.Publish{Exchange: p.exchange, Key: p.key, Flags: p.flags, Body: p.body}
	if p.properties != nil {
		o.Properties = *p.properties
	}
	*p = publish{}
	outcome, _ := ch.conn.server.Host.Publish(ch.engine, &o) // as in do
	if ch.engine.Err() != nil || !ch.engine.Confirming() {
		return
	}
	ch.confirm(outcome.Nacked)
}
