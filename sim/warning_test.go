package sim_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/config/upgrade"
	"github.com/rabbitsim/rabbitsim/internal/core/testlimit"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
	"github.com/rabbitsim/rabbitsim/sim/server"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// played returns a broker after those steps, which ";" may separate. None may be refused.
func played(t *testing.T, steps string, options ...sim.Option) *sim.Broker {
	t.Helper()
	s, err := scenario.Parse(t.Name(), []byte(strings.ReplaceAll(steps, "; ", "\n")))
	require.NoError(t, err)
	b := sim.New(options...)
	recorded, err := s.Record(t.Context(), b)
	require.NoError(t, err)
	require.NotContains(t, recorded.String(), "> error")
	return b
}

func warningCodes(b *sim.Broker) (codes []string) {
	for _, w := range b.Warnings() {
		codes = append(codes, w.Code)
	}
	return codes
}

// A trial plays a case's text. It returns the warnings, and what was refused.
type trial func(t *testing.T, text string) ([]sim.Warning, error)

func trialOf(code string) trial {
	var options []sim.Option
	switch code {
	case "not-simulated", "import-refused", "binding-dangling":
		return tryFile
	case "access-refused", "limit-reached":
		return tryUser
	case "auto-ack-cut", "requeue-loop", "advance-gave-up":
		return tryClient
	case "consumer-late":
		return tryLate
	case "upgrade-refused", "upgrade-setting", "upgrade-policy", "upgrade-behaviour":
		return tryUpgrade
	case "memory-alarm":
		options = append(options, sim.WithMemoryLimit(1_000_000))
	case "unread-requests":
		return tryFlood
	case "option-ignored":
		return func(_ *testing.T, from string) ([]sim.Warning, error) {
			return sim.New(map[string]sim.Option{"simtest": simtest.WithTCP(), "sim": sim.WithTraceLimit(1)}[from]).Warnings(), nil
		}
	case "clock-set-back":
		return tryMock
	}
	return func(t *testing.T, steps string) ([]sim.Warning, error) {
		b, err := trySteps(t, steps, options...)
		return b.Warnings(), err
	}
}

// trySteps leaves the clients connected.
func trySteps(t *testing.T, steps string, options ...sim.Option) (b *sim.Broker, refused error) {
	s, err := scenario.Parse("steps", []byte(strings.ReplaceAll(steps, ";", "\n")))
	require.NoError(t, err)
	profile, _ := s.Profile()
	b = sim.New(append(options, sim.WithProfile(profile), sim.WithTraceLimit(0))...)
	p := scenario.NewPlayer(b)
	t.Cleanup(p.Close)
	for _, step := range s.Steps() {
		lines, err := p.Play(t.Context(), step)
		if results := strings.Join(lines, "\n"); err != nil || strings.Contains(results, "error") {
			refused = errors.Join(err, errors.New(results))
		}
	}
	return b, refused
}

func tryFile(t *testing.T, file string) ([]sim.Warning, error) {
	b := sim.New()
	if first, second, two := strings.Cut(file, "a minute later"); two {
		b = sim.New(sim.WithProfile(sim.RabbitMQ43)) // where a new policy does not count as use
		require.NoError(t, b.LoadDefinitions([]byte(first)))
		require.NoError(t, b.Advance(time.Minute))
		file = second
	}
	err := b.LoadDefinitions([]byte(file))
	return b.Warnings(), err
}

func tryUser(t *testing.T, file string) ([]sim.Warning, error) {
	b := sim.New(sim.WithStrictAuth())
	require.NoError(t, b.LoadDefinitions([]byte(file)))
	ch, err := b.ChannelAs("u")
	if err == nil {
		_, err = ch.DeclareQueue("q", nil)
	}
	return b.Warnings(), err
}

// tryUpgrade moves what the steps have declared to 4.3.
func tryUpgrade(t *testing.T, steps string) (warnings []sim.Warning, err error) {
	b, err := trySteps(t, steps)
	latest, unknown := sim.ParseProfile("4.3")
	require.NoError(t, unknown)
	from, _ := host.Of(b)
	to, _ := host.Of(sim.New(sim.WithProfile(latest)))
	defer from.Unlock()
	defer to.Unlock()
	for _, w := range upgrade.Try(from.Lock(), to.Lock()) {
		warnings = append(warnings, sim.Warning{Code: w.Code, Cause: w.Cause, Fix: w.Fix})
	}
	return warnings, err
}

