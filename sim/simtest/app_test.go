package simtest_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// A handling is what a worker does with an order, given the way to charge it under a key.
type handling func(ctx context.Context, d amqp.Delivery, charge func(key string) error) error

func soundly(_ context.Context, d amqp.Delivery, charge func(string) error) error {
	if charge(string(d.Body)) != nil {
		return d.Nack(false, true)
	}
	return d.Ack(false)
}

func acksFirst(_ context.Context, d amqp.Delivery, charge func(string) error) error {
	return errors.Join(d.Ack(false), charge(string(d.Body)))
}

// charging starts a worker that exits at its first error.
func charging(handle handling, orders ...string) func(*testing.T, *simtest.Broker) {
	return func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		b.Start("worker", func(ctx context.Context, app *simtest.App) error {
			return connect(app, consumer{queue: "q", handle: func(_ *amqp.Channel, d amqp.Delivery) error {
				return handle(ctx, d, func(key string) error { return app.Effect("charge", key, ctx.Err) })
			}}.use(ctx))
		})
		give(t, b, "q", orders...)
	}
}

func TestAnAppThatExitsAtItsFirstErrorIsSound(t *testing.T) {
	passes(t, charging(soundly, three...))
}

func TestWhatOnlyACrashOrAFailingEffectShows(t *testing.T) {
	finds(t, charging(acksFirst, three...), only(simtest.Fault{Kind: simtest.Crash}), "for 1 cause",
		`lost: effect "charge" took place 2 times, but 3 times in the clean run. The one for "a" is missing.`,
		`worker crashed just after ack 1 on q in worker \("a"\)`, "crash_after_ack_1_on_q_in_worker", `message "a" \(the test's own publish\)`)

	withoutKey := charging(func(ctx context.Context, d amqp.Delivery, charge func(string) error) error {
		return soundly(ctx, d, func(string) error { return charge("") })
	}, three...)
	finds(t, withoutKey, only(simtest.Fault{Kind: simtest.Fail}), `fail_after_effect_1_charge_in_worker: repeated: effect "charge" took place 4 times, but 3`, "3 of 6 runs")
	passes(t, withoutKey, simtest.Accept(simtest.Repeated, "charge"))

	acksAtShutdown := charging(func(ctx context.Context, d amqp.Delivery, charge func(string) error) error {
		if err := charge(string(d.Body)); err != nil && !errors.Is(err, context.Canceled) {
			return err
		}
		return d.Ack(false)
	}, three...)
	finds(t, acksAtShutdown, nil, "such as shutdown_", "for 1 cause")
	passes(t, acksAtShutdown, simtest.WithoutFaults(simtest.Fault{Kind: simtest.Shutdown}))
}

func TestOnceAnAppIsStartedTheTestsOwnConnectionsAreSpared(t *testing.T) {
	passes(t, func(t *testing.T, b *simtest.Broker) {
		conn, ch := open(t, b, "", "q")
		mine, err := ch.QueueDeclare("", false, false, true, false, nil)
		require.NoError(t, err)
		require.NoError(t, publish(ch, "", "q", amqp.Publishing{Body: []byte("early")}))
		charging(soundly)(t, b)
		for _, body := range three {
			require.NoError(t, publish(ch, "", "q", amqp.Publishing{Body: []byte(body)}))
		}
		b.AwaitIdle()
		_, err = ch.QueueDeclarePassive(mine.Name, false, false, true, false, nil)
		require.NoError(t, errors.Join(err, conn.Close()))
	})
}

func TestAnInjectedFaultSparesTheTestsOwnConnectionsToo(t *testing.T) {
	everywhere(t, func(t *testing.T, b *simtest.Broker) {
		b.Start("idle", func(context.Context, *simtest.App) error { return nil })
		cut := b.Inject(simtest.Fault{Kind: simtest.Cut, At: "publish"})
		cut.Optional()
		_, ch := open(t, b, "", "q")
		require.NoError(t, publish(ch, "", "q", amqp.Publishing{Body: []byte("mine")}))
		b.AssertBodies("q", "mine")
		assert.False(t, cut.Struck())
	})
}

func TestTheStoryOfARepeatedEffectTellsOfTheMessageThatCameTwice(t *testing.T) {
	withoutPrefetch := func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		give(t, b, "q", "a", "b")
		b.Start("worker", func(ctx context.Context, app *simtest.App) error {
			return connect(app, func(ch *amqp.Channel) error {
				deliveries, err := ch.ConsumeWithContext(ctx, "q", "", false, false, false, false, nil)
				if err != nil {
					return err
				}
				for d := range deliveries {
					_, _ = app.Effect("charge", "", nil), d.Ack(false)
				}
				return amqp.ErrClosed
			})
		})
	}
	finds(t, withoutPrefetch, only(simtest.Fault{Kind: simtest.Cut, At: "ack", Nth: 1, After: true}),
		`(?s)after ack 1 on q in worker \("a"\).*message "b".*delivered from "q" to "worker" again`)
}

func TestOverTCP(t *testing.T) {
	t.Parallel()
	quick := []sim.Option{simtest.WithTCP(), simtest.WithParallel(64), simtest.WithFaults(simtest.Fault{For: 50 * time.Millisecond})}
	assert.Contains(t, passes(t, charging(soundly, "a"), quick...), "a timed fault lasts 5s unless set")
}

