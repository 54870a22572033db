//go:build unix

package main

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestExploredProcess is each process that the tests below start. Its arguments are its role, and how it behaves.
func TestExploredProcess(t *testing.T) {
	args := flag.Args()
	if len(args) == 0 {
		t.Skip("it is run by other tests")
	}
	has := func(word string) bool { return slices.Contains(args, word) }
	post := func(path, body string) bool {
		reply, err := http.Post(os.Getenv("RABBITSIM_URL")+path, "application/json", strings.NewReader(body))
		return err == nil && reply.Body.Close() == nil && reply.StatusCode < 300
	}
	if args[0] == "rabbitsim" {
		root := newRootCommand()
		root.SetArgs(args[1:])
		os.Exit(execute(context.Background(), root))
	}
	if has("slow-restart") && os.Mkdir(filepath.Join(os.Getenv("RABBITSIM_DIR"), "started"), 0o700) != nil {
		time.Sleep(4 * time.Second) // longer than the patience
	}
	stopping, stop := signal.NotifyContext(t.Context(), syscall.SIGTERM)
	defer stop()
	conn, err := amqp.Dial(os.Getenv("AMQP_URL"))
	require.NoError(t, err)
	ch, err := conn.Channel()
	require.NoError(t, err)
	_, err = ch.QueueDeclare("retry", true, false, false, false, amqp.Table{"x-message-ttl": 3_600_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "orders"})
	require.NoError(t, err)
	_, err = ch.QueueDeclare("orders", true, false, false, false, amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "retry"})
	require.NoError(t, err)
	charged := filepath.Join(os.Getenv("RABBITSIM_DIR"), "charged")
	if args[0] == "send" {
		if has("and-check") {
			require.NoFileExists(t, charged)
		}
		require.NoError(t, ch.Confirm(false))
		confirm, err := ch.PublishWithDeferredConfirm("", "orders", false, false, amqp.Publishing{Body: []byte("order-1"), DeliveryMode: amqp.Persistent})
		require.NoError(t, err)
		require.True(t, confirm.Wait())
		if has("and-check") {
			require.False(t, post("/sim/reset", ""))
			require.True(t, post("/sim/idle", ""))
			require.FileExists(t, charged)
		}
		require.NoError(t, conn.Close())
		return
	}
	deliveries, err := ch.ConsumeWithContext(stopping, "orders", "", false, false, false, false, nil)
	require.NoError(t, err)
	for d := range deliveries {
		if has("acks-first") {
			require.NoError(t, d.Ack(false))
		}
		key := string(d.Body)
		if has("no-key") {
			key = ""
		}
		switch done := post("/sim/effects", fmt.Sprintf(`{"name":"charge","key":%q}`, key)); {
		case has("acks-first"):
			fmt.Println("the effect was answered:", done)
		case done:
			require.NoError(t, os.WriteFile(charged, nil, 0o600))
			require.NoError(t, d.Ack(false))
		default:
			require.NoError(t, d.Reject(false))
		}
	}
	fmt.Println("told to stop:", stopping.Err() != nil)
	if has("bad-goodbye") && stopping.Err() != nil {
		post("/sim/effects", `{"name":"charge"}`)
	}
}

func role(args ...string) []string {
	return append([]string{os.Args[0], "-test.run=^TestExploredProcess$"}, args...)
}

func appFlag(name string, args ...string) string {
	return "--app=" + name + "='" + strings.Join(role(args...), "' '") + "'"
}

// searched runs a search that waits little, with a test that sends one order.
func searched(t *testing.T, worker string, flags ...string) (string, int) {
	quick := []string{"explore", "-j", "4", "--for", "50ms", "--settle-time", "150ms", "--patience", "3s", appFlag("worker", "work", worker)}
	if !slices.Contains(flags, "--") {
		flags = slices.Concat(flags, []string{"--"}, role("send"))
	}
	return shown(t, nil, append(quick, flags...)...)
}

