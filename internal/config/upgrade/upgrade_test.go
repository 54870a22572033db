package upgrade_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/config/upgrade"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
)

const topology = `{
"policies": [
  {"name": "mirror", "pattern": "^mirrored", "definition": {"ha-mode": "all", "max-length": 5}},
  {"name": "slow", "pattern": "^slow", "definition": {"consumer-timeout": 60000}}],
"queues": [
  {"name": "plain", "arguments": {"x-max-length": 3, "x-queue-mode": "lazy"}},
  {"name": "log", "arguments": {"x-queue-type": "stream"}},
  {"name": "old", "durable": false, "arguments": {"x-queue-version": 1, "x-queue-master-locator": "random"}},
  {"name": "slow"},
  {"name": "mirrored-classic"},
  {"name": "mirrored-quorum", "arguments": {"x-queue-type": "quorum", "x-delivery-limit": 3}},
  {"name": "jobs", "arguments": {"x-queue-type": "quorum", "x-max-length-bytes": 100, "x-expires": 9000, "x-consumer-timeout": 5000}}],
"bindings": [
  {"source": "amq.topic", "destination": "plain", "destination_type": "queue", "routing_key": "#.a.#"},
  {"source": "amq.topic", "destination": "old", "destination_type": "queue", "routing_key": "#.a.#.b.#"}]}`

// try returns the findings by the queue that they name.
func try(t *testing.T, from, to sim.Profile) map[string]string {
	t.Helper()
	b := sim.New(sim.WithProfile(from))
	require.NoError(t, b.LoadDefinitions([]byte(topology)))
	h, _ := host.Of(b)
	defer h.Unlock()
	found := map[string]string{}
	for _, w := range upgrade.Try(h.Lock(), engine.New(engine.Options{Profile: *profile.All[to]})) {
		found[w.Queue] += w.Code + ": " + w.Cause + "\n"
	}
	return found
}

func TestFrom313To43(t *testing.T) {
	found := try(t, sim.RabbitMQ313, sim.RabbitMQ43)
	want := map[string][]string{
		"":                {`upgrade-refused: policy "mirror"`},
		"old":             {"x-queue-version=1", "x-queue-master-locator=random", "transient", "#.a.#.b.#"},
		"slow":            {"upgrade-setting", "no consumer-timeout in force in 4.3"},
		"mirrored-quorum": {`under no policy in 3.13, and under policy "mirror" in 4.3`, "x-max-length=5", "basic.nack can loop"},
		"jobs":            {"x-delivery-limit=20, the default", "bodies alone", "cancels the consumer", "does not renew", "32 priorities"},
	}
	assert.Len(t, found, len(want), "the other queues are left alone")
	for name, parts := range want {
		for _, part := range parts {
			assert.Contains(t, found[name], part)
		}
	}
}

func TestNothingChangesWithinAProfile(t *testing.T) {
	assert.Empty(t, try(t, sim.RabbitMQ313, sim.RabbitMQ313))
	assert.Empty(t, try(t, sim.RabbitMQ41, sim.RabbitMQ42))
}
