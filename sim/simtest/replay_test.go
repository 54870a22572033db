package simtest_test

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

const crashingVariable = "SIMTEST_SEARCH_CRASHING_WORKERS"

// searchCrashingWorkers has two workers compete for orders, each of which they ack before they charge it.
func searchCrashingWorkers(t *testing.T) {
	simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
		require.NoError(t, b.DeclareQueue("orders", nil))
		for _, name := range []string{"east", "west"} {
			b.Start(name, func(ctx context.Context, app *simtest.App) error {
				conn, err := amqp.DialConfig(app.URL(), amqp.Config{Dial: app.Dial})
				if err != nil {
					return err
				}
				context.AfterFunc(ctx, func() { _ = conn.Close() })
				ch, err := conn.Channel()
				if err != nil {
					return err
				}
				orders, err := ch.Consume("orders", "", false, false, false, false, nil)
				if err != nil {
					return err
				}
				for d := range orders {
					if d.Ack(false) == nil {
						_ = app.Effect("charge", string(d.Body), nil)
					}
				}
				return amqp.ErrClosed
			})
		}
		b.AwaitIdle()
		for _, order := range []string{"a", "b", "c", "d"} {
			_, err := b.Publish("", "orders", sim.Message{Body: []byte(order)})
			require.NoError(t, err)
		}
		b.AwaitIdle()
	}, simtest.WithFaults(simtest.Fault{Kind: simtest.Crash}))
}

func TestACrashReplaysAlone100TimesOf100(t *testing.T) {
	if os.Getenv(crashingVariable) != "" {
		searchCrashingWorkers(t)
		return
	}
	// A search that finds something fails its test, so it needs a process of its own.
	search := func(pattern, count string) string {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", pattern, "-test.count", count, "-test.timeout", "2m")
		cmd.Env = append(os.Environ(), crashingVariable+"=1")
		out, err := cmd.CombinedOutput()
		require.Error(t, err, "nothing was found")
		return string(out)
	}
	story := regexp.MustCompile(`(?s)lost: effect "charge".*?Replay it with: go test -run '([^']*)'`)

	out := search("^"+t.Name()+"$", "1")
	found := story.FindStringSubmatch(out)
	require.NotNil(t, found, out)
	require.Contains(t, found[0], "crashed just")

	replays := regexp.MustCompile(`(?s)--- FAIL: \S+/crash\S+ \S+\s+(.*?Replay it with: go test -run '[^']*')`).FindAllStringSubmatch(search(found[1], "100"), -1)
	require.Len(t, replays, 100)
	for _, replay := range replays {
		require.Equal(t, replays[0][1], replay[1])
	}
}
