package engine

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// An Origin is the first declare of a queue or an exchange.
type Origin struct {
	At Time
	// Conn is "" for the broker's own administration.
	Conn string
	Args field.Table
}

func (ch *Channel) origin(args field.Table) Origin {
	o := Origin{At: ch.e.Now(), Args: args}
	if ch.conn != nil {
		o.Conn = ch.conn.Name
	}
	return o
}

// declareExchange notes who made an exchange, and blames them for a redeclare that differs.
func (ch *Channel) declareExchange(o op.DeclareExchange) error {
	name := stripLineBreaks(o.Name)
	old := ch.v.exchanges[name]
	err := ch.v.declareExchange(o)
	if old != nil && err != nil {
		ch.blame.Origin = &old.origin
	} else if old == nil && err == nil {
		ch.v.exchanges[name].origin = ch.origin(o.Args)
	}
	return err
}

// A Blame is what RabbitMQ's text leaves out of a channel's error.
type Blame struct {
	// Origin is set for a redeclare that was refused.
	Origin *Origin
	// Stray is set for an unknown delivery tag.
	Stray *StrayTag
}

// A StrayTag is a delivery tag that a channel does not hold.
type StrayTag struct {
	// Last is the highest tag that the channel has given out.
	Tag, Last uint64
	// Owner is a delivery with that tag on another channel, or nil.
	Owner *TaggedDelivery
}

// A TaggedDelivery is one that a channel holds, or held when it closed.
type TaggedDelivery struct {
	Tag         uint64
	Conn, Queue string
	Channel     uint16
	Msg         *message.Message
	Closed      bool
}

func (ch *Channel) tagged(p *pending) TaggedDelivery {
	return TaggedDelivery{Tag: p.Tag, Conn: ch.conn.Name, Queue: p.queue.Name, Channel: ch.Number, Msg: p.Msg, Closed: ch.err != nil}
}

// noteOrphans remembers the oldest deliveries of a closing channel, which a client may yet try to settle.
func (ch *Channel) noteOrphans() {
	const kept = 32
	v, n := ch.v, 0
	for p := range ch.unacked.all() {
		if n++; n > kept {
			break
		}
		if n == 1 && !p.timedOut && p.queue.machine != nil { // the one in hand, which may be what kills its consumer each time
			p.queue.watchRequeues([]Delivery{p.Delivery}, queue.Requeue)
		}
		v.orphans = append(v.orphans, ch.tagged(p))
	}
	v.orphans = slices.Delete(v.orphans, 0, max(len(v.orphans)-kept, 0))
}

// stray looks for the tag on the connection's other channels, then on those that have closed, then on other connections.
func (ch *Channel) stray(tag uint64) *StrayTag {
	s := &StrayTag{Tag: tag, Last: ch.lastTag}
	if ch.conn == nil || tag <= ch.lastTag {
		return s
	}
	if s.Owner = ch.conn.delivery(tag); s.Owner != nil {
		return s
	}
	for _, d := range ch.v.orphans {
		if d.Tag == tag && (d.Conn == ch.conn.Name || s.Owner == nil || s.Owner.Conn != ch.conn.Name) {
			s.Owner = &d
		}
	}
	for _, other := range ch.v.Connections() {
		if s.Owner == nil {
			s.Owner = other.delivery(tag)
		}
	}
	return s
}

// delivery returns the one that a channel of the connection holds under that tag, or nil.
func (c *Conn) delivery(tag uint64) *TaggedDelivery {
	for _, ch := range c.channels.list() {
		if i := ch.unacked.find(tag); i >= 0 {
			d := ch.tagged(ch.unacked.items.At(i))
			return &d
		}
	}
	return nil
}
