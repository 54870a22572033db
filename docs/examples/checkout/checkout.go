// Package checkout is a service that takes payment for orders. Like most, it knows RabbitMQ only by a URL.
//
// [Store.Place] writes an order and its event to the database in one transaction. The [Relay] publishes the
// events of that outbox. The [Worker] charges each order through a payment API and marks it paid, which puts
// an event for the warehouse in the outbox. After a failure the order waits in a delay queue for another try.
//
// Each process returns at its first error, and leaves it to an orchestrator to start it again.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A Config is what both processes are started with.
type Config struct {
	URL string
	// RetryDelay is how long an order waits after a failure.
	RetryDelay time.Duration
	Variant    Variant
}

const (
	exchange    = "orders"
	placedTopic = "order.placed"
	paidTopic   = "order.paid"

	paymentsQueue = "payments"
	retryQueue    = "payments.retry"
	// shippingQueue is read by the warehouse, which is another service.
	shippingQueue = "shipping"

	confirmTimeout = 3 * time.Second
)

// connect returns a channel in confirm mode, on which the topology has been declared.
func (c Config) connect() (*amqp.Connection, *amqp.Channel, error) {
	conn, err := amqp.Dial(c.URL)
	if err != nil {
		return nil, nil, err
	}
	ch, err := conn.Channel()
	if err == nil {
		err = c.declare(ch)
	}
	if err == nil && c.Variant != NoConfirms {
		err = ch.Confirm(false)
	}
	if err != nil {
		hangUp(conn)
		return nil, nil, err
	}
	return conn, ch, nil
}

// backOff keeps a process that fails from being started again at once.
func (c Config) backOff(ctx context.Context) {
	if c.Variant == BacksOff {
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// hangUp does not wait long for a broker that may be the reason for leaving.
func hangUp(conn *amqp.Connection) {
	_ = conn.CloseDeadline(time.Now().Add(time.Second)) // it fails if the connection has gone already
}

func (c Config) declare(ch *amqp.Channel) error {
	retry := amqp.Table{"x-message-ttl": c.RetryDelay.Milliseconds(), "x-dead-letter-exchange": "", "x-dead-letter-routing-key": paymentsQueue}
	if c.Variant == NoWayBack {
		retry["x-dead-letter-routing-key"] = "payment"
	}
	if err := ch.ExchangeDeclare(exchange, amqp.ExchangeTopic, true, false, false, false, nil); err != nil {
		return err
	}
	for _, q := range []struct {
		name, topic string
		arguments   amqp.Table
	}{
		{retryQueue, "", retry},
		{paymentsQueue, placedTopic, amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": retryQueue}},
		{shippingQueue, paidTopic, amqp.Table{}},
	} {
		if c.Variant == QuorumPool {
			q.arguments["x-queue-type"] = "quorum"
		}
		_, err := ch.QueueDeclare(q.name, true, false, false, false, q.arguments)
		if err == nil && q.topic != "" {
			err = ch.QueueBind(q.name, q.topic, exchange, false, nil)
		}
		if err != nil {
			return fmt.Errorf("declaring %s: %w", q.name, err)
		}
	}
	return nil
}

// publish returns nil once the broker has taken responsibility for the message.
func (c Config) publish(ctx context.Context, ch *amqp.Channel, exchange, key, id string, body []byte) error {
	message := amqp.Publishing{MessageId: id, ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: body}
	if c.Variant == TransientMessages {
		message.DeliveryMode = amqp.Transient
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	confirm, err := ch.PublishWithDeferredConfirmWithContext(ctx, exchange, key, false, false, message)
	if err != nil || c.Variant == NoConfirms {
		return err
	}
	acked, err := confirm.WaitContext(ctx)
	if err == nil && !acked && c.Variant != IgnoresNacks {
		return errors.New("the broker did not take the message")
	}
	return err
}