func TestACrashIsAFence(t *testing.T) {
	everywhere(t, func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		crash := b.Inject(simtest.Fault{Kind: simtest.Crash, Effect: "charge", After: true})
		var charges, lives atomic.Int32
		var urls sync.Map
		charge := func() error { charges.Add(1); return nil }
		afterwards := make(chan []error, 1)
		b.Start("worker", func(ctx context.Context, app *simtest.App) error {
			_, known := urls.LoadOrStore(app.URL(), true)
			assert.False(t, known, "each life has an address of its own")
			if lives.Add(1) > 1 {
				return nil
			}
			return connect(app, func(ch *amqp.Channel) error {
				first := app.Effect("charge", "", charge)
				_ = ch.Publish("", "q", false, false, durable("unseen"))
				afterwards <- []error{first, ctx.Err(), app.Effect("charge", "", charge), connect(app, func(*amqp.Channel) error { return nil })}
				panic("nobody sees this")
			})
		})
		for _, err := range <-afterwards {
			assert.Error(t, err)
		}
		b.AdvanceUntil(func() bool { return lives.Load() == 2 })
		assert.True(t, crash.Struck())
		assert.Equal(t, int32(1), charges.Load())
		b.AssertBodies("q")
	})
}

func TestHowAnAppEnds(t *testing.T) {
	for want, run := range map[string]func(context.Context, *simtest.App) error{
		`app "a" cannot start: it has exited 10 times in a row, with: no database`: func(context.Context, *simtest.App) error { return errors.New("no database") },
		`app "a": panic: out of stock`:                                             func(context.Context, *simtest.App) error { panic("out of stock") },
		`app "a" had not returned 30s after its context ended`:                     func(ctx context.Context, _ *simtest.App) error { <-ctx.Done(); time.Sleep(time.Minute); return nil },
	} {
		told := &errorsOnly{}
		synctest.Test(t, func(t *testing.T) {
			told.T = t
			b := simtest.New(told)
			b.Start("a", run)
			b.Advance(time.Hour)
		})
		assert.Contains(t, told.text, want)
	}

	var finished, stopped int
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t)
		b.Start("once", func(context.Context, *simtest.App) error { finished++; return nil })
		b.Start("server", func(ctx context.Context, _ *simtest.App) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			stopped++
			return ctx.Err()
		})
		b.AwaitIdle()
		assert.Zero(t, stopped)
	})
	assert.Equal(t, []int{1, 1}, []int{finished, stopped})
}

func TestAPanicInAnAppFailsItsRunAlone(t *testing.T) {
	finds(t, charging(func(ctx context.Context, d amqp.Delivery, charge func(string) error) error {
		if err := charge("a"); err != nil {
			panic(err)
		}
		return d.Ack(false)
	}, "a"), only(simtest.Fault{Kind: simtest.Fail}, simtest.Fault{Kind: simtest.Crash}), `2 of \d+ runs`, `app "worker": panic: .* injected fault`)
}

func TestAwaitIdleMovesTheClockThroughRetriesOnly(t *testing.T) {
	t.Parallel()
	everywhere(t, func(t *testing.T, b *simtest.Broker) {
		require.NoError(t, b.DeclareQueue("later", sim.Table{"x-message-ttl": 3_600_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "q"}))
		require.NoError(t, b.DeclareQueue("q", sim.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "later"}))
		require.NoError(t, b.DeclareQueue("results", sim.Table{"x-message-ttl": 5 * 3_600_000}))
		var tries atomic.Int32
		began := b.Now()
		b.Start("worker", func(ctx context.Context, app *simtest.App) error {
			return connect(app, consumer{queue: "q", handle: func(_ *amqp.Channel, d amqp.Delivery) error {
				if tries.Add(1) < 4 {
					return d.Reject(false)
				}
				return d.Ack(false)
			}}.use(ctx))
		})
		give(t, b, "q", "a")
		give(t, b, "results", "kept")
		b.AwaitIdle()
		assert.Equal(t, int32(4), tries.Load())
		assert.Equal(t, 3*time.Hour, b.Now().Sub(began).Truncate(time.Hour))
		b.AssertBodies("results", "kept")
	})
}

func TestAwaitIdleEndsATestWhoseRetriesNeverDo(t *testing.T) {
	out, passed := runChild(t, "endless retries")
	assert.False(t, passed)
	assert.Contains(t, out, `the applications never become idle: after 101 deadlines there are as many messages as before, and again a message in queue "later" is due`)
}

func TestHandlerMakesARequestAnEffect(t *testing.T) {
	b := simtest.New(t)
	b.Inject(simtest.Fault{Kind: simtest.Fail, Nth: 3})
	b.Inject(simtest.Fault{Kind: simtest.Fail, Nth: 4, After: true})
	var served []string
	statuses := make(chan []int)
	b.Start("shop", func(_ context.Context, app *simtest.App) error {
		payments := app.Handler("charge", nil, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			served = append(served, r.URL.Path)
			w.WriteHeader(map[bool]int{true: http.StatusPaymentRequired, false: http.StatusCreated}[strings.HasSuffix(r.URL.Path, "declined")])
		}))
		var got []int
		for _, path := range []string{"/1", "/declined", "/3", "/4"} {
			reply := httptest.NewRecorder()
			payments.ServeHTTP(reply, httptest.NewRequest("POST", path, nil))
			got = append(got, reply.Code)
		}
		statuses <- got
		return nil
	})
	assert.Equal(t, []int{201, 402, 503, 503}, <-statuses)
	assert.Equal(t, []string{"/1", "/declined", "/4"}, served)
}
