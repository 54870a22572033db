package sim

import (
	"fmt"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// A Table holds arguments or headers. It is assignable to and from amqp.Table,
// and takes the same values, nested amqp.Table and amqp.Decimal included.
//
// Values come back as they would over the wire: an int as an int32 (or an int64
// if it needs one), a time.Time in whole seconds, and a nested table as a Table.
type Table = map[string]any

// A Message is a body and its properties. An empty property is not sent.
type Message struct {
	Body    []byte
	Headers Table
	// Expiration is the message's own TTL, as a number of milliseconds.
	Expiration string
	Priority   uint8
	// DeliveryMode is 2 for a message that a classic queue keeps over a restart.
	DeliveryMode uint8

	ContentType     string
	ContentEncoding string
	CorrelationID   string
	ReplyTo         string
	MessageID       string
	Timestamp       time.Time
	Type            string
	UserID          string
	AppID           string
}

// A Delivery is a message as a consumer gets it. Its headers include those that
// the broker adds, such as x-death, which package dlx reads.
type Delivery struct {
	Message
	// Exchange and RoutingKey are those it was last published or dead-lettered with.
	Exchange   string
	RoutingKey string
	// Tag is what [Channel.Ack] and [Channel.Nack] take. It is 0 from [Broker.Peek] and [Broker.Get].
	Tag         uint64
	Redelivered bool
	// ConsumerTag names the consumer that it was delivered to, and is "" for a get.
	ConsumerTag string
}

// An Outcome is what a publisher with confirms learns. A refusal is an outcome,
// not an error.
type Outcome struct {
	// Nacked says that a queue refused the message. Other queues keep their copies.
	Nacked bool
	// Returned says that the message was [Mandatory] and reached no queue. It is not nacked.
	Returned bool
	// Queues is how many queues accepted it, though one may have dropped it at
	// once. A real publisher is not told this.
	Queues int
}

func copyTable(what string, t Table) (Table, error) {
	out, err := field.CopyTable(t)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	return out, nil
}

func copyBody(body []byte) []byte {
	if len(body) == 0 {
		return nil
	}
	out := make([]byte, len(body))
	copy(out, body)
	return out
}

// read copies the message into an operation.
func (m *Message) read(o *op.Publish, exchange, key string, flags []Flag) (err error) {
	if o.Flags, err = readFlags(flags, op.Mandatory); err != nil {
		return err
	}
	p := &o.Properties
	p.Expiration, p.Priority, p.DeliveryMode = m.Expiration, m.Priority, m.DeliveryMode
	p.ContentType, p.ContentEncoding, p.CorrelationID, p.ReplyTo = m.ContentType, m.ContentEncoding, m.CorrelationID, m.ReplyTo
	p.MessageID, p.Type, p.UserID, p.AppID = m.MessageID, m.Type, m.UserID, m.AppID
	if !m.Timestamp.IsZero() {
		p.Timestamp, p.Flags = m.Timestamp.Unix(), message.HasTimestamp
	}
	if m.Headers != nil {
		if p.Headers, err = copyTable("headers", m.Headers); err != nil {
			return err
		}
	}
	p.FlagNonZero()
	o.Exchange, o.Key, o.Body = exchange, key, m.Body
	if len(m.Body) <= message.LargestBody { // a larger one is refused, and need not be copied first
		o.Body = copyBody(m.Body)
	}
	return nil
}

// set copies a delivery out.
func (d *Delivery) set(from *engine.Delivery) {
	m := from.Msg
	d.Body, d.Exchange, d.RoutingKey, d.Tag, d.Redelivered = copyBody(m.Body), m.Exchange, m.Key, from.Tag, from.Redelivered
	if from.Consumer != nil {
		d.ConsumerTag = from.Consumer.Tag
	}
	if from.NoProperties() {
		return
	}
	p := from.Properties()
	d.Headers, d.Expiration, d.Priority, d.DeliveryMode = field.Clone(p.Headers), p.Expiration, p.Priority, p.DeliveryMode
	d.ContentType, d.ContentEncoding, d.CorrelationID, d.ReplyTo = p.ContentType, p.ContentEncoding, p.CorrelationID, p.ReplyTo
	d.MessageID, d.Type, d.UserID, d.AppID = p.MessageID, p.Type, p.UserID, p.AppID
	if p.Flags&message.HasTimestamp != 0 {
		d.Timestamp = time.Unix(p.Timestamp, 0).UTC()
	}
}

// Publish publishes a message and returns its confirm. It takes [Mandatory].
// The exchange "" routes to the queue that the key names.
func (b *Broker) Publish(exchange, key string, m Message, flags ...Flag) (o Outcome, err error) {
	var publish op.Publish
	if err := m.read(&publish, exchange, key, flags); err != nil {
		return o, err
	}
	r, err := b.do(publish)
	return Outcome(r.Outcome), err
}

// Get takes a queue's next message, if it has one, and acknowledges it. As a
// client's get does, it counts as use for x-expires.
func (b *Broker) Get(queue string) (d Delivery, ok bool, err error) {
	err = b.onQueue(queue, func(q *engine.Queue) error {
		r, err := b.host.Admin(q.Host(), op.Get{Queue: q.Name, Flags: op.AutoAck})
		ok = r.Delivery.Msg != nil
		if ok {
			r.Delivery.Tag = 0
			d.set(&r.Delivery)
		}
		return err
	})
	return d, ok, err
}

// Peek returns copies of the queue's ready messages, in delivery order.
//
// Unlike a get it changes nothing, and does not count as use for x-expires.
// Otherwise an assertion could keep alive the very queue whose deletion the test
// is waiting for.
func (b *Broker) Peek(queue string) (ready []Delivery, err error) {
	err = b.onQueue(queue, func(q *engine.Queue) error {
		ready = make([]Delivery, q.Stats().Ready)
		i := 0
		for d := range q.Ready() {
			ready[i].set(&d)
			i++
		}
		return nil
	})
	return ready, err
}
