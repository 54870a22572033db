package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/quorum"
	"github.com/rabbitsim/rabbitsim/sim"
)

func open43(t *testing.T, args sim.Table) (*sim.Broker, *sim.Channel) {
	t.Helper()
	b := sim.New(sim.WithProfile(sim.RabbitMQ43))
	require.NoError(t, b.DeclareQueue("q", args))
	_, err := b.Publish("", "q", sim.Message{Body: []byte("a")})
	require.NoError(t, err)
	ch, err := b.Channel()
	require.NoError(t, err)
	return b, ch
}

func TestNackWithoutMultipleIsAFailure(t *testing.T) {
	b, ch := open43(t, quorum.Args{}.DelayedRetry(quorum.RetryFailed, time.Second, time.Minute).Table())
	for delayed, flags := range [][]sim.Flag{{sim.Requeue, sim.Multiple}, {sim.Requeue}} {
		d, _, err := ch.Get("q")
		require.NoError(t, err)
		require.NoError(t, ch.Nack(d.Tag, flags...))
		assert.Equal(t, delayed, b.Queues()[0].Delayed)
	}
	require.NoError(t, b.Advance(time.Second-time.Millisecond))
	assert.Zero(t, b.Queues()[0].Ready)
	require.NoError(t, b.Advance(time.Millisecond))
	assert.Equal(t, 1, b.Queues()[0].Ready)
}

func TestCancelEndsAConsumerThatTimedOut(t *testing.T) {
	b, ch := open43(t, quorum.Args{}.Table())
	c, err := ch.Consume("q", "slow", sim.Table{"x-consumer-timeout": 100})
	require.NoError(t, err)
	require.NoError(t, ch.TxSelect())
	require.NoError(t, ch.Ack(1), "which does not count until the commit")
	require.NoError(t, b.Advance(100*time.Millisecond))
	assert.True(t, c.Cancelled())
	assert.Equal(t, 1, b.Queues()[0].Consumers)

	require.NoError(t, c.Cancel())
	require.NoError(t, ch.TxCommit())
	assert.Zero(t, b.Queues()[0].Consumers)
	assert.Equal(t, 1, b.Queues()[0].Ready)
}

func TestDelayedRetryThatDoesNothingIsWarnedOf(t *testing.T) {
	for cause, args := range map[string]sim.Table{
		"nothing says which":    {"x-delayed-retry-min": 5},
		"not a type of retry":   {"x-delayed-retry-type": "always", "x-delayed-retry-min": 5},
		"needs a minimum":       {"x-delayed-retry-type": "all"},
		"the delay never grows": {"x-delayed-retry-type": "all", "x-delayed-retry-min": 5, "x-delayed-retry-max": "9"},
	} {
		args["x-queue-type"] = "quorum"
		b, _ := open43(t, args)
		require.Len(t, b.Warnings(), 1)
		assert.Contains(t, b.Warnings()[0].Cause, cause)
	}
	b, _ := open43(t, quorum.Args{}.DelayedRetry(quorum.RetryAll, time.Second, time.Minute).Table())
	assert.Empty(t, b.Warnings())
}
