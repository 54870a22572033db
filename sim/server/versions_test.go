package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/quorum"
	"github.com/rabbitsim/rabbitsim/sim"
)

func TestEachProfileReportsItsVersion(t *testing.T) {
	for profile, version := range map[sim.Profile]string{sim.RabbitMQ313: "3.13.7", sim.RabbitMQ41: "4.1.3", sim.RabbitMQ43: "4.3.5"} {
		conn, _ := rigFor(t, sim.New(sim.WithProfile(profile))).channel()
		assert.Equal(t, version, conn.Properties["version"])
	}
}

// slowConsumer subscribes to a queue of RabbitMQ 4.3, without consumer_cancel_notify, and holds a delivery.
func slowConsumer(t *testing.T) (*rig, *rawClient) {
	r := rigFor(t, sim.New(sim.WithProfile(sim.RabbitMQ43)))
	require.NoError(t, r.DeclareQueue("q", quorum.Args{}.ConsumerTimeout(time.Second).Table()))
	c := r.raw(opened, method(1, wire.Method{ID: wire.BasicConsume, Queue: "q", ConsumerTag: "slow"}), publishToQ, header(0))
	c.until(wire.BasicDeliver)
	return r, c
}

func TestTimeoutClosesAClientThatCannotBeTold(t *testing.T) {
	r, c := slowConsumer(t)
	require.NoError(t, r.Advance(time.Second))
	assert.Contains(t, c.until(wire.ChannelClose).Text, "Timeout value used: -1 ms")
}

func TestCancelOKEndsAConsumer(t *testing.T) {
	_, c := slowConsumer(t)
	c.send(method(1, wire.Method{ID: wire.BasicCancelOK, ConsumerTag: "slow"}), method(1, wire.Method{ID: wire.BasicAck, DeliveryTag: 1}),
		method(1, wire.Method{ID: wire.QueueDeclare, Queue: "q", Passive: true}))
	assert.Zero(t, c.until(wire.QueueDeclareOK).Consumers)
}

func TestExplicitPriorityZeroIsTheLowest(t *testing.T) {
	r := rigFor(t, sim.New(sim.WithProfile(sim.RabbitMQ43)))
	require.NoError(t, r.DeclareQueue("q", quorum.Args{}.Table()))
	zero := wire.AppendHeader(nil, 1, wire.Header{Class: wire.ClassBasic, BodySize: 1, Properties: &message.Properties{Flags: message.HasPriority}})
	r.raw(opened, publishToQ, string(zero), frame(wire.FrameBody, 1, "0"), publishToQ, header(4), frame(wire.FrameBody, 1, "none"))
	assert.Equal(t, []string{"none", "0"}, r.bodies("q"))
}
