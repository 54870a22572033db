package remote

import (
	"errors"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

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

func (c *channel) DeclareQueue(q player.Declaration) (string, error) {
	declared, err := c.ch.QueueDeclare(q.Name, q.Durable, q.AutoDelete, q.Exclusive, false, toTable(q.Args))
	return declared.Name, c.done(err)
}

func (c *channel) InspectQueue(name string) (ready, consumers int, err error) {
	q, err := c.ch.QueueDeclarePassive(name, false, false, false, false, nil)
	return q.Messages, q.Consumers, c.done(err)
}

func (c *channel) PurgeQueue(name string) (int, error) {
	n, err := c.ch.QueuePurge(name, false)
	return n, c.done(err)
}

func (c *channel) DeleteQueue(name string, ifUnused, ifEmpty bool) (int, error) {
	n, err := c.ch.QueueDelete(name, ifUnused, ifEmpty, false)
	return n, c.done(err)
}

func (c *channel) DeclareExchange(kind string, x player.Declaration) error {
	return c.done(c.ch.ExchangeDeclare(x.Name, kind, x.Durable, x.AutoDelete, x.Internal, false, toTable(x.Args)))
}

func (c *channel) DeleteExchange(name string, ifUnused bool) error {
	return c.done(c.ch.ExchangeDelete(name, ifUnused, false))
}

func (c *channel) Bind(b player.Binding) error {
	if b.ToExchange {
		return c.done(c.ch.ExchangeBind(b.Destination, b.Key, b.Source, false, toTable(b.Args)))
	}
	return c.done(c.ch.QueueBind(b.Destination, b.Key, b.Source, false, toTable(b.Args)))
}

func (c *channel) Unbind(b player.Binding) error {
	if b.ToExchange {
		return c.done(c.ch.ExchangeUnbind(b.Destination, b.Key, b.Source, false, toTable(b.Args)))
	}
	return c.done(c.ch.QueueUnbind(b.Destination, b.Key, b.Source, toTable(b.Args)))
}

func (c *channel) Publish(m player.Message, mandatory bool) (player.Outcome, error) {
	confirm, err := c.ch.PublishWithDeferredConfirm(m.Exchange, m.Key, mandatory, false, toPublishing(m))
	if err = c.done(err); err != nil || confirm == nil {
		return player.Unconfirmed, err
	}
	if !confirm.Wait() {
		if !c.answers() { // the client library makes up a nack when the channel closes
			return player.Unconfirmed, player.ErrClosed
		}
		return player.Nacked, nil
	}
	if len(c.returns) > 0 { // a return comes before its confirm
		<-c.returns
		return player.Returned, nil
	}
	return player.Acked, nil
}

func (c *channel) TxSelect() error {
	go func() {
		for range c.returns { // results say nothing of a transaction's returns
		}
	}()
	return c.done(c.ch.Tx())
}

func (c *channel) Get(queue string, autoAck bool) (player.Delivery, bool, error) {
	d, found, err := c.ch.Get(queue, autoAck)
	return fromDelivery(d), found, c.done(err)
}

func (c *channel) Consume(to player.Consumer) error {
	deliveries, err := c.ch.Consume(to.Queue, to.Name, to.AutoAck, to.Exclusive, false, false, toTable(to.Args))
	if err == nil {
		c.consuming = true
		go func() {
			for d := range deliveries {
				c.mu.Lock()
				c.heard.Deliveries = append(c.heard.Deliveries, fromDelivery(d))
				c.mu.Unlock()
			}
		}()
	}
	return c.done(err)
}

func (c *channel) Nack(tag uint64, multiple, requeue bool) error {
	return c.done(c.ch.Nack(tag, multiple, requeue))
}

func (c *channel) Recover(requeue bool) error {
	return c.done(c.ch.Recover(requeue)) //nolint:staticcheck // RabbitMQ still answers it
}

func (c *channel) Confirm() error                        { return c.done(c.ch.Confirm(false)) }
func (c *channel) TxCommit() error                       { return c.done(c.ch.TxCommit()) }
func (c *channel) TxRollback() error                     { return c.done(c.ch.TxRollback()) }
func (c *channel) Prefetch(count int, global bool) error { return c.done(c.ch.Qos(count, 0, global)) }
func (c *channel) Cancel(consumer string) error          { return c.done(c.ch.Cancel(consumer, false)) }
func (c *channel) Ack(tag uint64, multiple bool) error   { return c.done(c.ch.Ack(tag, multiple)) }
func (c *channel) Reject(tag uint64, requeue bool) error { return c.done(c.ch.Reject(tag, requeue)) }
func (c *channel) Close() error                          { return c.done(c.ch.Close()) }
func (c *channel) Disconnect() error                     { return c.done(c.conn.Close()) }
