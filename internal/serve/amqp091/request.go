package amqp091

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// A request is a method with its content, a frame that is out of place, or the end of the client's input. It is
// put together whatever state the connection is in, since a gate may keep it until that state has changed.
type request struct {
	conn    *conn
	channel uint16
	method  wire.Method
	content
	// kind is that of its first frame, or 0 for the end. flaw is what is wrong with its frames, or nil.
	kind wire.FrameType
	flaw *queue.Error
	// stray describes a first frame that is no method.
	stray string
	point *point.Point
}

// content is the message of a publish.
type content struct {
	awaits     wire.FrameType // 0 once it is whole
	properties *message.Properties
	size       uint64
	body       []byte
}

// assemble takes a frame, and offers each request that is then whole.
func (c *conn) assemble(f wire.Frame) {
	r := &c.request
	if r.channel != f.Channel && (r.awaits != 0 || len(c.partial) > 0) {
		c.switchTo(f.Channel)
	}
	switch {
	case f.Type != wire.FrameMethod && f.Type != wire.FrameHeader && f.Type != wire.FrameBody || r.awaits == 0:
		r.begin(f)
	case f.Type != r.awaits:
		r.interrupt()
		c.offer()
		r.begin(f)
	case f.Type == wire.FrameHeader:
		r.takeHeader(f)
	default:
		r.extend(f.Payload)
	}
	if r.awaits == 0 {
		c.offer()
	}
}

// switchTo puts aside a publish whose frames are mixed with those of another channel, and takes up that channel's.
func (c *conn) switchTo(channel uint16) {
	if c.request.awaits != 0 {
		if c.partial == nil {
			c.partial = map[uint16]request{}
		}
		c.partial[c.request.channel] = c.request
	}
	c.request = c.partial[channel]
	c.request.conn, c.request.channel = c, channel
	delete(c.partial, channel)
}

// offer carries out the request at hand, or gives it to the gate.
func (c *conn) offer() {
	r := &c.request
	if !c.gate.Watching() && !r.Waits() {
		r.Do()
		return
	}
	own := c.spare
	if own == nil {
		own = new(request)
	}
	*own, r.content, c.spare = *r, content{}, nil
	c.gate.Take(own)
}

func (r *request) begin(f wire.Frame) {
	c := r.conn
	r.channel, r.kind, r.flaw, r.content = f.Channel, f.Type, nil, content{}
	if f.Type != wire.FrameMethod {
		r.method.ID, r.stray = 0, f.String()
		if f.Type != wire.FrameHeader && f.Type != wire.FrameBody && (f.Type != wire.FrameHeartbeat || len(f.Payload) > 0) {
			r.flaw = queue.Errorf(queue.FrameError, "%v: unknown_frame", f)
		}
		return
	}
	if c.state != running && f.Channel != 0 {
		r.stray = f.String()
	}
	if err := c.decoder.Method(f.Payload, &r.method); err != nil {
		r.flaw = queue.Errorf(queue.FrameError, "%v", err)
		return
	}
	// A publish that is sure to be refused is refused at once, as in RabbitMQ.
	if r.method.ID == wire.BasicPublish && !r.method.Immediate && (c.channelAt(f.Channel) != nil || c.gate.Watching()) {
		r.awaits = wire.FrameHeader
	}
}

const notHeader = "expected content header for class 60, got non content header frame instead"

func (r *request) interrupt() {
	text := notHeader
	if r.awaits == wire.FrameBody {
		text = "expected content body, got non content body frame instead"
	}
	r.flaw, r.awaits = queue.Errorf(queue.UnexpectedFrame, "%s", text), 0
}

func (r *request) takeHeader(f wire.Frame) {
	h, err := r.conn.decoder.Header(f.Payload)
	r.awaits, r.properties, r.size = 0, h.Properties, h.BodySize
	switch {
	case err != nil:
		r.flaw = queue.Errorf(queue.FrameError, "%v", err)
	case h.Weight != 0:
		r.flaw = queue.Errorf(queue.UnexpectedFrame, notHeader)
	case h.Class != wire.ClassBasic:
		r.flaw = queue.Errorf(queue.UnexpectedFrame, "expected content header for class 60, got one for class %d instead", h.Class)
	case h.BodySize > 0 && h.BodySize <= uint64(r.conn.broker.Profile().MaxBody): // a larger one is refused unread
		r.awaits = wire.FrameBody
	}
}

// extend grows the body in step with what arrives, not with what the header
// claims, and ends on a buffer of exactly the right size, since queues keep it.
func (r *request) extend(part []byte) {
	need, size := len(r.body)+len(part), int(r.size)
	if need > size {
		r.flaw, r.awaits = queue.Errorf(queue.FrameError, "the body is longer than the %d bytes of its content header", size), 0
		return
	}
	if need > cap(r.body) {
		r.body = append(make([]byte, 0, min(4*need, size)), r.body...)
	}
	r.body = append(r.body, part...)
	if need == size {
		r.awaits = 0
	}
}

// Do implements point.Request.
func (r *request) Do() {
	c := r.conn
	c.method, c.asked = &r.method, r.point
	switch {
	case r.kind == 0:
		c.link.HangUp()
	case c.state == closing:
		if r.channel == 0 && r.flaw == nil {
			c.handleClosing()
		}
	case r.kind != wire.FrameMethod && r.flaw != nil, r.channel == 0 && r.flaw != nil:
		c.refuse(r.flaw)
	case r.channel == 0 && r.kind == wire.FrameMethod:
		c.handleMethod()
	case r.channel == 0 || r.kind == wire.FrameHeartbeat || c.state != running:
		r.method.ID = 0
		c.fail(queue.UnexpectedFrame, "%s", r.describe())
	default:
		c.handleOnChannel(r)
	}
	c.method, c.asked, r.content = &c.noMethod, nil, content{}
	if r != &c.request {
		c.spare = r
	}
}

func (r *request) describe() string {
	if r.stray == "" {
		return fmt.Sprint("type ", r.kind)
	}
	return r.stray
}

// Waits implements point.Request.
func (r *request) Waits() bool {
	c := r.conn
	return c.state == running && c.engine.MayWait() && c.engine.Waits(r.method.ID == wire.BasicPublish)
}

// Shape implements point.Request.
func (r *request) Shape() point.Shape {
	const overhead = 512
	s := point.Shape{Channel: r.channel, End: r.kind == 0, Size: overhead + len(r.body)}
	switch m := &r.method; m.ID {
	case wire.BasicAck:
		if !m.Multiple {
			s.Ack = m.DeliveryTag
		}
	case 0, wire.BasicPublish, wire.BasicNack, wire.BasicReject:
	default:
		s.Answered = true
	}
	return s
}

// AppendContent implements point.Request. A consumer tag is left out, since a race may decide it.
func (r *request) AppendContent(steady, rest []byte) ([]byte, []byte) {
	if r.kind != wire.FrameMethod || r.flaw != nil {
		return steady, rest
	}
	m := r.method
	m.ConsumerTag = ""
	if r.properties != nil {
		rest = wire.AppendHeader(rest, 0, wire.Header{BodySize: r.size, Properties: r.properties})
	}
	return append(wire.AppendMethod(steady, 0, &m), r.body...), rest
}
