package server_test

import (
	"os"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"
)

// BenchmarkRoundTrip publishes 128 bytes, awaits the confirm, gets the message
// and acknowledges it. With RABBITMQ_URL set it does the same on that broker, in
// the same run, and reports how many times faster the simulator is.
func BenchmarkRoundTrip(b *testing.B) {
	for _, transport := range []struct {
		name string
		rig  *rig
	}{{"memory", inMemory(b)}, {"tcp", overTCP(b)}} {
		b.Run(transport.name, func(b *testing.B) {
			conn, err := transport.rig.connect()
			require.NoError(b, err)
			trip := roundTripper(b, conn)
			b.ReportAllocs()
			for b.Loop() {
				trip()
			}
			if url := os.Getenv("RABBITMQ_URL"); url != "" {
				conn, err := amqp.Dial(url)
				require.NoError(b, err)
				trip, trips, start := roundTripper(b, conn), 0.0, time.Now()
				for ; time.Since(start) < b.Elapsed(); trips++ {
					trip()
				}
				b.ReportMetric(float64(b.N)/trips, "x-RabbitMQ")
			}
		})
	}
}

func roundTripper(b *testing.B, conn *amqp.Connection) func() {
	ch, err := conn.Channel()
	require.NoError(b, err)
	q, err := ch.QueueDeclare("", true, false, false, false, amqp.Table{"x-queue-type": "classic"})
	require.NoError(b, err)
	b.Cleanup(func() {
		_, err := ch.QueueDelete(q.Name, false, false, false)
		require.NoError(b, err)
		require.NoError(b, conn.Close())
	})
	require.NoError(b, ch.Confirm(false))
	message := amqp.Publishing{Body: make([]byte, 128)}
	return func() {
		confirm, err := ch.PublishWithDeferredConfirm("", q.Name, false, false, message)
		if err != nil || !confirm.Wait() {
			b.Fatal("not confirmed:", err)
		}
		if d, found, err := ch.Get(q.Name, false); !found || d.Ack(false) != nil {
			b.Fatal("not fetched and acknowledged:", err)
		}
	}
}
