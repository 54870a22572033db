package simtest_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

var (
	_ simtest.TB = testing.TB(nil)
	_ simtest.TB = (*rapid.T)(nil)
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// recorder is a test whose failures can be examined.
type recorder struct {
	failures, logs strings.Builder
	cleanups       []func()
}

func (r *recorder) Cleanup(f func())             { r.cleanups = append(r.cleanups, f) }
func (r *recorder) Errorf(f string, args ...any) { fmt.Fprintf(&r.failures, f+"\n", args...) }
func (r *recorder) Failed() bool                 { return r.failures.Len() > 0 }
func (r *recorder) Fatalf(f string, args ...any) { r.Errorf(f, args...); runtime.Goexit() }
func (r *recorder) Helper()                      {}
func (r *recorder) Logf(f string, args ...any)   { fmt.Fprintf(&r.logs, f+"\n", args...) }
func (r *recorder) Name() string                 { return "recorded" }

func (r *recorder) finish() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
}

func record(test func(b *simtest.Broker), options ...sim.Option) (failures, logs string) {
	r, done := &recorder{}, make(chan struct{})
	go func() {
		defer close(done)
		test(simtest.New(r, options...))
	}()
	<-done
	r.finish()
	return r.failures.String(), r.logs.String()
}

func fill(t *testing.T, b *simtest.Broker, queue string, args sim.Table, bodies ...string) {
	assert.NoError(t, b.DeclareQueue(queue, args))
	for _, body := range bodies {
		_, err := b.Publish("", queue, sim.Message{Body: []byte(body)})
		assert.NoError(t, err)
	}
}

func TestShorterTTLWins(t *testing.T) {
	for _, tc := range []struct {
		name, expiration string
		lifetime         time.Duration
	}{
		{"message", "200", 200 * time.Millisecond},
		{"queue", "900", 500 * time.Millisecond},
	} {
		test := func(t *testing.T) {
			b := simtest.New(t)
			require.NoError(t, b.DeclareQueue("quotes", sim.Table{"x-message-ttl": 500}))
			_, err := b.Publish("", "quotes", sim.Message{Body: []byte("bid"), Expiration: tc.expiration})
			require.NoError(t, err)

			b.Advance(tc.lifetime - time.Millisecond)
			b.AssertBodies("quotes", "bid")

			b.Advance(time.Millisecond)
			b.AssertBodies("quotes")
		}
		t.Run(tc.name, test)
		t.Run(tc.name+" in a bubble", func(t *testing.T) { synctest.Test(t, test) })
	}
}

func TestAssertionsThatHoldSayNothing(t *testing.T) {
	failures, logs := record(func(b *simtest.Broker) {
		fill(t, b, "q", nil, "a", "b")
		fill(t, b, "empty", nil)
		assert.True(t, b.AssertBodies("q", "a", "b") && b.AssertReady("q", 2) && b.AssertUnacked("q", 0) && b.AssertNoQueue("other") && b.AssertNoLoss())
		b.AwaitBodies("q", "a", "b")
		b.AwaitReady("q", 2)
		b.AwaitUnacked("q", 0)
		b.AwaitConsumers("q", 0)
		b.AwaitEmpty("empty")
	}, simtest.FailOnWarnings())
	assert.Empty(t, failures)
	assert.Empty(t, logs)
}

func TestFailuresSayWhatWasSeen(t *testing.T) {
	for want, check := range map[string]func(*simtest.Broker){
		`to hold ["c" "b"], but it has ready=2 unacked=0 consumers=0 and holds ["b" "c"]`: func(b *simtest.Broker) { b.AssertBodies("q", "c", "b") },
		`x-max-length=2`: func(b *simtest.Broker) { b.AssertBodies("q", "a", "b", "c") },
		`the trace has no message with the body "z"`:          func(b *simtest.Broker) { b.AssertBodies("q", "z") },
		`there is no such queue; the queues are ["idle" "q"]`: func(b *simtest.Broker) { b.AssertBodies("typo") },
		`it has gone: at 1s`:                                  func(b *simtest.Broker) { b.Advance(time.Minute); b.AssertReady("idle", 0) },
		`to have ready=1, but it has ready=2`:                 func(b *simtest.Broker) { b.AssertReady("q", 1) },
		`to have unacked=1, but`:                              func(b *simtest.Broker) { b.AssertUnacked("q", 1) },
		`not to exist, but it has`:                            func(b *simtest.Broker) { b.AssertNoQueue("q") },
		`lost=1`:                                              func(b *simtest.Broker) { b.AssertNoLoss() },
		`after waiting 1ms, at 0s, expected queue "q" to have consumers=1`: func(b *simtest.Broker) { b.AwaitConsumers("q", 1) },
		`to have messages=0, but it has ready=2`:                           func(b *simtest.Broker) { b.AwaitEmpty("q") },
		`the clock does not go back`:                                       func(b *simtest.Broker) { b.Advance(-1) },
	} {
		failures, logs := record(func(b *simtest.Broker) {
			fill(t, b, "idle", sim.Table{"x-expires": 1000})
			fill(t, b, "q", sim.Table{"x-max-length": 2}, "a", "b", "c")
			check(b)
		}, simtest.WithAwaitTimeout(time.Millisecond))
		assert.Contains(t, failures, want)
		assert.Contains(t, logs, "rabbitsim trace at")
	}
}

