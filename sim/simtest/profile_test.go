package simtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func TestEnvironmentChoosesTheProfile(t *testing.T) {
	t.Setenv("RABBITSIM_PROFILE", "3.13.7")
	assert.Equal(t, sim.RabbitMQ313, simtest.New(t).Profile())
	assert.Equal(t, sim.RabbitMQ42, simtest.New(t, sim.WithProfile(sim.RabbitMQ42)).Profile())
	assert.Equal(t, sim.RabbitMQ42, sim.New().Profile())
}