// tryLate has a consumer with auto-ack publish a copy of its message, before or after the clock moves.
func tryLate(t *testing.T, steps string) (warnings []sim.Warning, err error) {
	synctest.Test(t, func(t *testing.T) {
		b := played(t, "queue q; queue next")
		s := server.New(b)
		defer func() { _ = s.Close() }()
		conn, err := amqp.DialConfig("amqp://guest:guest@localhost/?heartbeat=0", amqp.Config{Dial: s.Dial})
		require.NoError(t, err)
		ch, err := conn.Channel()
		require.NoError(t, err)
		deliveries, err := ch.Consume("q", "", true, false, false, false, nil)
		require.NoError(t, err)
		_, err = b.Publish("", "q", sim.Message{Body: []byte("job")})
		require.NoError(t, err)
		<-deliveries
		for step := range strings.SplitSeq(steps, ", ") {
			if step == "advance" {
				require.NoError(t, b.Advance(time.Minute))
			} else {
				require.NoError(t, ch.Publish("", "next", false, false, amqp.Publishing{Body: []byte(step)}))
			}
		}
		warnings = b.Warnings()
	})
	return warnings, nil
}

// tryClient has a real client answer one message in the way that the text names, and then does what follows its comma.
func tryClient(t *testing.T, text string) (warnings []sim.Warning, err error) {
	answer, then, _ := strings.Cut(text, ", ")
	test := func(t *testing.T) {
		b := simtest.New(t, simtest.WithServer(server.WithSettleTime(time.Millisecond)))
		require.NoError(t, b.DeclareQueue("q", nil))
		conn, err := amqp.DialConfig(b.URL(), amqp.Config{Dial: b.Dial})
		require.NoError(t, err)
		ch, err := conn.Channel()
		require.NoError(t, err)
		deliveries, err := ch.Consume("q", "", answer == "auto-ack", false, false, false, nil)
		require.NoError(t, err)
		_, err = b.Publish("", "q", sim.Message{})
		require.NoError(t, err)
		d := <-deliveries
		for range map[string]int{"requeue": host.LoopReturns + 1, "requeue thrice": 3}[answer] {
			require.NoError(t, d.Reject(true))
			d = <-deliveries
		}
		if answer == "ack" {
			require.NoError(t, d.Ack(false))
		} else if then == "" {
			require.NoError(t, d.Reject(false))
		}
		switch then {
		case "drop":
			require.NoError(t, b.DropConnections())
		case "close":
			require.NoError(t, conn.Close())
		case "advance":
			b.Advance(time.Minute)
		case "advance until":
			b.AdvanceUntil(func() bool { return true })
		}
		warnings = b.Warnings()
	}
	if strings.HasPrefix(then, "advance") { // in a bubble Advance has no need to wait
		test(t)
	} else {
		synctest.Test(t, test)
	}
	return warnings, nil
}

// tryFlood has a real client publish more than may wait in memory.
func tryFlood(t *testing.T, text string) (warnings []sim.Warning, err error) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t, sim.WithTraceLimit(0))
		conn, failed := amqp.DialConfig(b.URL(), amqp.Config{Dial: b.Dial})
		require.NoError(t, failed)
		ch, failed := conn.Channel()
		require.NoError(t, failed)
		alarms, m := conn.NotifyBlocked(make(chan amqp.Blocking, 2)), amqp.Publishing{Body: make([]byte, 1<<20)}
		if text != "no alarm" {
			b.BlockPublishers()
		}
		for n := 0; n < 90 && err == nil && (len(alarms) == 0 || text == "publish on"); n++ {
			err = ch.Publish("", "nowhere", false, false, m)
			synctest.Wait()
		}
		warnings = b.Warnings()
	})
	return warnings, err
}

// tryMock moves a Mock by each duration of the text, and makes the broker where that says.
func tryMock(t *testing.T, text string) ([]sim.Warning, error) {
	var b *sim.Broker
	mock := clock.NewMock()
	for step := range strings.SplitSeq(text, ", ") {
		if step == "broker" {
			b = sim.New(sim.WithClock(mock))
			mock.Add(time.Second)
			b.Now()
			continue
		}
		by, err := time.ParseDuration(step)
		require.NoError(t, err)
		mock.Set(mock.Now().Add(by))
	}
	return b.Warnings(), nil
}

func TestAMistakeRaisesItsWarningAndWhatIsSoundNone(t *testing.T) {
	testlimit.Set(t, &engine.LoopCopies, 1000)
	for _, tc := range warningCases {
		t.Run(tc.code+"/"+tc.says, func(t *testing.T) {
			try := trialOf(tc.code)
			warnings, _ := try(t, strings.Replace(tc.steps, "@", tc.mistake, 1))
			if tc.code == "dead-letter-runaway" || strings.HasPrefix(tc.code, "upgrade-") { // these seldom come alone
				warnings = slices.DeleteFunc(warnings, func(w sim.Warning) bool { return w.Code != tc.code })
				warnings = warnings[:min(len(warnings), 1)]
			}
			require.Len(t, warnings, 1)
			assert.Equal(t, tc.code, warnings[0].Code)
			assert.Contains(t, warnings[0].String(), tc.says)
			for _, text := range tc.sound {
				warnings, err := try(t, strings.Replace(tc.steps, "@", text, 1))
				assert.Empty(t, warnings, text)
				assert.NoError(t, err, text)
			}
		})
	}
}

