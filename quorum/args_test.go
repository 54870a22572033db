package quorum_test

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/quorum"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A quorum queue takes one message more than its limit before it refuses.
func Example() {
	b := sim.New()
	if err := b.DeclareQueue("orders", quorum.Args{}.MaxLength(1).Overflow(quorum.RejectPublish).Table()); err != nil {
		panic(err)
	}
	for range 3 {
		outcome, _ := b.Publish("", "orders", sim.Message{})
		fmt.Println("nacked:", outcome.Nacked)
	}
	// Output:
	// nacked: false
	// nacked: false
	// nacked: true
}

func TestArgs(t *testing.T) {
	table := quorum.Args{}.MaxLength(1).MaxLengthBytes(2).Overflow(quorum.DropHead).DeliveryLimit(-1).
		MessageTTL(time.Second).Expires(time.Minute).DeadLetterStrategy(quorum.AtLeastOnce).DeadLetterExchange("dlx").
		DeadLetterRoutingKey("dead").InitialGroupSize(3).MaxInMemoryLength(4).MaxInMemoryBytes(5).
		SingleActiveConsumer().ConsumerTimeout(time.Hour).Table()
	require.Equal(t, sim.Table{
		"x-queue-type": "quorum", "x-max-length": int64(1), "x-max-length-bytes": int64(2), "x-overflow": "drop-head",
		"x-delivery-limit": int64(-1), "x-message-ttl": int64(1000), "x-expires": int64(60000),
		"x-dead-letter-strategy": "at-least-once", "x-dead-letter-exchange": "dlx", "x-dead-letter-routing-key": "dead",
		"x-quorum-initial-group-size": int64(3), "x-max-in-memory-length": int64(4), "x-max-in-memory-bytes": int64(5),
		"x-single-active-consumer": true, "x-consumer-timeout": int64(3600000),
	}, table)
	require.NoError(t, amqp.Table(table).Validate())
	require.NoError(t, sim.New().DeclareQueue("q", table))
}
