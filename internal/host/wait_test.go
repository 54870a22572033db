package host_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

func (r *rig) post(path, body string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	r.server.Handler().ServeHTTP(reply, httptest.NewRequest("POST", "http://localhost/sim/clock/"+path, strings.NewReader(body)))
	return reply
}

func TestHandlersGiveTheRightTime(t *testing.T) {
	const right = (tries - 1) * time.Minute
	for i, w := range workers() {
		bodies := []string{"a", "b", "c"}[:1+i%2*2]
		for _, work := range []time.Duration{0, 200 * ms} {
			prepare := func(r *rig) {
				r.distract()
				w.start(r, work)
				r.send("work", bodies...)
			}
			withRig(t, fmt.Sprintf("Advance %+v %v", w, work), func(r *rig) {
				prepare(r)
				r.advance(right - ms)
				assert.Zero(r.t, r.ready("parked"))
				r.advance(ms)
				assert.Equal(r.t, len(bodies), r.ready("parked"))
				assert.Empty(r.t, r.codes())
			})
			withRig(t, fmt.Sprintf("AdvanceUntil %+v %v", w, work), func(r *rig) {
				prepare(r)
				require.NoError(r.t, r.until(func() bool { return r.ready("parked") == len(bodies) }))
				assert.Equal(r.t, right, r.elapsed())
				assert.Empty(r.t, r.codes())
			})
		}
	}
}

func TestSlowerHandlersGiveTheRightTimeOrAnError(t *testing.T) {
	for _, w := range workers() {
		// An event that is all a handler has left to do may be taken for the next round's.
		if strings.HasSuffix(w.steps, "WL") {
			continue
		}
		for _, work := range []time.Duration{500 * ms, 3 * time.Second} {
			withRig(t, fmt.Sprintf("%+v %v", w, work), func(r *rig) {
				r.distract()
				w.start(r, work)
				r.send("work", "a")
				if err := r.Advance((tries - 1) * time.Minute); err != nil {
					assert.ErrorContains(r.t, err, `consumer-late: a consumer of queue "work" was too slow for the clock`)
					assert.ErrorContains(r.t, err, "WithSettleTime")
					return
				}
				assert.Equal(r.t, 1, r.ready("parked"))
			})
		}
	}
}

func TestAWorkerThatNeverGivesUpIsSeenToRetryEveryMinute(t *testing.T) {
	for _, w := range []worker{{steps: "AWF"}, {steps: "WFA"}, {steps: "WF", autoAck: true}} {
		withRig(t, fmt.Sprintf("%+v", w), func(r *rig) {
			w.start(r, 5*ms)
			r.send("work", "a")
			r.advance(time.Hour)
			assert.EqualValues(r.t, 61, r.handled.Load())
		})
	}
}

func TestALongerSettleTimeAllowsASlowerHandler(t *testing.T) {
	withRig(t, "", func(r *rig) {
		r.distract()
		worker{steps: "AWR"}.start(r, 5*time.Second)
		r.send("work", "a")
		r.advance((tries - 1) * time.Minute)
		assert.Equal(r.t, 1, r.ready("parked"))
	}, server.WithSettleTime(6*time.Second))
}

func TestAutoAckBacklogIsWaitedFor(t *testing.T) {
	withRig(t, "", func(r *rig) {
		r.distract()
		ch, deliveries := r.consume(true)
		go func() {
			for d := range deliveries {
				time.Sleep(200 * ms)
				if string(d.Body) == "last" {
					publish(ch, "parked", "last")
				}
			}
		}()
		r.send("work", "a", "b", "c", "d", "e", "f", "g", "last")
		require.NoError(r.t, r.until(func() bool { return r.ready("parked") == 1 }))
		assert.Zero(r.t, r.elapsed())
	})
}

func TestSeveralPublishesAreWaitedFor(t *testing.T) {
	withRig(t, "", func(r *rig) {
		r.distract()
		worker{steps: "AWLWLWLWR"}.start(r, 200*ms)
		r.send("work", "a")
		require.NoError(r.t, r.until(func() bool { return r.ready("parked") == 1 }))
		assert.Equal(r.t, (tries-1)*time.Minute, r.elapsed())
	})
}

func TestAHandlerThatHasAckedLastIsNotTrustedBlindly(t *testing.T) {
	for steps, want := range map[string]time.Duration{
		"FAL FA FAWL":  2 * time.Minute, // it has published after an ack before
		"FLFA AFF AWL": time.Minute,     // it acks first this time, and retries twice for one message
	} {
		withRig(t, steps, func(r *rig) {
			r.distract()
			worker{steps: steps}.start(r, 200*ms)
			r.send("work", "a")
			require.NoError(r.t, r.until(func() bool { return r.ready("log") == 2 }))
			assert.Equal(r.t, want, r.elapsed())
		})
	}
}

