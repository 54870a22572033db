package fault

import (
	"cmp"
	"iter"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// A unit is a method with its content, or any other single frame, or the end of a client's input.
type unit struct {
	channel uint16
	method  method
	msg     *message.Message
	frames  []byte
	count   int    // of the frames
	missing uint64 // bytes of the body that have not come
	end     bool

	// point is set once the faults have seen it, and struck are those that wait for it to be handled.
	seen   bool
	point  *Point
	struck []*Armed
}

// A method is the part of one that says what happens. Its ID is 0 if the frame has none.
type method struct {
	ID                                       wire.ID
	DeliveryTag                              uint64
	Queue, Exchange, RoutingKey, ConsumerTag string
	// Temporary says that it declares an exclusive or auto-delete queue.
	Temporary bool
}

// add takes in a frame that the caller keeps in frames, and reports whether the unit is
// then whole. A frame that is out of place makes it so, and is for the session to refuse.
func (u *unit) add(t *tap, frame []byte) (whole bool) {
	d := &t.in.decoder
	u.count++
	switch f := wire.Whole(frame); {
	case u.count == 1:
		m := wire.Method{ID: f.ID()}
		if u.channel = f.Channel; f.Channel != 0 && m.ID != 0 && d.Method(f.Payload, &m) != nil { // a connection's methods name nothing
			m.ID = 0
		}
		u.method = method{m.ID, m.DeliveryTag, m.Queue, m.Exchange, m.RoutingKey, m.ConsumerTag, m.ID == wire.QueueDeclare && (m.Exclusive || m.AutoDelete)}
		if m.ID == wire.BasicPublish || m.ID == wire.BasicDeliver || m.ID == wire.BasicGetOK || m.ID == wire.BasicReturn {
			u.msg = &message.Message{Exchange: m.Exchange, Key: m.RoutingKey}
		}
		return u.msg == nil
	case u.count == 2 && f.Type == wire.FrameHeader:
		h, err := d.Header(f.Payload)
		if p := h.Properties; p != nil {
			u.msg.Rest = &message.Rest{Headers: p.Headers, MessageID: p.MessageID}
		}
		u.missing = h.BodySize
		return err != nil || h.BodySize == 0 || h.BodySize > uint64(t.engine.Profile().MaxBody)
	case f.Type == wire.FrameBody:
		u.msg.Body = append(u.msg.Body, f.Payload...)
		u.missing -= min(u.missing, uint64(len(f.Payload)))
		return u.missing == 0 || len(f.Payload) == 0
	}
	return true
}

// eachFrame lists whole frames. The protocol header counts as one.
func eachFrame(frames []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(frames) > 0 {
			_, n, _ := wire.Cut(frames, len(frames))
			if n = cmp.Or(n, len(frames)); !yield(frames[:n]) {
				return
			}
			frames = frames[n:]
		}
	}
}
