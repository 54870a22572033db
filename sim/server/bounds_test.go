package server_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/testlimit"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
	"github.com/rabbitsim/rabbitsim/sim"
)

func TestMemoryAlarmHoldsAPublisherUntilTheQueueDrains(t *testing.T) {
	const messages = 300
	for _, tcp := range []bool{false, true} {
		r := rigFor(t, sim.New(sim.WithMemoryLimit(1<<20)))
		if tcp {
			r.listening()
		}
		conn, publisher := r.channel("q")
		alarms := conn.NotifyBlocked(make(chan amqp.Blocking, 2*messages))
		go func() {
			for range messages {
				assert.NoError(t, publisher.Publish("", "q", false, false, amqp.Publishing{Body: make([]byte, 10_000)}))
			}
		}()
		require.Equal(t, amqp.Blocking{Active: true, Reason: "low on memory"}, receive(t, alarms))
		require.Len(t, r.bodies("q"), 104)
		r.exchanges(`
			GET /api/health/checks/alarms => 503 "resource":"memory"
			GET /sim/warnings => 200 "code":"memory-alarm"
			POST /api/exchanges/%2F/amq.default/publish {"properties":{},"routing_key":"q","payload":"","payload_encoding":"string"} => 503 memory limit`)

		_, consumer := r.channel()
		deliveries, err := consumer.Consume("q", "", false, false, false, false, nil)
		require.NoError(t, err)
		for range messages {
			require.NoError(t, receive(t, deliveries).Ack(false))
		}
		require.False(t, receive(t, alarms).Active)
		r.exchanges(`GET /api/health/checks/alarms => 200`)
	}
}

func TestAMessageThatIsHalfSentOutlastsTwoAlarms(t *testing.T) {
	body := frame(wire.FrameBody, 1, strings.Repeat("x", 2000))
	for name, parts := range map[string][2]string{
		"before its header": {publishToQ, header(2000) + body},
		"before its body":   {publishToQ + header(2000), body},
	} {
		t.Run(name, func(t *testing.T) {
			r := rigFor(t, sim.New(sim.WithMemoryLimit(1000)))
			require.NoError(t, r.DeclareQueue("q", nil))
			first, second, whole := r.raw(opened), r.raw(opened, parts[0]), parts[0]+parts[1]
			first.send(whole, whole) // its second message raises the alarm again as soon as that clears
			second.send(parts[1])
			for range 3 {
				purged, err := r.Purge("q")
				require.NoError(t, err)
				require.Equal(t, 1, purged)
			}
		})
	}
}

func TestDefinitionsAfterAResetBeginAtTheFollowedClock(t *testing.T) {
	mock := clock.NewMock()
	r := rigFor(t, sim.New(sim.WithClock(mock)))
	api := assembly.Of(r.server).API
	api.Boot = func(e *engine.Engine) error {
		_, err := api.Host.Admin(e.VHost("/"), op.DeclareQueue{Name: "q", Flags: op.Durable, Args: sim.Table{"x-expires": int64(5000)}})
		return err
	}
	mock.Add(time.Hour)
	r.exchanges(`
		POST /sim/reset => 204
		GET /api/queues/%2F/q => 200`)
	mock.Add(5 * time.Second)
	r.exchanges(`GET /api/queues/%2F/q => 404`)
}

func TestAStoppedAdvanceLeavesNoRunawayToTheNextOperation(t *testing.T) {
	testlimit.Set(t, &engine.LoopCopies, 1000)
	b := sim.New(sim.WithTraceLimit(0))
	require.NoError(t, b.DeclareQueue("wait", sim.Table{"x-message-ttl": 1000, "x-dead-letter-exchange": "amq.fanout"}))
	for i := range 12 {
		require.NoError(t, b.DeclareQueue(fmt.Sprint(i), sim.Table{"x-max-length": 0, "x-dead-letter-exchange": "amq.fanout"}))
		require.NoError(t, b.Bind(fmt.Sprint(i), "amq.fanout", "", nil))
	}
	_, err := b.Publish("", "wait", sim.Message{})
	require.NoError(t, err)
	ctx, leave := context.WithCancel(t.Context())
	h, _ := host.Of(b)
	h.Lock()
	h.Observe(func(*engine.Report) { leave() })
	h.Unlock()
	require.ErrorIs(t, h.Advance(ctx, time.Hour), context.Canceled)
	require.NoError(t, b.DeclareQueue("other", nil))
}

// endlessAdvance starts an advance through a retry loop, and returns once that has gone round.
func endlessAdvance(ctx context.Context, r *rig) (reply chan *httptest.ResponseRecorder) {
	_, ch := r.channel()
	require.NoError(r.t, r.DeclareQueue("work", sim.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "wait"}))
	require.NoError(r.t, r.DeclareQueue("wait", sim.Table{"x-message-ttl": 1000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work"}))
	deliveries, err := ch.Consume("work", "", false, false, false, false, nil)
	require.NoError(r.t, err)
	require.NoError(r.t, ch.Publish("", "wait", false, false, text("job")))
	reply = make(chan *httptest.ResponseRecorder)
	go func() {
		w := httptest.NewRecorder()
		r.server.Handler().ServeHTTP(w, httptest.NewRequestWithContext(ctx, "POST", "http://localhost/sim/clock/advance", strings.NewReader(`{"by": "87600h"}`)))
		reply <- w
	}()
	first := receive(r.t, deliveries)
	go func() {
		_ = first.Reject(false)
		for d := range deliveries {
			_ = d.Reject(false)
		}
	}()
	return reply
}

func TestAnAdvanceStopsWhenItsClientHasGone(t *testing.T) {
	r := inMemory(t)
	began := r.Now()
	ctx, leave := context.WithCancel(t.Context())
	reply := endlessAdvance(ctx, r)
	leave()
	left := r.Now()
	require.Equal(t, http.StatusServiceUnavailable, receive(t, reply).Code)
	require.Equal(t, left, r.Now())
	require.Zero(t, left.Sub(began)%time.Second, "it stops at a deadline")
}

func TestAnAdvanceStopsAtAReset(t *testing.T) {
	r := inMemory(t)
	reply := endlessAdvance(t.Context(), r)
	r.exchanges(`POST /sim/reset => 204`)
	stopped := receive(t, reply)
	require.Equal(t, http.StatusConflict, stopped.Code)
	require.Contains(t, stopped.Body.String(), "was reset")
	r.exchanges(`GET /sim/clock => 200 "elapsed":"0s"`)
}
