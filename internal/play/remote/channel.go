package remote

import (
	"errors"
	"fmt"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
)

// A channel is a [player.Channel] over amqp091-go.
type channel struct {
	target    *target
	conn      *amqp.Connection
	ch        *amqp.Channel
	closed    chan *amqp.Error
	returns   chan amqp.Return
	consuming bool

	mu    sync.Mutex
	heard player.News
}

func newChannel(t *target, conn *amqp.Connection, ch *amqp.Channel) *channel {
	c := &channel{
		target: t, conn: conn, ch: ch,
		closed:  ch.NotifyClose(make(chan *amqp.Error, 1)),
		returns: ch.NotifyReturn(make(chan amqp.Return, 1)),
	}
	cancels := ch.NotifyCancel(make(chan string))
	go func() {
		for name := range cancels {
			c.mu.Lock()
			c.heard.Cancelled = append(c.heard.Cancelled, name)
			c.mu.Unlock()
		}
	}()
	return c
}

// take moves what the channel has heard to n, and reports whether there was anything.
func (c *channel) take(n *player.News) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	heard := c.heard
	c.heard = player.News{}
	n.Deliveries = append(n.Deliveries, heard.Deliveries...)
	n.Cancelled = append(n.Cancelled, heard.Cancelled...)
	return len(heard.Deliveries)+len(heard.Cancelled) > 0
}

// answers makes the broker work through all that was sent, and reports whether the channel is still open.
func (c *channel) answers() bool {
	return c.done(c.ch.ExchangeDeclarePassive("amq.direct", "direct", true, false, false, false, nil)) == nil
}

// done ends every request: the broker has answered, perhaps with a refusal.
func (c *channel) done(err error) error {
	c.target.watchdog.Reset(patience)
	if refusal := (*amqp.Error)(nil); errors.As(err, &refusal) {
		return player.ErrClosed
	}
	return err
}

func (*channel) Waits(bool) bool { return false }

func (c *channel) Do(o op.Op) (r player.Reply, err error) {
	switch o := o.(type) {
	case op.DeclareQueue:
		declare := c.ch.QueueDeclare
		if o.Flags.Has(op.Passive) {
			declare = c.ch.QueueDeclarePassive
		}
		var q amqp.Queue
		q, err = declare(o.Name, o.Flags.Has(op.Durable), o.Flags.Has(op.AutoDelete), o.Flags.Has(op.Exclusive), false, toTable(o.Args))
		r = player.Reply{Name: q.Name, Messages: q.Messages, Consumers: q.Consumers}
	case op.Purge:
		r.Messages, err = c.ch.QueuePurge(o.Queue, false)
	case op.DeleteQueue:
		r.Messages, err = c.ch.QueueDelete(o.Name, o.Flags.Has(op.IfUnused), o.Flags.Has(op.IfEmpty), false)
	case op.DeclareExchange:
		err = c.ch.ExchangeDeclare(o.Name, o.Kind, o.Flags.Has(op.Durable), o.Flags.Has(op.AutoDelete), o.Flags.Has(op.Internal), false, toTable(o.Args))
	case op.DeleteExchange:
		err = c.ch.ExchangeDelete(o.Name, o.Flags.Has(op.IfUnused), false)
	case op.Bind:
		bind := c.ch.QueueBind
		if o.ToExchange {
			bind = c.ch.ExchangeBind
		}
		err = bind(o.Destination, o.Key, o.Source, false, toTable(o.Args))
	case op.Unbind:
		if o.ToExchange {
			err = c.ch.ExchangeUnbind(o.Destination, o.Key, o.Source, false, toTable(o.Args))
		} else {
			err = c.ch.QueueUnbind(o.Destination, o.Key, o.Source, toTable(o.Args))
		}
	case op.Publish:
		r.Outcome, err = c.publish(o)
	case op.Get:
		d, found, failure := c.ch.Get(o.Queue, o.Flags.Has(op.AutoAck))
		if err = failure; found {
			r.Delivery = fromDelivery(d)
		}
	case op.Qos:
		err = c.ch.Qos(int(o.Prefetch), 0, o.Flags.Has(op.Global))
	case op.Consume:
		err = c.consume(o)
	case op.Cancel:
		err = c.ch.Cancel(o.Tag, false)
	case op.Ack:
		err = c.ch.Ack(o.Tag, o.Flags.Has(op.Multiple))
	case op.Nack:
		err = c.ch.Nack(o.Tag, o.Flags.Has(op.Multiple), o.Flags.Has(op.Requeue))
	case op.Reject:
		err = c.ch.Reject(o.Tag, o.Flags.Has(op.Requeue))
	case op.Recover:
		err = c.ch.Recover(o.Flags.Has(op.Requeue)) //nolint:staticcheck // RabbitMQ still answers it
	case op.Confirm:
		err = c.ch.Confirm(false)
	case op.TxSelect:
		go func() {
			for range c.returns { // results say nothing of a transaction's returns
			}
		}()
		err = c.ch.Tx()
	case op.TxCommit:
		err = c.ch.TxCommit()
	case op.TxRollback:
		err = c.ch.TxRollback()
	case op.CloseChannel:
		err = c.ch.Close()
	case op.Disconnect:
		err = c.conn.Close()
	default:
		err = fmt.Errorf("%T cannot be played over AMQP", o)
	}
	return r, c.done(err)
}

func (c *channel) publish(o op.Publish) (player.Outcome, error) {
	confirm, err := c.ch.PublishWithDeferredConfirm(o.Exchange, o.Key, o.Flags.Has(op.Mandatory), false, toPublishing(o))
	switch {
	case err != nil || confirm == nil:
		return player.Unconfirmed, err
	case confirm.Wait():
	case c.answers():
		return player.Nacked, nil
	default: // the client library makes up a nack when the channel closes
		return player.Unconfirmed, player.ErrClosed
	}
	if len(c.returns) > 0 { // a return comes before its confirm
		<-c.returns
		return player.Returned, nil
	}
	return player.Acked, nil
}

func (c *channel) consume(o op.Consume) error {
	deliveries, err := c.ch.Consume(o.Queue, o.Tag, o.Flags.Has(op.AutoAck), o.Flags.Has(op.Exclusive), false, false, toTable(o.Args))
	if err == nil {
		c.consuming = true
		go func() {
			for d := range deliveries {
				c.mu.Lock()
				c.heard.Deliveries = append(c.heard.Deliveries, *fromDelivery(d))
				c.mu.Unlock()
			}
		}()
	}
	return err
}
