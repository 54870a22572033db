package checkout

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Orders is what a worker needs of the [Store].
type Orders interface {
	IsPaid(context.Context, Order) (bool, error)
	MarkPaid(context.Context, Order) error
}

// A Worker charges each order once.
type Worker struct {
	Config
	Orders Orders
	// PaymentsURL is that of an API which takes requests with one Idempotency-Key as one charge.
	PaymentsURL string
}

// Run returns when the context ends, or at the first error of its connection.
func (w Worker) Run(ctx context.Context) error {
	defer w.backOff(ctx)
	conn, ch, err := w.connect()
	if err != nil {
		return err
	}
	defer hangUp(conn)
	handlers := 1
	if w.Variant == QuorumPool {
		handlers = 3
	}
	if err := ch.Qos(handlers, 0, false); err != nil {
		return err
	}
	deliveries, err := ch.Consume(paymentsQueue, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var pool sync.WaitGroup
	for range handlers {
		pool.Go(func() { stop(w.consume(ctx, ch, deliveries)) })
	}
	pool.Wait()
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (w Worker) consume(ctx context.Context, ch *amqp.Channel, deliveries <-chan amqp.Delivery) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case d, open := <-deliveries:
			if !open && w.Variant == StopsQuietly {
				return nil
			}
			if !open {
				return errors.New("the subscription has ended")
			}
			if err := w.handle(ctx, ch, d); err != nil {
				return err
			}
		}
	}
}

// handle returns an error only if it could not settle the delivery.
func (w Worker) handle(ctx context.Context, ch *amqp.Channel, d amqp.Delivery) error {
	if w.Variant == AcksFirst {
		if err := d.Ack(false); err != nil {
			return err
		}
	}
	if err := w.pay(ctx, d.Body); err != nil {
		if w.Variant != Republishes && w.Variant != AcksFirst {
			return d.Reject(false) // the queue dead-letters it into the delay queue
		}
		if err := w.publish(ctx, ch, "", retryQueue, d.MessageId, d.Body); err != nil {
			return err
		}
	}
	if w.Variant == AcksFirst {
		return nil
	}
	return d.Ack(false)
}

func (w Worker) pay(ctx context.Context, body []byte) error {
	var o Order
	if err := json.Unmarshal(body, &o); err != nil {
		return err
	}
	if paid, err := w.Orders.IsPaid(ctx, o); paid || err != nil {
		return err
	}
	if w.Variant == MarksPaidFirst {
		if err := w.Orders.MarkPaid(ctx, o); err != nil {
			return err
		}
		return w.charge(ctx, o, body)
	}
	if err := w.charge(ctx, o, body); err != nil {
		return err
	}
	if err := w.Orders.MarkPaid(ctx, o); w.Variant != IgnoresStoreError {
		return err
	}
	return nil
}

var client = &http.Client{Timeout: 10 * time.Second}

func (w Worker) charge(ctx context.Context, o Order, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.PaymentsURL+"/charges", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	switch w.Variant {
	case NoIdempotencyKey:
	case NewKeyEachTry:
		request.Header.Set("Idempotency-Key", rand.Text())
	default:
		request.Header.Set("Idempotency-Key", o.ID)
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close() // only the status matters
	if response.StatusCode >= http.StatusBadRequest && w.Variant != IgnoresStatus {
		return fmt.Errorf("charging %s: %s", o.ID, response.Status)
	}
	return nil
}
