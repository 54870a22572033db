package scenario_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/testlimit"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func mustParse(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test", []byte(text))
	require.NoError(t, err)
	return s
}

func TestFaultSteps(t *testing.T) {
	for name, text := range map[string]string{
		"a dropped connection requeues": `
			queue q
			publish q a
			> ack
			w: consume c q
			> c <- a
			drop-connections
			> connection lost
			> connection lost
			w: get q
			> a redelivered`,
		"only new connections are refused": `
			old: queue q
			refuse-connections
			new: get q
			> connection refused
			old: close-channel
			old: get q
			> empty
			queues
			> q
			accept-connections
			new: get q
			> empty`,
		"a blocked client's steps wait in order": `
			queue q
			w: consume c q
			block-publishers
			publish q a b
			> blocked
			inspect q
			> blocked
			w: inspect q
			> ready=0 consumers=1
			unblock-publishers
			> ack ack
			> c <- a
			> c <- b
			> ready=0 consumers=1
			get q
			> empty`,
		"a blocked publish is lost with its connection": `
			queue q
			block-publishers
			publish q a
			> blocked
			drop-connections
			> connection lost
			unblock-publishers
			drain q
			> empty`,
		"nacked messages reach no queue": `
			queue q
			nack-next 2
			publish q a b c
			> nack nack ack
			drain q
			> c`,
		"a restart keeps what is durable": `
			queue kept
			queue lost durable=false
			publish kept a delivery-mode=2
			> ack
			publish kept b
			> ack
			get kept
			> a
			restart
			> error 320 CONNECTION_FORCED - broker forced connection closure with reason 'shutdown'
			queues
			> kept
			drain kept
			> a redelivered`,
	} {
		t.Run(name, func(t *testing.T) { require.NoError(t, mustParse(t, text).Test(t.Context(), sim.New())) })
	}
}

func TestEveryVerbPlays(t *testing.T) {
	for _, verb := range script.Verbs() {
		played := false
		for _, words := range []string{"", " 1", " 1s", " q a", " q x k"} {
			if s, err := scenario.Parse(verb, []byte("queue q\npublish q a\nget q\n"+verb+words)); err == nil {
				_, err = s.Record(t.Context(), sim.New())
				require.NoError(t, err)
				played = true
			}
		}
		require.True(t, played, verb)
	}
}

func TestADifferenceShowsWhereResultsPart(t *testing.T) {
	err := mustParse(t, "queue q\npublish q m{1..14}\n> ack*14\ndrain q\n> m1\n> m2\n> m3\n> m9").Test(t.Context(), sim.New())
	var difference *scenario.Difference
	require.ErrorAs(t, err, &difference)
	require.Equal(t, 4, difference.Step.Line)
	require.Len(t, difference.Got, 14)
	require.Equal(t, "test:4: drain q want (1 alike) > m2 > m3 > m9 got (1 alike) > m2 > m3 > m4 > m5 > m6 > m7 > m8 > m9 (5 more)",
		strings.Join(strings.Fields(err.Error()), " "))

	err = mustParse(t, "queue q\nget q").Test(t.Context(), sim.New())
	require.EqualError(t, err, "test:2: get q\n  want no result\n  got  > empty")
}

func TestBlanksInResultsCountOnlyInsideQuotes(t *testing.T) {
	const steps = "queue\tq\npublish\tq\t\"a b\"\tc\n>\tack \t ack\nget q\n"
	require.NoError(t, mustParse(t, steps+`> "a b"`).Test(t.Context(), sim.New()))
	for _, wrong := range []string{`> "a  b"`, `> "a b`, `> "a b" redelivered`, `>`} {
		require.Error(t, mustParse(t, steps+wrong).Test(t.Context(), sim.New()), wrong)
	}
}