func TestAConsumerThatHasGoneIsNamedButNotAwaited(t *testing.T) {
	withRig(t, "", func(r *rig) {
		worker{steps: "AWR"}.start(r, time.Minute)
		r.send("work", "a")
		r.advance(time.Hour)
		require.NoError(r.t, r.DropConnections())
		assert.Zero(r.t, took(func() { assert.Equal(r.t, "work", r.host.AwaitLate("", true)) }))
	})
}

func TestTheWaitDoesNotShrink(t *testing.T) {
	withRig(t, "", func(r *rig) {
		r.distract()
		ch, deliveries := r.consume(false)
		go func() {
			for d := range deliveries {
				_ = d.Ack(false)
				time.Sleep(200 * ms)
				if r.handled.Add(1) == 9 {
					publish(ch, "parked", "result")
				}
			}
		}()
		for i := range 9 {
			_, err := r.Publish("", "delay", sim.Message{Expiration: fmt.Sprint(1000 * (i + 1))})
			require.NoError(r.t, err)
		}
		require.NoError(r.t, r.until(func() bool { return r.ready("parked") == 1 }))
		assert.Equal(r.t, 9*time.Second, r.elapsed())
	})
}

func TestWhatTheWaitsCost(t *testing.T) {
	parked := func(r *rig) { require.NoError(r.t, r.until(func() bool { return r.ready("parked") == 1 })) }
	hour := func(r *rig) { r.advance(time.Hour) }
	for name, tc := range map[string]struct {
		worker        worker
		wait          func(*rig)
		first, second time.Duration
	}{
		"ack last":            {worker{steps: "RA"}, parked, settle, 0},
		"reject":              {worker{steps: "J"}, parked, settle, 0},
		"ack first":           {worker{steps: "AR"}, parked, (tries - 1) * settle, 0},
		"ack last, Advance":   {worker{steps: "RA"}, hour, 2 * settle, 0},
		"no publish, Advance": {worker{steps: "A"}, hour, longWait, 0},
		"holds, Advance":      {worker{}, func(r *rig) { r.advance(time.Minute) }, longWait, settle},
	} {
		withRig(t, name, func(r *rig) {
			tc.worker.start(r, 0)
			r.send("work", "a")
			assert.InDelta(r.t, tc.first, took(func() { tc.wait(r) }), float64(100*ms))
			assert.Equal(r.t, tc.second, took(func() { tc.wait(r) }))
		})
	}
	for _, steps := range []string{"", "A"} {
		withRig(t, "the long wait is spent once", func(r *rig) {
			worker{steps: steps}.start(r, 0)
			for _, want := range []time.Duration{longWait, settle, settle} {
				r.send("work", "a")
				assert.Equal(r.t, want, took(func() { r.advance(time.Minute) }))
			}
		})
	}
	withRig(t, "nothing delivered", func(r *rig) {
		r.distract()
		r.consume(false)
		assert.Zero(r.t, took(func() { hour(r) }))
	})
	withRig(t, "no settle time", func(r *rig) {
		worker{steps: "AWR"}.start(r, ms)
		r.send("work", "a")
		assert.Zero(r.t, took(func() { hour(r) }))
		time.Sleep(time.Second)
		assert.Empty(r.t, r.codes())
	}, server.WithSettleTime(0))
}

func TestActingAfterAdvanceHasReturnedIsAWarning(t *testing.T) {
	for _, w := range []worker{{steps: "AWR"}, {steps: "AWR", elsewhere: true}, {steps: "WR", autoAck: true}, {steps: "WRA"}, {steps: "WJ"}} {
		withRig(t, fmt.Sprintf("%+v", w), func(r *rig) {
			w.start(r, time.Minute)
			r.send("work", "a")
			r.advance(10 * time.Minute)
			time.Sleep(time.Minute)
			assert.Contains(r.t, r.codes(), "consumer-late")
		})
	}
}

