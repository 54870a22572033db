package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestExploredClient is the command that the tests below explore. It sends an order
// until that is confirmed, and then counts the copies.
func TestExploredClient(t *testing.T) {
	mode := os.Getenv("EXPLORED")
	if mode == "" {
		t.Skip("it is run by other tests")
	}
	persist := func(step func(*amqp.Channel) bool) {
		for done := false; !done; {
			if conn, err := amqp.Dial(os.Getenv("AMQP_URL")); err == nil {
				ch, err := conn.Channel()
				done = err == nil && step(ch)
				_ = conn.Close()
			}
		}
	}
	persist(func(ch *amqp.Channel) bool {
		if _, err := ch.QueueDeclare("orders", true, false, false, false, nil); err != nil || ch.Confirm(false) != nil {
			return false
		}
		confirm, err := ch.PublishWithDeferredConfirm("", "orders", false, false, amqp.Publishing{Body: []byte("order-1"), DeliveryMode: amqp.Persistent})
		return err == nil && confirm.Wait()
	})
	persist(func(ch *amqp.Channel) bool {
		q, err := ch.QueueDeclarePassive("orders", true, false, false, false, nil)
		if err == nil && (q.Messages == 0 || q.Messages > 1 && mode == "once") {
			t.Fatalf("\x1b[31m%d copies", q.Messages)
		}
		return err == nil
	})
}

func explored(t *testing.T, mode string, flags ...string) (string, int) {
	t.Setenv("EXPLORED", mode)
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	return shown(t, nil, append(append([]string{"explore"}, flags...), "--", os.Args[0], "-test.run=^TestExploredClient$")...)
}

func TestExplorePassesASoundClient(t *testing.T) {
	out, status := explored(t, "at least once", "-j", "4", "--budget", "25", "--for", "50ms")
	assert.Zero(t, status, out)
	assert.Contains(t, out, "0 of 25 runs with faults failed; --budget left out")
}

func TestExploreFindsADuplicateAndReplaysIt(t *testing.T) {
	out, status := explored(t, "once", "--kinds", "cut,nack", "--max-failures", "1", "--json")
	require.Equal(t, 1, status, out)
	var report exploreReport
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	require.Len(t, report.Failures, 1)
	found := report.Failures[0]
	assert.Equal(t, "cut_after_publish_1_to_orders", found.Fault)
	assert.True(t, found.Repeats)
	assert.Less(t, report.Tried, report.Planned)

	out, status = explored(t, "once", "--fault", found.Fault, "--timeout", "1m")
	assert.Equal(t, 1, status)
	for _, part := range []string{
		"1 of 1 runs", "and again on a second try", "2 copies", `message "order-1"`,
		"Replay it with: rabbitsim explore --fault cut_after_publish_1_to_orders --timeout 1m0s -- ", ` '-test.run=^TestExploredClient$'`,
	} {
		assert.Contains(t, out, part)
	}
	assert.NotContains(t, out, "\x1b")
}

func TestExploreSaysWhyItCannotSearch(t *testing.T) {
	for want, flags := range map[string][]string{
		"--budget must be at least 1":    {"--budget", "0"},
		"--port cannot go with --jobs":   {"--port", "5999", "-j", "2"},
		"--kinds":                        {"--kinds", "cutt"},
		"must be the name of a variable": {"--env", "A=b"},
		`has no fault "cut_it"`:          {"--fault", "cut_it"},
		"no fault of those kinds fits":   {"--kinds", "cancel"},
		"standard output has the report": {"--html", "-"},
		"[fault kinds] were all set":     {"--fault", "cut_it", "--kinds", "cut"},
		"missing.json":                   {"--definitions", "missing.json"},
	} {
		out, status := explored(t, "once", flags...)
		assert.Equal(t, 2, status, out)
		assert.Contains(t, out, want)
	}
	for want, command := range map[string][]string{
		"needs a command":                 {},
		"cannot start":                    {filepath.Join(t.TempDir(), "missing")},
		"made no connection":              {os.Args[0], "-test.run=^$"},
		"with no fault the command ended": {os.Args[0], "-no-such-flag"},
	} {
		out, status := shown(t, nil, append([]string{"explore", "--"}, command...)...)
		assert.Equal(t, 2, status, out)
		assert.Contains(t, out, want)
	}
}

func TestExploreWritesAFailureAsAPage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "failure.html")
	out, status := explored(t, "once", "--fault", "cut_after_publish_1_to_orders", "--html", path)
	require.Equal(t, 1, status, out)
	html, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Regexp(t, `"the fault strikes".*order-1\\" published`, string(html))
	assert.Regexp(t, `"kind":"fault","text":"[^}]*orders`, string(html))
}
