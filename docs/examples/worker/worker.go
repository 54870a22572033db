package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The worker's queues. A failed order waits in Retry until its TTL sends it back
// to Orders, and ends in Parking once it has used up its retries.
const (
	Orders  = "orders"
	Retry   = "orders.retry"
	Parking = "orders.parking"
)

// retriesHeader counts an order's retries. RabbitMQ 4 restarts x-death's counts
// when a message is published again, so they cannot serve.
const retriesHeader = "retries"

// Worker handles each order at least once.
type Worker struct {
	URL            string
	Config         amqp.Config
	Handle         func(ctx context.Context, order []byte) error
	MaxRetries     int
	RetryDelay     time.Duration
	ReconnectDelay time.Duration
	Log            *slog.Logger
}

// Run works until ctx ends, and connects again whenever it loses the broker.
func (w *Worker) Run(ctx context.Context) {
	for {
		err := w.work(ctx)
		if ctx.Err() != nil {
			return
		}
		w.Log.Warn("reconnecting", "cause", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(w.ReconnectDelay):
		}
	}
}

// work lasts as long as one connection.
func (w *Worker) work(ctx context.Context) error {
	conn, err := amqp.DialConfig(w.URL, w.Config)
	if err != nil {
		return err
	}
	// With a deadline, since a broker under an alarm does not answer publishers.
	defer func() { _ = conn.CloseDeadline(time.Now().Add(5 * time.Second)) }()
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	if err := errors.Join(w.declare(ch), ch.Confirm(false), ch.Qos(10, 0, false)); err != nil {
		return err
	}
	deliveries, err := ch.Consume(Orders, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case d, ok := <-deliveries:
			if !ok {
				return errors.New("the broker ended the subscription")
			}
			if err := w.process(ctx, ch, d); err != nil {
				return err
			}
		}
	}
}

func (w *Worker) declare(ch *amqp.Channel) error {
	for _, q := range []struct {
		name string
		args amqp.Table
	}{
		{Orders, nil},
		{Parking, nil},
		{Retry, amqp.Table{
			"x-message-ttl":             w.RetryDelay.Milliseconds(),
			"x-dead-letter-exchange":    "",
			"x-dead-letter-routing-key": Orders,
		}},
	} {
		if _, err := ch.QueueDeclare(q.name, true, false, false, false, q.args); err != nil {
			return fmt.Errorf("declaring %s: %w", q.name, err)
		}
	}
	return nil
}

// process acknowledges an order only when it is done, or safe in another queue.
func (w *Worker) process(ctx context.Context, ch *amqp.Channel, d amqp.Delivery) error {
	if err := w.Handle(ctx, d.Body); err == nil {
		return d.Ack(false)
	}
	retries, _ := d.Headers[retriesHeader].(int64)
	next := Parking
	if retries < int64(w.MaxRetries) {
		next = Retry
		retries++
	}
	confirm, err := ch.PublishWithDeferredConfirmWithContext(ctx, "", next, false, false, amqp.Publishing{
		Headers:      amqp.Table{retriesHeader: retries},
		DeliveryMode: amqp.Persistent,
		MessageId:    d.MessageId,
		Body:         d.Body,
	})
	if err != nil {
		return err
	}
	accepted, err := confirm.WaitContext(ctx)
	if err != nil {
		return err
	}
	if !accepted {
		return d.Reject(true)
	}
	return d.Ack(false)
}