func TestActingLateDuringAdvanceIsAnError(t *testing.T) {
	withRig(t, "a settlement", func(r *rig) {
		worker{steps: "WA"}.start(r, longWait+settle/2)
		r.send("work", "a")
		r.declare("later", sim.Table{"x-message-ttl": 1000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "log"})
		r.send("later", "b")
		_, err := r.channel().Consume("log", "", true, false, false, false, nil)
		require.NoError(r.t, err)
		assert.ErrorContains(r.t, r.Advance(time.Minute), "it settled it only after the clock had moved on without it to 1s")
	})
	withRig(t, "a get", func(r *rig) {
		r.distract()
		ch := r.channel()
		go func() {
			for ; !r.ended.Load(); time.Sleep(time.Second) {
				_, _, _ = ch.Get("work", true)
			}
		}()
		time.Sleep(1100 * ms)
		r.send("work", "a")
		r.declare("later", sim.Table{"x-message-ttl": 40_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "log"})
		r.send("later", "b")
		_, err := r.channel().Consume("log", "", true, false, false, false, nil)
		require.NoError(r.t, err)
		assert.ErrorContains(r.t, r.Advance(time.Minute), "it fetched it only after")
	})
	withRig(t, "over HTTP", func(r *rig) {
		r.distract()
		worker{steps: "AWR"}.start(r, time.Second)
		r.send("work", "a")
		reply := r.post("advance", `{"by": "1h"}`)
		assert.Equal(r.t, 409, reply.Code)
		assert.Contains(r.t, reply.Body.String(), "consumer_late")
	})
}

func TestSoundTestsAreNotAccused(t *testing.T) {
	for name, test := range map[string]func(*rig){
		"it publishes the same again, on the consumer's channel": func(r *rig) {
			ch, _ := r.consume(true)
			for range 3 {
				publish(ch, "delay", "a")
				r.advance(time.Hour)
			}
		},
		"it publishes over a connection for the first time": func(r *rig) {
			ch, _ := r.consume(true)
			r.send("work", "a")
			r.advance(time.Hour)
			publish(ch, "delay", "b")
			publish(r.channel(), "work", "a")
			r.advance(time.Hour)
		},
		"it holds a message, and then passes it on": func(r *rig) {
			ch, deliveries := r.consume(false)
			r.send("work", "a")
			r.advance(time.Minute)
			publish(ch, "parked", "a")
			require.NoError(r.t, (<-deliveries).Ack(false))
			r.advance(time.Minute)
		},
		"it lets a handler go just before it advances": func(r *rig) {
			_, deliveries := r.consume(false)
			r.send("work", "a")
			r.advance(time.Minute)
			time.AfterFunc(200*ms, func() { _ = (<-deliveries).Ack(false) })
			r.advance(time.Hour)
			assert.Len(r.t, r.Consumers(), 1)
		},
		"it awaits a consumer timeout": func(r *rig) {
			ch, _ := r.consume(false)
			r.send("work", "a")
			r.advance(time.Hour)
			assert.True(r.t, ch.IsClosed())
		},
		"it gets and rejects by hand": func(r *rig) {
			ch := r.channel()
			r.send("work", "a")
			d, _, _ := ch.Get("work", false)
			assert.Equal(r.t, settle, took(func() { r.advance(time.Minute) }))
			require.NoError(r.t, d.Reject(false))
			r.advance(time.Minute)
			assert.Equal(r.t, 1, r.ready("work"))
		},
		"an alarm holds up the handler": func(r *rig) {
			worker{steps: "RA"}.start(r, 0)
			r.send("delay", "a")
			r.BlockPublishers()
			assert.LessOrEqual(r.t, took(func() { r.advance(2 * time.Minute) }), settle)
			r.UnblockPublishers()
			r.advance(time.Hour)
		},
		"a ticker publishes all the while": func(r *rig) {
			worker{steps: "AWR"}.start(r, 200*ms)
			r.send("work", "a")
			ch := r.channel()
			go func() {
				for ; !r.ended.Load(); time.Sleep(70 * ms) {
					publish(ch, "log", "tick")
				}
			}()
			r.advance((tries - 1) * time.Minute)
			assert.Equal(r.t, 1, r.ready("parked"))
		},
	} {
		withRig(t, name, func(r *rig) {
			test(r)
			time.Sleep(time.Minute)
			assert.NotContains(r.t, r.codes(), "consumer-late")
		})
	}
}

func TestAReconnectingConsumerIsWaitedFor(t *testing.T) {
	withRig(t, "", func(r *rig) {
		r.distract()
		worker{steps: "RA"}.start(r, 0)
		r.send("work", "a")
		r.advance(time.Second)
		require.NoError(r.t, r.DropConnections())
		r.send("work", "b")
		time.AfterFunc(200*ms, func() { worker{steps: "RA"}.start(r, 0) })
		r.advance((tries - 1) * time.Minute)
		assert.Equal(r.t, 1, r.ready("parked"))
	})
}

func TestNextWaitsBeforeItPicksTheDeadline(t *testing.T) {
	withRig(t, "", func(r *rig) {
		worker{steps: "AWR"}.start(r, 200*ms)
		r.send("work", "a")
		for range tries - 1 {
			require.Equal(r.t, 200, r.post("next", "").Code)
		}
		assert.Equal(r.t, (tries-1)*time.Minute, r.elapsed())
		assert.Equal(r.t, 1, r.ready("parked"))
		assert.Equal(r.t, 409, r.post("next", "").Code)
	})
}

