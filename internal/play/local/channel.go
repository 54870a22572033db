package scenario

import (
	"errors"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
)

// A channel is a [player.Channel] over the engine's, and that one's [engine.Outbox].
type channel struct {
	target       *target
	ch           *engine.Channel
	news         player.News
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

func (c *channel) Consuming(*queue.Consumer)     {}
func (c *channel) Fetched(*engine.Delivery, int) {}
func (c *channel) Returned(*message.Message)     {}

func (c *channel) Deliver(d *engine.Delivery) {
	news := c.inform()
	news.Deliveries = append(news.Deliveries, received(d))
}

func (c *channel) Cancelled(consumer *queue.Consumer) {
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
	properties := d.Properties()
	out := player.Delivery{
		Message: player.Message{Exchange: d.Msg.Exchange, Key: d.Msg.Key, Properties: &properties, Body: d.Msg.Body},
		Tag:     d.Tag, Redelivered: d.Redelivered,
	}
	if d.Consumer != nil {
		out.Consumer = d.Consumer.Tag
	}
	return out
}

// do makes one request under the lock.
func (c *channel) do(request func() error) error {
	err := c.target.locked(func(*engine.Engine) error { return request() })
	if err != nil && (queue.AsError(err) != nil || errors.Is(err, engine.ErrClosed)) {
		return player.ErrClosed
	}
	return err
}

func declared(d player.Declaration) engine.Flags {
	return engine.Durable.If(d.Durable) | engine.AutoDelete.If(d.AutoDelete) | engine.Exclusive.If(d.Exclusive) | engine.Internal.If(d.Internal)
}

func (c *channel) declare(name string, flags engine.Flags, args field.Table) (reply engine.Declared, err error) {
	err = c.do(func() error { reply, err = c.ch.DeclareQueue(name, flags, args); return err })
	return reply, err
}

func (c *channel) DeclareQueue(q player.Declaration) (string, error) {
	reply, err := c.declare(q.Name, declared(q), q.Args)
	return reply.Name, err
}

func (c *channel) InspectQueue(name string) (ready, consumers int, err error) {
	reply, err := c.declare(name, engine.Passive, nil)
	return reply.Messages, reply.Consumers, err
}

func (c *channel) PurgeQueue(name string) (n int, err error) {
	err = c.do(func() error { n, err = c.ch.Purge(name); return err })
	return n, err
}

func (c *channel) DeleteQueue(name string, ifUnused, ifEmpty bool) (n int, err error) {
	flags := engine.IfUnused.If(ifUnused) | engine.IfEmpty.If(ifEmpty)
	err = c.do(func() error { n, err = c.ch.DeleteQueue(name, flags); return err })
	return n, err
}

func (c *channel) DeclareExchange(kind string, x player.Declaration) error {
	return c.do(func() error { return c.ch.DeclareExchange(x.Name, kind, declared(x), x.Args) })
}

func (c *channel) DeleteExchange(name string, ifUnused bool) error {
	return c.do(func() error { return c.ch.DeleteExchange(name, engine.IfUnused.If(ifUnused)) })
}

func (c *channel) Bind(b player.Binding) error {
	bind := c.ch.Bind
	if b.ToExchange {
		bind = c.ch.BindExchange
	}
	return c.do(func() error { return bind(b.Destination, b.Source, b.Key, b.Args) })
}

func (c *channel) Unbind(b player.Binding) error {
	unbind := c.ch.Unbind
	if b.ToExchange {
		unbind = c.ch.UnbindExchange
	}
	return c.do(func() error { return unbind(b.Destination, b.Source, b.Key, b.Args) })
}

func (c *channel) Publish(m player.Message, mandatory bool) (heard player.Outcome, err error) {
	err = c.do(func() error {
		outcome, err := c.ch.Publish(m.Exchange, m.Key, engine.Mandatory.If(mandatory), m.Properties, m.Body)
		switch {
		case !c.ch.Confirming():
			heard = player.Unconfirmed
		case outcome.Nacked:
			heard = player.Nacked
		case outcome.Returned:
			heard = player.Returned
		default:
			heard = player.Acked
		}
		return err
	})
	return heard, err
}

func (c *channel) Get(queue string, autoAck bool) (got player.Delivery, found bool, err error) {
	err = c.do(func() error {
		d, ok, err := c.ch.Get(queue, engine.AutoAck.If(autoAck))
		if found = ok; found {
			got = received(&d)
		}
		return err
	})
	return got, found, err
}

func (c *channel) Prefetch(count int, global bool) error {
	return c.do(func() error { return c.ch.Qos(uint16(count), engine.Global.If(global)) })
}

func (c *channel) Consume(to player.Consumer) error {
	return c.do(func() error {
		_, err := c.ch.Consume(to.Queue, to.Name, engine.AutoAck.If(to.AutoAck)|engine.Exclusive.If(to.Exclusive), to.Args)
		return err
	})
}

func (c *channel) Cancel(consumer string) error {
	return c.do(func() error { return c.ch.Cancel(consumer) })
}

func (c *channel) Ack(tag uint64, multiple bool) error {
	return c.do(func() error { return c.ch.Ack(tag, engine.Multiple.If(multiple)) })
}

func (c *channel) Nack(tag uint64, multiple, requeue bool) error {
	return c.do(func() error { return c.ch.Nack(tag, engine.Multiple.If(multiple)|engine.Requeue.If(requeue)) })
}

func (c *channel) Recover(requeue bool) error {
	return c.do(func() error { return c.ch.Recover(engine.Requeue.If(requeue)) })
}

func (c *channel) Close() error {
	return c.do(func() error { c.end(0, ""); return c.ch.Close() })
}

// disconnect needs the lock.
func (c *channel) disconnect() error {
	c.end(0, "")
	return c.ch.Conn().Close()
}

func (c *channel) Reject(tag uint64, requeue bool) error { return c.Nack(tag, false, requeue) }
func (c *channel) Confirm() error                        { return c.do(c.ch.Confirm) }
func (c *channel) TxSelect() error                       { return c.do(c.ch.TxSelect) }
func (c *channel) TxCommit() error                       { return c.do(c.ch.TxCommit) }
func (c *channel) TxRollback() error                     { return c.do(c.ch.TxRollback) }
func (c *channel) Disconnect() error                     { return c.do(c.disconnect) }