func TestLossIsRememberedAfterTheTraceHasDroppedIt(t *testing.T) {
	failures, _ := record(func(b *simtest.Broker) {
		fill(t, b, "q", sim.Table{"x-max-length": 0}, "victim")
		fill(t, b, "busy", nil, slices.Repeat([]string{"filler"}, 50)...)
		assert.False(t, b.AssertNoLoss())
	}, sim.WithTraceLimit(10))
	assert.Contains(t, failures, "victim")
	assert.Contains(t, failures, "x-max-length=0")
}

func TestFailuresShowControlCharactersAsText(t *testing.T) {
	failures, logs := record(func(b *simtest.Broker) {
		fill(t, b, "q\x1b[2J", nil, "\x1b[2J")
		b.AssertBodies("q\x1b[2J", "\x1b[1J")
	})
	assert.Contains(t, failures, `\x1b[2J`)
	assert.NotContains(t, failures+logs, "\x1b")
}

func TestWarnings(t *testing.T) {
	var code string
	misspell := func(b *simtest.Broker) {
		fill(t, b, "q", sim.Table{"x-mesage-ttl": 1})
		for _, w := range b.Warnings() {
			code = w.Code
		}
	}
	failures, logs := record(misspell)
	assert.Empty(t, failures)
	assert.Contains(t, logs, "x-message-ttl")

	failures, _ = record(misspell, simtest.FailOnWarnings())
	assert.Contains(t, failures, "x-message-ttl")

	failures, _ = record(misspell, simtest.FailOnWarnings(code))
	assert.Empty(t, failures)
}

func TestCleanupClosesConnections(t *testing.T) {
	var url string
	var closes chan *amqp.Error
	record(func(b *simtest.Broker) {
		url = b.URL()
		if conn, err := amqp.Dial(url); assert.NoError(t, err) {
			closes = conn.NotifyClose(make(chan *amqp.Error, 1))
		}
	})
	require.NotNil(t, closes)
	assert.NotNil(t, <-closes)
}

func TestServerOptions(t *testing.T) {
	b := simtest.New(t, simtest.WithServer(server.WithUser("ann", "s@c:r/t"), server.WithUser("bob", "other")))
	_, err := amqp.Dial(b.URL())
	require.NoError(t, err)
	assert.Equal(t, "ann", b.Connections()[0].User)
	_, err = amqp.Dial(b.URLAs("guest", "guest"))
	assert.ErrorIs(t, err, amqp.ErrCredentials)
	_, err = amqp.Dial(b.VHost("later").URLAs("ann", "s@c:r/t"))
	assert.NoError(t, err)
}

func TestTheURLWorksWhateverUsersAreSetUp(t *testing.T) {
	b := simtest.New(t)
	before := b.URL()
	require.NoError(t, b.LoadDefinitions([]byte(`{"users":[{"name":"guest","password":"unknown","tags":[]}],
		"permissions":[{"user":"guest","vhost":"/","configure":"","write":"","read":""}]}`)))
	assert.Equal(t, before, b.URL())
	_, ch := open(t, b, "", "q")
	_, err := amqp.Dial(b.URLAs("guest", "guest"))
	require.ErrorIs(t, err, amqp.ErrCredentials)
	require.NoError(t, b.DeleteUser("guest"))
	_, err = ch.QueueDeclare("second", true, false, false, false, nil)
	require.NoError(t, err)

	require.NoError(t, b.SetVHostLimits(sim.Limits{"max-queues": 2}))
	_, err = ch.QueueDeclare("third", true, false, false, false, nil)
	assert.ErrorContains(t, err, "queue limit in vhost '/' (2) is reached")
}

func TestHandlerServesThisBroker(t *testing.T) {
	b := simtest.New(t)
	fill(t, b, "orders", nil)
	assert.HTTPBodyContains(t, b.Handler().ServeHTTP, "GET", "http://127.0.0.1/api/queues", nil, `"orders"`)
}

func TestAdvanceMovesAGivenMock(t *testing.T) {
	mock := clock.NewMock()
	b, start := simtest.New(t, sim.WithClock(mock)), mock.Now()
	b.Advance(time.Hour)
	assert.Equal(t, time.Hour, mock.Since(start))
}

func TestSleepInABubbleMovesTheBrokerExactly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, start := simtest.New(t), time.Now()
		fill(t, b, "due", nil)
		fill(t, b, "wait", sim.Table{"x-message-ttl": 24 * 3600 * 1000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "due"}, "a")
		conn, err := amqp.DialConfig(b.URL(), amqp.Config{Dial: b.Dial})
		require.NoError(t, err)
		ch, err := conn.Channel()
		require.NoError(t, err)
		deliveries, err := ch.Consume("due", "", true, false, false, false, nil)
		require.NoError(t, err)

		<-deliveries
		assert.Equal(t, 24*time.Hour, time.Since(start))
	})
}

func TestAwaitInABubbleHintsAtDial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures, _ := record(func(b *simtest.Broker) { b.AwaitConsumers("q", 1) })
		assert.Contains(t, failures, "amqp.Config{Dial: b.Dial}")
	})
}
