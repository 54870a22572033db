// Package watermill is a producer and a worker on Watermill. It charges each order exactly once.
package watermill

import (
	"context"
	"errors"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	"github.com/ThreeDotsLabs/watermill/message"
	amqp091 "github.com/rabbitmq/amqp091-go"
)

// Orders is the topic, and its queue.
const Orders = "orders"

// Config is Watermill's durable queue, with what it needs to lose and invent no message.
func Config(url string) amqp.Config {
	c := amqp.NewDurableQueueConfig(url)
	c.Publish.ConfirmDelivery = true
	c.Marshaler = marshaler{}
	return c
}

// A marshaler refuses the zero delivery that Watermill reads once a subscription has ended.
type marshaler struct{ amqp.DefaultMarshaler }

func (m marshaler) Unmarshal(d amqp091.Delivery) (*message.Message, error) {
	if d.Acknowledger == nil {
		return nil, errors.New("the subscription has ended")
	}
	return m.DefaultMarshaler.Unmarshal(d)
}

// retry calls f each second until it succeeds, or ctx ends.
func retry(ctx context.Context, f func() error) error {
	for {
		err := f()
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

// Produce returns nil once the broker has every order. The queue must exist.
func Produce(ctx context.Context, c amqp.Config, orders ...string) error {
	var publisher *amqp.Publisher
	if err := retry(ctx, func() (err error) { publisher, err = amqp.NewPublisher(c, watermill.NopLogger{}); return err }); err != nil {
		return err
	}
	defer func() { _ = publisher.Close() }()
	for _, order := range orders {
		m := message.NewMessage(watermill.NewUUID(), []byte(order))
		if err := retry(ctx, func() error { return publisher.Publish(Orders, m) }); err != nil {
			return err
		}
	}
	return nil
}

// Work charges orders until ctx ends. One that cannot be charged goes back to the queue.
func Work(ctx context.Context, c amqp.Config, charge func(order string) error) error {
	var subscriber *amqp.Subscriber
	if err := retry(ctx, func() (err error) { subscriber, err = amqp.NewSubscriber(c, watermill.NopLogger{}); return err }); err != nil {
		return err
	}
	defer func() { _ = subscriber.Close() }()
	var messages <-chan *message.Message
	if err := retry(ctx, func() (err error) { messages, err = subscriber.Subscribe(ctx, Orders); return err }); err != nil {
		return err
	}
	charged := map[string]bool{}
	for m := range messages {
		if charged[m.UUID] || charge(string(m.Payload)) == nil {
			charged[m.UUID] = true
			m.Ack()
		} else {
			m.Nack()
		}
	}
	return nil
}
