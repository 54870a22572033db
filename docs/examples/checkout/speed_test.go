package checkout

import (
	"context"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	released = flag.String("released", "", "the rabbitsim command of the release 3571cd7, for BenchmarkSearch")
	explored = flag.Bool("explored", false, "run TestUnderTheCommand, on the broker of AMQP_URL")
)

// BenchmarkSearch compares TestCheckout with "rabbitsim explore -j 4", on the same -variant.
func BenchmarkSearch(b *testing.B) {
	if *released == "" {
		b.Skip("it needs -released")
	}
	var own, command time.Duration
	var ownOutput, commandOutput string
	for b.Loop() {
		began := time.Now()
		out, err := search(b.Context(), Variant(*variant))
		require.NoError(b, err, out)
		own, ownOutput = own+time.Since(began), out

		began = time.Now()
		raw, err := exec.CommandContext(b.Context(), *released, "explore", "-j", "4", "--json", "--",
			os.Args[0], "-test.run=^TestUnderTheCommand$", "-explored", "-variant="+*variant).Output()
		require.NoError(b, err, string(raw))
		command, commandOutput = command+time.Since(began), string(raw)
	}
	b.ReportMetric(float64(command)/float64(own), "x-as-fast")
	b.ReportMetric(own.Seconds()/float64(b.N), "s")
	b.ReportMetric(command.Seconds()/float64(b.N), "command-s")
	b.ReportMetric(number(b, `0 of (\d+) runs`, ownOutput), "runs")
	b.ReportMetric(number(b, `"tried": *(\d+)`, commandOutput), "command-runs")
}

func number(b *testing.B, pattern, text string) float64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	require.NotNil(b, match, text)
	n, err := strconv.ParseFloat(match[1], 64)
	require.NoError(b, err)
	return n
}

// TestUnderTheCommand is TestCheckout as that release needs it: it restarts the processes and checks the outcome
// itself. It has a short retry delay, and returns as soon as the outcome is there.
func TestUnderTheCommand(t *testing.T) {
	if !*explored {
		t.Skip("it is for BenchmarkSearch")
	}
	store, config := storeWithOrders(t), Config{os.Getenv("AMQP_URL"), 100 * time.Millisecond, Variant(*variant)}
	payments := httptest.NewServer(http.HandlerFunc(acceptCharge))
	t.Cleanup(payments.Close)
	var processes sync.WaitGroup
	t.Cleanup(processes.Wait)
	for _, run := range []func(context.Context) error{Relay{config, store}.Run, Worker{config, store, payments.URL}.Run} {
		processes.Go(func() {
			for run(t.Context()) != nil && t.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond) // as Start does
			}
		})
	}
	require.Eventually(t, func() bool {
		var sent int
		err := store.db.QueryRow(`SELECT count(*) FROM outbox WHERE sent AND topic = ?`, paidTopic).Scan(&sent)
		return err == nil && sent == 3
	}, 20*time.Second, 10*time.Millisecond)
}
