package stream_test

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/stream"
)

// Retention removes whole segments, and each new segment uses up an offset.
func Example() {
	b := sim.New()
	if err := b.DeclareQueue("log", stream.Args{}.MaxSegmentSizeBytes(2000).MaxLengthBytes(3000).Table()); err != nil {
		panic(err)
	}
	for range 4 {
		_, _ = b.Publish("", "log", sim.Message{Body: make([]byte, 1000)})
	}
	retained, _ := b.Peek("log")
	for _, d := range retained {
		fmt.Println(d.Headers["x-stream-offset"])
	}
	// Output:
	// 3
	// 4
}

func TestArgs(t *testing.T) {
	table := stream.Args{}.MaxLengthBytes(1).MaxSegmentSizeBytes(2).MaxAge(48 * time.Hour).ConsumerTimeout(time.Second).Table()
	require.Equal(t, sim.Table{
		"x-queue-type": "stream", "x-max-length-bytes": int64(1), "x-stream-max-segment-size-bytes": int64(2),
		"x-max-age": "2D", "x-consumer-timeout": int64(1000),
	}, table)
	require.NoError(t, amqp.Table(table).Validate())
	require.NoError(t, sim.New().DeclareQueue("q", table))

	for age, want := range map[time.Duration]string{0: "0s", time.Millisecond: "1s", 90 * time.Minute: "90m", 25 * time.Hour: "25h"} {
		require.Equal(t, want, stream.Args{}.MaxAge(age).Table()["x-max-age"])
	}
}
