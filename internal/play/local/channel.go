package local

import (
	"errors"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
)

// A channel is a [player.Channel] over the engine's, and that one's [engine.Outbox].
type channel struct {
	engine.NopOutbox
	target *Target
	ch     *engine.Channel
	news   player.News
	// dropped are the consumers that the broker has cancelled. A client ignores what it sends them later.
	dropped      map[*queue.Consumer]bool
	listed, gone bool // in the target's informed; reported as closed
}

// inform returns the channel's news, to be added to.
func (c *channel) inform() *player.News {
	if !c.listed {
		c.listed = true
		c.target.informed = append(c.target.informed, c)
	}
	return &c.news
}

func (c *channel) Deliver(d *engine.Delivery) {
	if c.dropped[d.Consumer] {
		return
	}
	news := c.inform()
	news.Deliveries = append(news.Deliveries, received(d))
}

func (c *channel) Consuming(consumer *queue.Consumer) { delete(c.dropped, consumer) }

func (c *channel) Cancelled(consumer *queue.Consumer) {
	if c.dropped == nil {
		c.dropped = map[*queue.Consumer]bool{}
	}
	c.dropped[consumer] = true
	news := c.inform()
	news.Cancelled = append(news.Cancelled, consumer.Tag)
}

func (c *channel) Closed(err *queue.Error) {
	if err == nil {
		c.end(0, "connection lost")
	} else {
		c.end(err.Code, err.Text)
	}
}

// end leaves out what was delivered during the step, as a recording does: on a
// real broker that races with the close.
func (c *channel) end(code int, reason string) {
	if !c.gone {
		c.gone = true
		news := c.inform()
		news.Closed, news.Code, news.Reason, news.Deliveries = true, code, reason, nil
	}
}

func received(d *engine.Delivery) player.Delivery {
	out := player.Delivery{
		Exchange: d.Msg.Exchange, Key: d.Msg.Key, Properties: d.Properties(), Body: d.Msg.Body,
		Tag: d.Tag, Redelivered: d.Redelivered,
	}
	if d.Consumer != nil {
		out.Consumer = d.Consumer.Tag
	}
	return out
}

func (c *channel) Waits(publishes bool) bool {
	c.target.host.Lock()
	defer c.target.host.Unlock()
	return c.ch.Conn().Waits(publishes)
}

func (c *channel) Do(o op.Op) (reply player.Reply, err error) {
	h := c.target.host
	h.LockDrained()
	defer h.Unlock()
	if o == (op.CloseChannel{}) || o == (op.Disconnect{}) {
		c.end(0, "")
	}
	r, err := h.Do(c.ch, o)
	if queue.AsError(err) != nil || errors.Is(err, engine.ErrClosed) {
		return reply, player.ErrClosed
	}
	reply = player.Reply{Name: r.Name, Messages: r.Messages, Consumers: r.Consumers}
	switch {
	case r.Delivery.Msg != nil:
		d := received(&r.Delivery)
		reply.Delivery = &d
	case !c.ch.Confirming():
	case r.Nacked:
		reply.Outcome = player.Nacked
	case r.Returned:
		reply.Outcome = player.Returned
	default:
		reply.Outcome = player.Acked
	}
	return reply, err
}