func TestErrorsHaveFileAndLine(t *testing.T) {
	_, err := scenario.Parse("my.scenario", []byte("queue q\n\npubilsh q a"))
	require.EqualError(t, err, `my.scenario:3: unknown verb "pubilsh"; did you mean "publish"?`)

	for text, cause := range map[string]string{
		"queue q\nrepublish q a":             `test:2: the client holds no unsettled delivery "a"`,
		"advance 2000000h\nadvance 2000000h": "test:2: cannot advance",
	} {
		var failure *scenario.Error
		require.ErrorAs(t, mustParse(t, text).Test(t.Context(), sim.New()), &failure)
		require.ErrorContains(t, failure, cause)
	}

	_, err = scenario.NewPlayer(sim.New()).Play(t.Context(), scenario.Step{Text: "queues"})
	require.ErrorContains(t, err, "must come from Scenario.Steps")
}

func TestAnEndedContextStopsThePlay(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, mustParse(t, "queue q").Test(ctx, sim.New()), context.Canceled)
}

func TestTheBrokerOutlivesThePlay(t *testing.T) {
	b := sim.New()
	s := mustParse(t, "queue q x-message-ttl=1000\nqueue mine exclusive=true\npublish q a header.h=[1]\n> ack\nget q\n> a h=[1]")
	require.NoError(t, s.Test(t.Context(), b))
	require.NoError(t, mustParse(t, "queues\n> q\nget q\n> a redelivered h=[1]").Test(t.Context(), b))
	require.NoError(t, b.Advance(time.Second))
	require.NoError(t, mustParse(t, "get q\n> empty").Test(t.Context(), b))
}

func TestManyMessagesInOneStep(t *testing.T) {
	require.NoError(t, mustParse(t, `
		queue q
		publish q m{1..50000}
		> ack*50000
		inspect q
		> ready=50000 consumers=0`).Test(t.Context(), sim.New()))
}

// FuzzPlay checks that any scenario plays without a panic, and passes against its own recording.
func FuzzPlay(f *testing.F) {
	f.Add("queue d\nqueue q x-queue-type=quorum x-max-length=1 x-dead-letter-exchange=\"\" x-dead-letter-routing-key=d\n" +
		"w: prefetch 1\nw: consume c q\npublish q m{1..4} expiration=5\nw: nack requeue=true\nadvance 1h\ndrain d full=true")
	f.Add("queue s x-queue-type=stream\npolicy p s max-age=1s\nprefetch 2\nconsume c s x-stream-offset=0\ntx-select\n" +
		"publish s \"a\\n\" header.x-t={k=[1]}\ntx-commit\nrestart\nblock-publishers\npublish s b\nunblock-publishers")
	f.Add("exchange x topic\nqueue \"\" auto-delete=true\nbind \"\" x #\npublish k a exchange=x\nget \"\"\nrepublish k a\nrecover\ndisconnect")
	f.Fuzz(func(t *testing.T, text string) {
		lines, err := script.Parse([]byte(text))
		if err != nil {
			return
		}
		for _, l := range lines {
			if l.Step != nil {
				if messages, bytes := l.Step.Load(); messages > 100 || bytes > 1<<16 {
					return // only slower
				}
			}
		}
		if recorded, err := mustParse(t, text).Record(t.Context(), sim.New()); err == nil {
			require.NoError(t, mustParse(t, "#\n"+recorded.String()).Test(t.Context(), sim.New()))
		}
	})
}

func TestResultsAreBounded(t *testing.T) {
	testlimit.Set(t, &player.MaxResults, 1<<20)
	text := "queue q\npublish q m{1..20} header.h=" + strings.Repeat("x", 60_000) + "\n"
	for _, read := range []string{"drain q", "consume c q"} {
		s, err := scenario.Parse("big", []byte(text+read))
		require.NoError(t, err)
		_, err = s.Record(t.Context(), sim.New())
		require.EqualError(t, err, "big:3: a scenario's results may take at most 1 MiB")
	}
}

// basic.reject has no multiple bit, so the broker leaves older deliveries unsettled.
func TestRejectSettlesOnlyOneDelivery(t *testing.T) {
	s := mustParse(t, `
		queue q
		publish q a b
		> ack ack
		consume c q
		> c <- a
		> c <- b
		reject b multiple=true
		ack a
		close-channel
		inspect q
		> ready=0 consumers=0`)
	require.NoError(t, s.Test(t.Context(), sim.New()))
}
