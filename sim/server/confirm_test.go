package server_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func publishTo(queue string) string {
	return method(1, wire.Method{ID: wire.BasicPublish, RoutingKey: queue}) + header(0)
}

// confirms reads up to the method that ends them.
func (c *rawClient) confirms(end wire.ID) (all []string) {
	for {
		f, err := c.next()
		require.NoError(c.t, err)
		var m wire.Method
		require.NoError(c.t, new(wire.Decoder).Method(f.Payload, &m))
		if m.ID == end {
			return all
		}
		all = append(all, fmt.Sprint(map[wire.ID]string{wire.BasicAck: "ack", wire.BasicNack: "nack"}[m.ID], " ", m.DeliveryTag, " ", m.Multiple))
	}
}

func TestABurstIsConfirmedWithMultiple(t *testing.T) {
	one, qos := publishTo("q"), method(1, wire.Method{ID: wire.BasicQos})
	for name, tc := range map[string]struct {
		writes []string
		end    wire.ID
		want   []string
	}{
		"one at a time": {[]string{one, one, qos}, wire.BasicQosOK, []string{"ack 1 false", "ack 2 false"}},
		"bursts":        {[]string{strings.Repeat(one, 100), one + one + qos}, wire.BasicQosOK, []string{"ack 100 true", "ack 102 true"}},
		"a nack":        {[]string{one + one + publishTo("full") + one, qos}, wire.BasicQosOK, []string{"ack 2 true", "nack 3 false", "ack 4 false"}},
		"a close":       {[]string{one + one + method(0, wire.Method{ID: wire.ConnectionClose})}, wire.ConnectionCloseOK, []string{"ack 2 true"}},
		"an error":      {[]string{one + one + method(1, wire.Method{ID: wire.BasicPublish, Exchange: "none"}) + header(0)}, wire.ChannelClose, []string{"ack 2 true"}},
	} {
		r := inMemory(t)
		require.NoError(t, r.DeclareQueue("q", nil))
		require.NoError(t, r.DeclareQueue("full", sim.Table{"x-max-length": 0, "x-overflow": "reject-publish"}))
		c := r.raw(opened, method(1, wire.Method{ID: wire.ConfirmSelect}))
		c.until(wire.ConfirmSelectOK)
		c.send(tc.writes...)
		assert.Equal(t, tc.want, c.confirms(tc.end), name)
	}
}

func TestLockStepConfirmsAStepTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t, simtest.WithLockStep())
		nc, err := b.Dial("", "")
		require.NoError(t, err)
		defer func() { require.NoError(t, nc.Close()) }()
		c := &rawClient{Conn: nc, t: t}
		c.send(opened, method(1, wire.Method{ID: wire.ConfirmSelect}))
		c.until(wire.ConfirmSelectOK)
		c.send(publishTo("q"), publishTo("q"), publishTo("q"))
		ack := c.until(wire.BasicAck)
		assert.EqualValues(t, 3, ack.DeliveryTag)
		assert.True(t, ack.Multiple)
	})
}

func TestAdvanceUntilReachesADelayedMessage(t *testing.T) {
	b := simtest.New(t, sim.WithPlugins(sim.DelayedMessageExchange))
	conn, err := amqp.Dial(b.URL())
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close()) }()
	ch, err := conn.Channel()
	require.NoError(t, err)
	require.NoError(t, ch.ExchangeDeclare("later", "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "fanout"}))
	require.NoError(t, b.DeclareQueue("q", nil))
	require.NoError(t, b.Bind("q", "later", "", nil))
	start := b.Now()
	for _, delay := range []int{7_200_000, 3_600_000} {
		require.NoError(t, ch.Publish("later", "", false, false, amqp.Publishing{Headers: amqp.Table{"x-delay": delay}}))
	}
	b.AdvanceUntil(func() bool {
		ready, err := b.Peek("q")
		return err == nil && len(ready) > 0
	})
	assert.Equal(t, time.Hour, b.Now().Sub(start))
}