func TestAnArgumentWithoutItsPrefixIsNoticed(t *testing.T) {
	b := sim.New()
	require.NoError(t, b.DeclareQueue("tagged", sim.Table{"owner": "billing"}))
	assert.Empty(t, b.Warnings())
	require.NoError(t, b.DeclareQueue("q", sim.Table{"message-ttl": 5}))
	assert.Equal(t, []string{"unknown-argument"}, warningCodes(b))
}

func TestMultiplyingDeadLettersWarn(t *testing.T) {
	testlimit.Set(t, &engine.LoopCopies, 1000)
	for queues, runsAway := range map[int]bool{3: false, 12: true} {
		b := sim.New(sim.WithTraceLimit(0))
		for i := range queues {
			require.NoError(t, b.DeclareQueue(fmt.Sprint(i), sim.Table{"x-max-length": 0, "x-dead-letter-exchange": "amq.fanout"}))
			require.NoError(t, b.Bind(fmt.Sprint(i), "amq.fanout", "", nil))
		}
		_, err := b.Publish("", "0", sim.Message{})
		assert.Equal(t, runsAway, err != nil)
		assert.Equal(t, runsAway, strings.Contains(fmt.Sprint(warningCodes(b)), "dead-letter-runaway"))
	}
}

func TestASoundRetryTopologyRaisesNone(t *testing.T) {
	for _, kind := range []string{"classic", "quorum"} {
		b := played(t, `exchange jobs direct; exchange retry direct
			policy retried ^work dead-letter-exchange=retry max-length=100 overflow=reject-publish
			policy waiting ^work.wait$ dead-letter-exchange=jobs message-ttl=5000 priority=1
			operator-policy cap . max-length=10000
			queue work x-queue-type=`+kind+`; queue work.wait x-queue-type=`+kind+`; queue parked
			bind work jobs resize; bind work.wait retry resize
			consume w work; publish resize a b exchange=jobs; ack b`+strings.Repeat("; reject; advance 5s", 25)+"; republish parked a; ack a")
		assert.Empty(t, b.Warnings())
		assert.Contains(t, b.Stories("a")[0].String(), `2m5s  expired in "work.wait"`)
		_, lost := b.Losses()
		assert.Zero(t, lost)
	}
}

func TestAWarningIsRaisedOnceAndIsSafeToPrint(t *testing.T) {
	b, err := sim.New().VHost("shop\x1b[2J")
	require.NoError(t, err)
	require.NoError(t, b.DeclareQueue("q\x1b[2J", sim.Table{"x-max-length": 0, "x-dead-letter-exchange": "\x1b[2J"}))
	for range 3 {
		_, err := b.Publish("", "q\x1b[2J", sim.Message{Body: []byte("\x1b[2J")})
		require.NoError(t, err)
	}
	require.Len(t, b.Warnings(), 1)
	assert.Contains(t, b.Warnings()[0].String(), `dead-letter-exchange-missing in vhost "shop\x1b[2J": `)
	assert.NotContains(t, b.Warnings()[0].String(), "\x1b")
}

func TestEveryWarningCodeHasACaseAndAnEntryInTheDocs(t *testing.T) {
	docs, err := os.ReadFile("../docs/reference/warnings.md")
	require.NoError(t, err)
	files, err := filepath.Glob("../internal/observe/explain/*.go")
	require.NoError(t, err)
	var codes [][]string
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		codes = append(codes, regexp.MustCompile(`Code\w+ += "(.+)"`).FindAllStringSubmatch(string(source), -1)...)
	}
	require.NotEmpty(t, codes)
	require.Len(t, explain.Codes, len(codes))
	tried := map[string]bool{}
	for _, tc := range warningCases {
		tried[tc.code] = tried[tc.code] || len(tc.sound) > 1
	}
	for _, code := range codes {
		assert.Contains(t, explain.Codes, code[1])
		assert.True(t, strings.Contains(string(docs), "| `"+code[1]+"` |"), "%s is not in the docs", code[1])
		assert.True(t, tried[code[1]], "%s needs one of the warningCases, with its fix and a look-alike", code[1])
	}
}
