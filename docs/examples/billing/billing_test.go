//go:build bug

//nolint:errcheck // it is the README's example, which is kept short
package main

import (
	"context"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// work is the application's code, with a bug.
func work(ctx context.Context, conn *amqp.Connection, charge func(order string) error) error {
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	orders, err := ch.ConsumeWithContext(ctx, "orders", "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for d := range orders {
		if err := d.Ack(false); err != nil {
			return err
		}
		if err := charge(string(d.Body)); err != nil {
			return err
		}
	}
	return amqp.ErrClosed
}

func TestBilling(t *testing.T) {
	simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
		b.DeclareQueue("orders", nil)
		b.Start("worker", func(ctx context.Context, app *simtest.App) error {
			conn, err := amqp.DialConfig(app.URL(), amqp.Config{Dial: app.Dial})
			if err != nil {
				return err
			}
			defer conn.Close()
			return work(ctx, conn, func(order string) error { return app.Effect("charge", order, nil) })
		})
		b.Publish("", "orders", sim.Message{Body: []byte("order-1")})
		b.AwaitIdle()
	})
}
