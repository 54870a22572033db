package main

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func happyPath(s Shop) func(*testing.T, *simtest.Broker) { return happyPathOf(s, 3) }

// happyPathOf is the one test, with so many orders. It knows nothing of faults.
func happyPathOf(s Shop, n int) func(*testing.T, *simtest.Broker) {
	return func(t *testing.T, b *simtest.Broker) {
		s := s
		var orders, charged []string
		for i := range n {
			orders = append(orders, "order-"+strconv.Itoa(i+1))
		}
		s.URL, s.Config.Dial = b.URL(), b.Dial
		s.Charge = func(order string) { charged = append(charged, order) }
		go s.Work(t.Context())
		go s.Produce(t.Context(), orders...)

		if os.Getenv("ASSERTIONS") == "off" {
			return
		}
		b.Advance(5 * time.Minute)
		assert.ElementsMatch(t, orders, charged)
		receipts, err := b.Peek(Receipts)
		require.NoError(t, err)
		sent := map[string]bool{}
		for _, r := range receipts {
			sent[string(r.Body)] = true
		}
		assert.Len(t, sent, len(orders), "a receipt for each order")
	}
}

func TestSoundShopsSurviveEveryFault(t *testing.T) {
	for name, s := range map[string]Shop{"classic": {}, "quorum": {QueueType: "quorum"}, "transactions": {Transactions: true}} {
		t.Run(name, func(t *testing.T) { simtest.Explore(t, happyPath(s), simtest.FailOnWarnings()) })
	}
}

func TestSoundShopSurvivesMore(t *testing.T) {
	simtest.Explore(t, happyPath(Shop{}), simtest.WithFaults(simtest.Fault{}, simtest.Fault{Kind: simtest.HalfOpen}),
		simtest.WithFaultPairs(), simtest.WithSchedules(1), simtest.WithBudget(1000))
}

var mistakes = []Mistake{
	NoConfirms, IgnoresNacks, ForgetsUnsent, TransientMessages, TransientQueue, AutoDeleteQueue, AutoAck, AcksFirst, NotIdempotent,
	IgnoresCancel, DropsRedelivered, NeverReconnects, DialsOnce, WatchesConnection, AssumesConfirm, RetriesOnce, NewIDs, SkipsReceipt,
}

// Each of these mistakes needs a fault to show.
func TestNoShopRaisesAWarningWithoutAFault(t *testing.T) {
	for _, mistake := range mistakes {
		t.Run(string(mistake), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { happyPath(Shop{Mistake: mistake})(t, simtest.New(t, simtest.FailOnWarnings())) })
		})
	}
}

// To see a search fail: MISTAKE=auto-ack go test -run TestMistake
func TestMistake(t *testing.T) {
	if os.Getenv("MISTAKE") == "" {
		t.Skip("MISTAKE names none")
	}
	simtest.Explore(t, happyPath(Shop{Mistake: Mistake(os.Getenv("MISTAKE"))}))
}

var (
	replays = flag.Int("replays", 3, "how often each failure is replayed")
	every   = flag.Bool("every", false, "replay every failure, and not only those that print a log")

	replayCommand = regexp.MustCompile(`Replay it with: go test -run '(.*)'`)
	failedRun     = regexp.MustCompile(`--- FAIL: TestMistake/([^/\s]+) `)
)

// search runs this test program again, since a search that finds something fails its test.
func search(t *testing.T, m Mistake, pattern string, count int) string {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", pattern, "-test.count", strconv.Itoa(count))
	cmd.Env = append(os.Environ(), "MISTAKE="+string(m))
	out, err := cmd.CombinedOutput()
	require.Error(t, err, "nothing was found")
	require.NotRegexp(t, "DATA RACE|panic:|with no fault|not repeatable", string(out))
	return string(out)
}

func TestEachMistakeIsFoundAndReplays(t *testing.T) {
	for _, m := range mistakes {
		t.Run(string(m), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { happyPath(Shop{Mistake: m})(t, simtest.New(t)) })

			out := search(t, m, "^TestMistake$", 1)
			patterns := replayCommand.FindAllStringSubmatch(out, -1)
			require.NotEmpty(t, patterns, out)
			require.LessOrEqual(t, len(patterns), 5, "there is one story for each cause")
			if *every {
				patterns = failedRun.FindAllStringSubmatch(out, -1)
			}
			for _, pattern := range patterns {
				if *every {
					pattern[1] = "^TestMistake$/^" + pattern[1] + "$"
				}
				require.Len(t, failedRun.FindAllString(search(t, m, pattern[1], *replays), -1), *replays, pattern[1])
			}
		})
	}
}

// Two of the mistakes charge an order twice, and lose no message. Only an assertion or an Effect can show those.
func TestWithNoAssertionTheSearchJudgesForItself(t *testing.T) {
	t.Setenv("ASSERTIONS", "off")
	TestSoundShopsSurviveEveryFault(t)
	t.Run("mistakes", func(t *testing.T) {
		for _, m := range mistakes {
			if m != NotIdempotent && m != NewIDs {
				t.Run(string(m), func(t *testing.T) {
					assert.Regexp(t, `\n +(lost|stranded): `, search(t, m, "^TestMistake$", 1))
				})
			}
		}
	})
}
