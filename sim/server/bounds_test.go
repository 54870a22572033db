package server_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
