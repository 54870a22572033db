package classic_test

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/classic"
	"github.com/rabbitsim/rabbitsim/sim"
)

func Example() {
	b := sim.New()
	if err := b.DeclareQueue("orders", classic.Args{}.MaxLength(1).Overflow(classic.RejectPublish).Table()); err != nil {
		panic(err)
	}
	for range 2 {
		outcome, _ := b.Publish("", "orders", sim.Message{})
		fmt.Println("nacked:", outcome.Nacked)
	}
	// Output:
	// nacked: false
	// nacked: true
}

func TestArgs(t *testing.T) {
	base := classic.Args{}.MaxLength(0)
	table := base.MaxLengthBytes(2).Overflow(classic.RejectPublishDLX).MessageTTL(0).Expires(time.Microsecond).MaxPriority(9).
		DeadLetterExchange("").DeadLetterRoutingKey("dead").SingleActiveConsumer().ConsumerTimeout(time.Minute).Table()
	require.Equal(t, sim.Table{
		"x-queue-type": "classic", "x-max-length": int64(0), "x-max-length-bytes": int64(2), "x-overflow": "reject-publish-dlx",
		"x-message-ttl": int64(0), "x-expires": int64(1), "x-max-priority": int64(9), "x-dead-letter-exchange": "",
		"x-dead-letter-routing-key": "dead", "x-single-active-consumer": true, "x-consumer-timeout": int64(60000),
	}, table)
	require.Len(t, base.Table(), 2)
	require.NoError(t, amqp.Table(table).Validate())
	require.NoError(t, sim.New().DeclareQueue("q", table))

	require.ErrorContains(t, sim.New().DeclareQueue("q", base.Overflow(7).Table()), "invalid_overflow")
	require.ErrorContains(t, sim.New().DeclareQueue("q", base.MessageTTL(-1).Table()), "value_negative")
}