// atOnce is for tests that mostly wait, of which t.Parallel would run only one for each core.
func atOnce(t *testing.T, tests map[string]func(*testing.T)) {
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	var all sync.WaitGroup
	for name, test := range tests {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}

func TestExploreWithApps(t *testing.T) {
	atOnce(t, map[string]func(*testing.T){
		"a sound worker is started again after a crash, a shutdown and a cut": func(t *testing.T) {
			out, status := searched(t, "sound", "--only", "kind=crash", "--only", "kind=shutdown,effect=charge", "--only", "kind=cut,at=delivery")
			assert.Zero(t, status, out)
			assert.Contains(t, out, "0 of 9 runs with faults failed")
		},
		"a slow start is waited for": func(t *testing.T) {
			out, status := searched(t, "slow-restart", "--fault", "crash_before_delivery_1_from_orders_in_worker")
			assert.Zero(t, status, out)
		},
		"an early ack is one finding in each report": func(t *testing.T) {
			junit, html := filepath.Join(t.TempDir(), "report.xml"), filepath.Join(t.TempDir(), "page.html")
			out, status := searched(t, "acks-first", "--kinds", "crash", "--json", "--junit", junit, "--html", html)
			require.Equal(t, 1, status, out)
			var report exploreReport
			require.NoError(t, json.Unmarshal([]byte(out), &report))
			require.Len(t, report.Failures, 1, out)
			found := report.Failures[0]
			assert.ElementsMatch(t, []string{"crash_after_ack_1_on_orders_in_worker", "crash_before_effect_1_charge_in_worker"}, found.Runs)
			assert.Contains(t, found.Result, `lost: effect "charge" took place 0 times`)
			assert.NotContains(t, found.Output, "PASS", "a test that passed has nothing to say")
			suite := readJUnit(t, junit)
			assert.Equal(t, []int{5, 2, 0}, []int{suite.Tests, suite.Failures, suite.Errors})
			page, err := os.ReadFile(html)
			require.NoError(t, err)
			assert.Contains(t, string(page), "took place 0 times")
		},
		"the kill comes before an effect is answered": func(t *testing.T) {
			out, status := searched(t, "acks-first", "--fault", "crash_before_effect_1_charge_in_worker")
			assert.Equal(t, 1, status, out)
			assert.Regexp(t, `^Found with crash_before_effect_1_charge_in_worker: lost`, out)
			assert.NotContains(t, out, "the effect was answered")
		},
		"the kill comes before a delivery is sent": func(t *testing.T) {
			out, status := searched(t, "no-key", "--fault", "crash_before_delivery_1_from_orders_in_worker")
			assert.Zero(t, status, out)
		},
		"a shutdown is a SIGTERM with the connection intact": func(t *testing.T) {
			out, status := searched(t, "bad-goodbye", "--fault", "shutdown_before_effect_1_charge_in_worker")
			assert.Equal(t, 1, status, out)
			assert.Contains(t, out, "told to stop: true")
			assert.Contains(t, out, `repeated: effect "charge" took place 2 times`)
		},
		"a verdict can be accepted": func(t *testing.T) {
			for accepted, want := range map[string]int{"repeated=charge": 0, "lost=charge": 1} {
				out, status := searched(t, "no-key", "--fault", "crash_after_effect_1_charge_in_worker", "--accept", accepted)
				assert.Equal(t, want, status, out)
			}
		},
		"idle moves the clock through an hour's retry": func(t *testing.T) {
			out, status := searched(t, "sound", append([]string{"--kinds", "fail", "--"}, role("send", "and-check")...)...)
			assert.Zero(t, status, out)
			assert.Contains(t, out, "0 of 2 runs with faults failed")
		},
		"a publisher can be an app, with no test": func(t *testing.T) {
			out, status := searched(t, "sound", appFlag("sender", "send"), "--only", "kind=cut,at=publish,app=sender", "--")
			assert.Zero(t, status, "it exits with an error, and is started again: %s", out)
			assert.Contains(t, out, "0 of 2 runs")
		},
		"the plan is listed": func(t *testing.T) {
			out, status := searched(t, "sound", "--list", "--only", "effect=charge", "--without", "kind=shutdown")
			assert.Zero(t, status, out)
			assert.Equal(t, []string{
				"crash_before_effect_1_charge_in_worker", "crash_after_effect_1_charge_in_worker",
				"fail_before_effect_1_charge_in_worker", "fail_after_effect_1_charge_in_worker",
			}, strings.Fields(out))
		},
		"a selection must match": func(t *testing.T) {
			out, status := searched(t, "sound", "--only", "queue=odrers")
			assert.Equal(t, 2, status, out)
			assert.Contains(t, out, `{queue="odrers"} matches no point`)
		},
		"an app that cannot start is named with its output": func(t *testing.T) {
			out, status := shown(t, nil, "explore", "--app", "worker=no-such-program --now")
			assert.Equal(t, 2, status, out)
			assert.Regexp(t, `(?s)app "worker" cannot start.*no-such-program`, out)
		},
	})
}

func readJUnit(t *testing.T, path string) junitSuite {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var report struct {
		Suite junitSuite `xml:"testsuite"`
	}
	require.NoError(t, xml.Unmarshal(data, &report))
	return report.Suite
}

func TestExploreSetsVariables(t *testing.T) {
	t.Setenv("RABBITMQ_DEFAULT_VHOST", "a/shop")
	script := `[ "$A" = "$AMQP_URL" ] && [ "$A" = "amqp://$B/a%2Fshop" ] && [ "$C" = "a/shop $RABBITSIM_URL $RABBITSIM_DIR" ] && exec "$@"`
	flags := []string{"explore", "--list", "--env", "A", "--env", "B={user}:{password}@{host}:{port}", "--env", "C={vhost} {http_url} {dir}"}
	out, status := shown(t, nil, slices.Concat(flags, []string{"--", "sh", "-c", script, "sh"}, role("send"))...)
	assert.Zero(t, status, out)
	assert.Contains(t, out, "cut_before_publish_1_to_orders\n")
}

// eventually waits long, for a busy machine.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 10*time.Millisecond, what)
}