func TestABrokerThatIsNeverQuietIsAnError(t *testing.T) {
	withRig(t, "", func(r *rig) {
		_, deliveries := r.consume(false)
		go func() {
			for d := range deliveries {
				time.Sleep(100 * ms)
				_ = d.Reject(true)
			}
		}()
		r.send("work", "a")
		assert.ErrorContains(r.t, r.Advance(time.Hour), "busy for 1m0s")
	})
}

func TestIdleIsPastTheRetriesAndWorkOutOfSight(t *testing.T) {
	withRig(t, "", func(r *rig) {
		r.declare("replies", sim.Table{"x-expires": 3_600_000})
		worker{steps: "AWR"}.start(r, 200*ms)
		ch, finished := r.channel(), r.host.AtWork()
		time.AfterFunc(5*time.Second, func() {
			finished()
			time.Sleep(200 * ms)
			publish(ch, "work", "a")
		})
		require.NoError(r.t, r.host.AdvanceUntil(r.t.Context(), host.Goal{Timeout: 10 * time.Second}))
		assert.Equal(r.t, 1, r.ready("parked"))
		assert.Equal(r.t, (tries-1)*time.Minute, r.elapsed())
	})
}

func TestAdvanceUntilGivesNoResultWhileAConsumerIsInDoubt(t *testing.T) {
	for _, w := range []worker{{steps: "AWR"}, {steps: "WR", autoAck: true}} {
		withRig(t, fmt.Sprintf("%+v", w), func(r *rig) {
			r.distract()
			w.start(r, 2*time.Second)
			r.send("work", "a")
			assert.ErrorIs(r.t, r.until(func() bool { return r.ready("other") == 0 }), host.ErrLate)
		})
	}
	withRig(t, "one that has gone on to its next message is not", func(r *rig) {
		worker{steps: "A"}.start(r, 0)
		r.send("work", "a")
		r.send("delay", "b")
		assert.Equal(r.t, settle, took(func() {
			require.NoError(r.t, r.until(func() bool { return r.handled.Load() == 2 }))
		}))
	})
}

func TestTheEndOfATestWaitsForAConsumerInDoubt(t *testing.T) {
	withRig(t, "", func(r *rig) {
		worker{steps: "AWR", atOnce: true}.start(r, 2*time.Second)
		r.send("work", "a")
		r.send("delay", "b")
		require.NoError(r.t, r.until(func() bool { return r.handled.Load() == 2 }))
		assert.Empty(r.t, r.codes())
		assert.Empty(r.t, r.host.AwaitLate("", false))
		assert.Equal(r.t, []string{"consumer-late"}, r.codes())
	})
}

func TestManyChannelsAreForgottenButStillWaitedFor(t *testing.T) {
	withRig(t, "", func(r *rig) {
		r.distract()
		out := r.channel()
		r.advance(0)
		for range 100 {
			r.send("work", "a")
			ch := r.channel()
			_, _, _ = ch.Get("work", true)
			require.NoError(r.t, ch.Close())
		}
		time.AfterFunc(200*ms, func() { publish(out, "parked", "a") })
		require.NoError(r.t, r.until(func() bool { return r.ready("parked") == 1 }))
		assert.Zero(r.t, r.elapsed())
	})
}

func TestAnotherTestsDeadlinesKeepTheClock(t *testing.T) {
	withRig(t, "", func(r *rig) {
		ctx := r.t.Context()
		release := r.host.Reserve("/", "TestOther")
		require.NoError(r.t, r.host.AdvanceFor(ctx, "TestMine", time.Second), "nothing waits for the clock")
		r.send("delay", "a")
		require.NoError(r.t, r.host.AdvanceFor(ctx, "TestOther", time.Second))
		require.NoError(r.t, r.Advance(time.Second), "the only test is the caller")

		defer r.host.Reserve("mine", "TestMine")()
		const want = `TestOther is using vhost "/", where in 58s a message in queue "delay" is due`
		assert.ErrorContains(r.t, r.host.AdvanceFor(ctx, "TestMine", time.Second), want)
		assert.ErrorContains(r.t, r.Advance(time.Second), want)
		err := r.host.AdvanceUntil(ctx, host.Goal{Done: func() bool { return false }, Test: "TestMine"})
		assert.ErrorContains(r.t, err, "no deadline is pending")
		assert.Equal(r.t, 3*time.Second, r.elapsed())

		r.consume(false)
		require.NoError(r.t, r.host.AdvanceFor(ctx, "TestOther", time.Minute))
		assert.ErrorContains(r.t, r.host.AdvanceFor(ctx, "TestMine", time.Hour), "is unsettled")
		release()
		require.NoError(r.t, r.host.AdvanceFor(ctx, "TestMine", time.Hour))
	})
}
