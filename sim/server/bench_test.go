package server_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

type connector func() (*amqp.Connection, error)

// A workload prepares a broker, and returns one operation on it.
type workload func(b *testing.B, connect connector) func()

// compare measures a workload in memory, over TCP and against `rabbitsim serve`. With RABBITMQ_URL
// set it does the same on that broker, in the same run, and reports how many times faster the simulator is.
func compare(b *testing.B, work workload) {
	for _, transport := range []struct {
		name  string
		start func(*testing.B) connector
	}{
		{"memory", func(b *testing.B) connector { return inMemory(b).connect }},
		{"tcp", func(b *testing.B) connector { return overTCP(b).connect }},
		{"serve", serveProcess},
	} {
		b.Run(transport.name, func(b *testing.B) {
			op := work(b, transport.start(b))
			b.ReportAllocs()
			for b.Loop() {
				op()
			}
			if url := os.Getenv("RABBITMQ_URL"); url != "" {
				op := work(b, func() (*amqp.Connection, error) { return amqp.Dial(url) })
				ops, start := 0.0, time.Now()
				for ; time.Since(start) < b.Elapsed(); ops++ {
					op()
				}
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds()/(ops/time.Since(start).Seconds()), "x-RabbitMQ")
			}
		})
	}
}

// serveProcess builds `rabbitsim serve` and runs it until the benchmark ends.
func serveProcess(b *testing.B) connector {
	program := filepath.Join(b.TempDir(), "rabbitsim.exe") // Windows needs the suffix
	out, err := exec.Command("go", "build", "-o", program, "../../cmd/rabbitsim").CombinedOutput()
	require.NoError(b, err, "%s", out)

	serve := exec.Command(program, "serve", "--amqp", "127.0.0.1:0", "--http", "127.0.0.1:0")
	serve.Stderr = os.Stderr
	urls, err := serve.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, serve.Start())
	b.Cleanup(func() {
		_ = serve.Process.Kill()
		_ = serve.Wait()
	})
	url, err := bufio.NewReader(urls).ReadString('\n')
	require.NoError(b, err)
	return func() (*amqp.Connection, error) { return amqp.Dial(strings.TrimSpace(url)) }
}

// withQueue connects and declares a queue; end deletes it and disconnects.
func withQueue(b *testing.B, connect connector) (ch *amqp.Channel, queue string, end func()) {
	conn, err := connect()
	require.NoError(b, err)
	ch, err = conn.Channel()
	require.NoError(b, err)
	q, err := ch.QueueDeclare("", true, false, false, false, amqp.Table{"x-queue-type": "classic"})
	require.NoError(b, err)
	return ch, q.Name, func() {
		_, err := ch.QueueDelete(q.Name, false, false, false)
		require.NoError(b, err)
		require.NoError(b, conn.Close())
	}
}

var benchMessage = amqp.Publishing{Body: make([]byte, 128)}

func BenchmarkRoundTrip(b *testing.B) { compare(b, roundTrip) }

// roundTrip publishes, awaits the confirm, gets the message and acknowledges it.
func roundTrip(b *testing.B, connect connector) func() {
	ch, q, end := withQueue(b, connect)
	b.Cleanup(end)
	require.NoError(b, ch.Confirm(false))
	return func() {
		confirm, err := ch.PublishWithDeferredConfirm("", q, false, false, benchMessage)
		if err != nil || !confirm.Wait() {
			b.Fatal("not confirmed:", err)
		}
		if d, found, err := ch.Get(q, false); !found || d.Ack(false) != nil {
			b.Fatal("not fetched and acknowledged:", err)
		}
	}
}

func BenchmarkPipeline(b *testing.B) { compare(b, pipeline) }

// pipeline publishes 10,000 messages without waiting, while another connection acknowledges each.
func pipeline(b *testing.B, connect connector) func() {
	const messages = 10_000
	publisher, _, endPublisher := withQueue(b, connect)
	b.Cleanup(endPublisher)
	ch, q, end := withQueue(b, connect)
	b.Cleanup(end)
	require.NoError(b, ch.Qos(500, 0, false))
	deliveries, err := ch.Consume(q, "", false, false, false, false, nil)
	require.NoError(b, err)
	return func() {
		go func() {
			for range messages {
				if publisher.Publish("", q, false, false, benchMessage) != nil {
					_ = ch.Close() // which fails the next ack
					return
				}
			}
		}()
		for range messages {
			if err := (<-deliveries).Ack(false); err != nil {
				b.Fatal(err)
			}
		}
	}
}

// BenchmarkConnectionCycle connects, declares, publishes, gets, deletes and closes, as one short test does.
func BenchmarkConnectionCycle(b *testing.B) {
	compare(b, func(b *testing.B, connect connector) func() {
		return func() {
			ch, q, end := withQueue(b, connect)
			require.NoError(b, ch.Publish("", q, false, false, benchMessage))
			for found := false; !found; {
				var err error
				_, found, err = ch.Get(q, true)
				require.NoError(b, err)
			}
			end()
		}
	})
}

// BenchmarkIdleConnections reports what each costs, with one channel: memory, and time in every call on the broker.
func BenchmarkIdleConnections(b *testing.B) {
	const n = 2000
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	for name, start := range map[string]func(testing.TB, ...server.Option) *rig{"memory": inMemory, "tcp": overTCP} {
		b.Run(name, func(b *testing.B) {
			r, before, goroutines := start(b), live(), runtime.NumGoroutine()
			clients := make([]*rawClient, n) // which have no goroutines, and count with their sockets
			for i := range clients {
				clients[i] = r.raw(opened)
				clients[i].until(wire.ChannelOpenOK)
				clients[i].input = nil
			}
			size, goroutines := live()-before, runtime.NumGoroutine()-goroutines
			for b.Loop() {
				r.Now()
			}
			b.ReportMetric(size/n/1024, "KiB/conn")
			b.ReportMetric(float64(goroutines)/n, "goroutines/conn")
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/conn/call")
			runtime.KeepAlive(clients)
		})
	}
}
