package simtest_test

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func TestEnvironmentChoosesTheProfile(t *testing.T) {
	t.Setenv("RABBITSIM_PROFILE", "3.13.7")
	assert.Equal(t, sim.RabbitMQ313, simtest.New(t).Profile())
	assert.Equal(t, sim.RabbitMQ42, simtest.New(t, sim.WithProfile(sim.RabbitMQ42)).Profile())
	assert.Equal(t, sim.RabbitMQ42, sim.New().Profile())
}

func TestAPassiveDeclareNeedsSomePermissionIn43(t *testing.T) {
	for profile, strict := range map[sim.Profile]bool{sim.RabbitMQ42: false, sim.RabbitMQ43: true} {
		b := simtest.New(t, sim.WithProfile(profile), sim.WithStrictAuth())
		require.NoError(t, b.SetPermission(sim.Permission{User: "guest", Read: "^open$"}))
		open(t, b, "", "open", "closed")
		conn, err := amqp.Dial(b.URLAs("guest", "guest"))
		require.NoError(t, err)
		ch, err := conn.Channel()
		require.NoError(t, err)
		_, err = ch.QueueDeclarePassive("open", true, false, false, false, nil)
		require.NoError(t, err)
		_, err = ch.QueueDeclarePassive("closed", true, false, false, false, nil)
		assert.Equal(t, strict, strings.Contains(fmt.Sprint(err), "configure access to queue 'closed'"), "%v: %v", profile, err)
		ch, err = conn.Channel()
		require.NoError(t, err)
		err = ch.ExchangeDeclarePassive("amq.topic", "topic", true, false, false, false, nil)
		assert.Equal(t, strict, err != nil, "%v: %v", profile, err)
	}
}
