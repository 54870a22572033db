package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

func TestDefinitionsSwitchPluginsOn(t *testing.T) {
	const exchanges = `"exchanges": [{"name": "x", "type": "x-delayed-message", "arguments": {"x-delayed-type": "x-consistent-hash"}}], "queues": [{"name": "q"}]`
	binding := func(key string) string {
		return `"bindings": [{"source": "x", "destination": "q", "destination_type": "queue", "routing_key": "` + key + `"}]`
	}
	b := sim.New()
	require.ErrorContains(t, b.LoadDefinitions([]byte("{"+exchanges+","+binding("orders")+"}")), "must be an integer")
	assert.Empty(t, b.Plugins(), "a refused file changes nothing")

	require.NoError(t, b.LoadDefinitions([]byte("{"+exchanges+"}")))
	assert.Equal(t, []sim.Plugin{sim.ConsistentHashExchange, sim.DelayedMessageExchange}, b.Plugins())
	require.NoError(t, b.LoadDefinitions([]byte("{"+binding("1")+"}")))
	o, err := b.Publish("x", "k", sim.Message{})
	require.NoError(t, err)
	assert.Equal(t, 1, o.Queues)
	assert.Empty(t, b.Warnings())
}
