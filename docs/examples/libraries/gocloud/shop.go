// Package gocloud is a producer and a worker on gocloud.dev's rabbitpubsub. It charges each order exactly once.
package gocloud

import (
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"gocloud.dev/pubsub"
	"gocloud.dev/pubsub/rabbitpubsub"
)

// Orders is the exchange, and the queue that is bound to it. Both must exist.
const Orders = "orders"

// A Shop has what the producer and the worker share.
type Shop struct {
	URL    string
	Config amqp.Config
	// BeforeSend is given to each message, and Ack settles one.
	BeforeSend func(as func(any) bool) error
	Ack        func(*pubsub.Message) error
}

// New returns a shop whose messages outlast a restart, and which can run in a synctest bubble.
func New(url string) *Shop { return &Shop{URL: url, BeforeSend: persist, Ack: ackDelivery} }

// persist sets the delivery mode, which the driver leaves transient.
func persist(as func(any) bool) error {
	var p *amqp.Publishing
	if as(&p) {
		p.DeliveryMode = amqp.Persistent
	}
	return nil
}

// ackDelivery stands in for Message.Ack. That needs a mutex which the driver holds
// while it waits 50 ms for deliveries, and a bubble's clock stops while a mutex is awaited.
func ackDelivery(m *pubsub.Message) error {
	var d amqp.Delivery
	if !m.As(&d) {
		return errors.New("the message is not RabbitMQ's")
	}
	runtime.SetFinalizer(m, nil) // which would log that it was never acked
	return d.Ack(false)
}

// connected calls use with a new connection until it succeeds, or ctx ends. The driver never dials again.
func (s *Shop) connected(ctx context.Context, use func(*amqp.Connection) error) error {
	for {
		conn, err := amqp.DialConfig(s.URL, s.Config)
		if err == nil {
			err = use(conn)
			_ = conn.CloseDeadline(time.Now().Add(time.Second))
		}
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second):
		}
	}
}

// Produce returns nil once the broker has every order. One that it sends twice has the same id both times.
func (s *Shop) Produce(ctx context.Context, orders ...string) error {
	id := rand.Text()
	return s.connected(ctx, func(conn *amqp.Connection) error {
		topic := rabbitpubsub.OpenTopic(conn, Orders, nil)
		defer func() { _ = topic.Shutdown(ctx) }()
		for ; len(orders) > 0; orders, id = orders[1:], rand.Text() {
			m := &pubsub.Message{Body: []byte(orders[0]), Metadata: map[string]string{"id": id}, BeforeSend: s.BeforeSend}
			if err := topic.Send(ctx, m); err != nil {
				return err
			}
		}
		return nil
	})
}

// Work charges orders until ctx ends.
func (s *Shop) Work(ctx context.Context, charge func(order string)) {
	charged := map[string]bool{}
	_ = s.connected(ctx, func(conn *amqp.Connection) error {
		subscription := rabbitpubsub.OpenSubscription(conn, Orders, nil)
		defer func() { _ = subscription.Shutdown(ctx) }()
		for {
			m, err := subscription.Receive(ctx)
			if err != nil {
				return err
			}
			if id := m.Metadata["id"]; !charged[id] {
				charged[id] = true
				charge(string(m.Body))
			}
			if err := s.Ack(m); err != nil {
				return err
			}
		}
	})
}
