package watermill

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	amqp091 "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/docs/examples/libraries/internal/weakness"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func configFor(b *simtest.Broker) amqp.Config {
	c := Config(b.URL())
	c.Connection.AmqpConfig = &amqp091.Config{Dial: b.Dial}
	c.Connection.Reconnect = amqp.DefaultReconnectConfig()
	c.Connection.Reconnect.BackoffRandomizationFactor = 0 // so that a run replays
	return c
}

// start runs f beside the test. Watermill takes 100 ms to close, which the broker waits for.
func start(f func() error) { go func() { _ = f() }() }

func happyPath(change func(*amqp.Config)) func(*testing.T, *simtest.Broker) {
	return func(t *testing.T, b *simtest.Broker) {
		c := configFor(b)
		change(&c)
		require.NoError(t, b.DeclareQueue(Orders, nil))
		orders := []string{"order-1", "order-2", "order-3"}
		var charged []string
		start(func() error {
			return Work(t.Context(), c, func(order string) error { charged = append(charged, order); return nil })
		})
		start(func() error { return Produce(t.Context(), c, orders...) })

		b.Advance(5 * time.Minute)
		assert.ElementsMatch(t, orders, charged)
	}
}

func TestShopSurvivesEveryFault(t *testing.T) {
	var options []sim.Option
	if race {
		// Watermill has a data race of its own when it reconnects, so keep to the faults that end no connection.
		options = append(options, simtest.WithFaults(simtest.Fault{Kind: simtest.Nack}, simtest.Fault{Kind: simtest.Cancel},
			simtest.Fault{Kind: simtest.CloseChannel}, simtest.Fault{Kind: simtest.Alarm}))
	}
	simtest.Explore(t, happyPath(func(*amqp.Config) {}), options...)
}

// A search nacks only publishers that can be told, so this fault is set by hand.
func TestWithoutConfirmsARefusedOrderIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t)
		require.NoError(t, b.DeclareQueue(Orders, nil))
		c := configFor(b)
		c.Publish.ConfirmDelivery = false
		b.Inject(simtest.Fault{Kind: simtest.Nack})

		require.NoError(t, Produce(t.Context(), c, "order-1", "order-2"))
		b.AssertBodies(Orders, "order-2")
	})
}

func TestDefaultMarshalerInventsAMessage(t *testing.T) {
	weakness.Shows(t, func(t *testing.T) {
		simtest.Explore(t, happyPath(func(c *amqp.Config) { c.Marshaler = amqp.DefaultMarshaler{} }),
			simtest.WithFaults(simtest.Fault{Kind: simtest.Cancel}))
	}, "FAIL: .*/cancel_after_delivery_1_from_orders", `extra elements in list B:\s+.*\s+\(string\) ""`)
}

func TestChannelPoolLeaksAConnection(t *testing.T) {
	weakness.Shows(t, func(t *testing.T) {
		simtest.Explore(t, happyPath(func(c *amqp.Config) { c.Publish.ChannelPoolSize = 1 }),
			simtest.WithFaults(simtest.Fault{At: "confirm.select"}))
	}, "FAIL: .*/cut_before_confirm.select_1", "left goroutines behind")
}

func TestHandlerThatAlwaysFailsLetsTimePass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t)
		require.NoError(t, b.DeclareQueue(Orders, nil))
		start(func() error {
			return Work(t.Context(), configFor(b), func(string) error { return errors.New("declined") })
		})
		require.NoError(t, Produce(t.Context(), configFor(b), "order-1"))

		time.Sleep(24 * time.Hour)
		require.Len(t, b.Warnings(), 1)
		assert.Equal(t, "requeue-loop", b.Warnings()[0].Code)
	})
}
