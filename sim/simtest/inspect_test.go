package simtest_test

import (
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func TestWhatWasPublishedAndAcked(t *testing.T) {
	everywhere(t, func(t *testing.T, b *simtest.Broker) {
		_, ch := open(t, b, "", "orders")
		deliveries, err := ch.Consume("orders", "worker", false, false, false, false, nil)
		require.NoError(t, err)
		go func() {
			confirmed(ch, "amq.topic", "order.new", "unroutable")
			confirmed(ch, "", "orders", "first")
			confirmed(ch, "", "orders", "second")
			for d := range deliveries {
				_ = d.Ack(false)
			}
		}()
		acked := b.AwaitMessage(sim.EventAcked, "orders", func(d sim.Delivery) bool { return string(d.Body) == "second" })
		assert.Equal(t, "second", string(acked.Body))
		assert.Equal(t, "worker", b.AwaitMessage(sim.EventDelivered, "orders", nil).ConsumerTag)
		assert.Equal(t, "order.new", b.AwaitMessage(sim.EventPublished, "amq.topic", nil).RoutingKey)
		taken, err := b.Messages(sim.EventPublished, "")
		require.NoError(t, err)
		assert.Len(t, taken, 2)
	})
}

func TestNewAssertionsFailAndSayWhy(t *testing.T) {
	failures, _ := record(func(b *simtest.Broker) {
		fill(t, b, "orders", nil, "b", "a", "a")
		assert.NoError(t, b.Bind("orders", "amq.topic", "order.*", nil))
		assert.True(t, b.AssertBodiesInAnyOrder("orders", "a", "b", "a"))
		assert.False(t, b.AssertBodiesInAnyOrder("orders", "a", "b", "b"))
		assert.True(t, b.AssertBinding("orders", "amq.topic", "order.*"))
		assert.False(t, b.AssertBinding("orders", "amq.topic", "order.#"))
		b.AwaitMessage(sim.EventEnqueued, "orders", func(d sim.Delivery) bool { return len(d.Body) > 1 })
	}, simtest.WithAwaitTimeout(time.Millisecond))
	assert.Contains(t, failures, "in any order")
	assert.Contains(t, failures, `but it is bound to ["amq.topic with key order.*"]`)
	assert.Contains(t, failures, `no message that was enqueued at "orders" meets the condition; they are ["b"`)
}

func TestListings(t *testing.T) {
	b := simtest.New(t)
	_, ch := open(t, b, "billing", "orders")
	require.NoError(t, ch.Qos(5, 0, false))
	_, err := ch.Consume("orders", "worker", false, true, false, false, amqp.Table{"x-priority": int32(2)})
	require.NoError(t, err)
	require.NoError(t, ch.QueueBind("orders", "eu", "amq.direct", false, nil))
	limit := sim.Policy{Name: "limit", Pattern: "^orders$", ApplyTo: "queues", Priority: 3, Definition: sim.Table{"max-length": int64(9)}}
	require.NoError(t, b.SetPolicy(limit))
	fill(t, b, "orders", nil, "held")

	i := slices.IndexFunc(b.Connections(), func(c sim.ConnectionInfo) bool { return c.ClientName == "billing" })
	require.GreaterOrEqual(t, i, 0)
	conn := b.Connections()[i]
	assert.Equal(t, sim.ConnectionInfo{Name: conn.Name, ClientName: "billing", User: "guest", Channels: 1}, conn)
	assert.Equal(t, []sim.ConsumerInfo{{
		Queue: "orders", Tag: "worker", Connection: conn.Name, Exclusive: true, Prefetch: 5, Unacked: 1, Arguments: sim.Table{"x-priority": int32(2)},
	}}, b.Consumers())
	require.Len(t, b.Bindings(), 1)
	assert.Equal(t, "amq.direct", b.Bindings()[0].Source)
	assert.Equal(t, []sim.Policy{limit}, b.Policies())
	assert.Empty(t, b.OperatorPolicies())
	assert.Empty(t, b.VHost("other").Connections())
}

func TestAutoAckConsumerThatDiesIsWarnedOf(t *testing.T) {
	for name, tc := range map[string]struct {
		end    func(*simtest.Broker, *amqp.Connection) error
		warned bool
	}{
		"dropped": {func(b *simtest.Broker, _ *amqp.Connection) error { return b.DropConnections() }, true},
		"restart": {func(b *simtest.Broker, _ *amqp.Connection) error { return b.Restart() }, true},
		"closed":  {func(_ *simtest.Broker, conn *amqp.Connection) error { return conn.Close() }, false},
		"idle for long": {func(b *simtest.Broker, _ *amqp.Connection) error {
			b.Advance(time.Hour)
			return b.DropConnections()
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			b := simtest.New(t)
			conn, ch := open(t, b, "", "orders")
			deliveries, err := ch.Consume("orders", "", true, false, false, false, nil)
			require.NoError(t, err)
			fill(t, b, "orders", nil, "order")
			<-deliveries
			require.NoError(t, tc.end(b, conn))
			assert.Equal(t, tc.warned, slices.ContainsFunc(b.Warnings(), func(w sim.Warning) bool { return w.Code == "auto-ack-cut" && w.Queue == "orders" }))
		})
	}
}
