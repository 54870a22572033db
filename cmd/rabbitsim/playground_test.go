package main

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/rabbitsim/rabbitsim/sim"
)

func postScenario(ctx context.Context, h http.Handler, text, host, origin string) *httptest.ResponseRecorder {
	ctx = context.WithValue(ctx, http.LocalAddrContextKey, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 8000})
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/run", strings.NewReader(text))
	r.Host = cmp.Or(host, "127.0.0.1:8000")
	if origin != "" {
		r.Header.Set("Origin", origin)
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func TestPlaygroundAnswersOnlyItsOwnPage(t *testing.T) {
	h := newPlayground(sim.RabbitMQ42, sim.WithPlugins())
	for _, tc := range []struct {
		host, origin string
		status       int
	}{
		{"127.0.0.1:8000", "http://127.0.0.1:8000", http.StatusOK},
		{"localhost:8000", "http://localhost:8000", http.StatusOK},
		{"[::1]:8000", "", http.StatusOK},
		{"127.0.0.1:8000", "https://example.com", http.StatusForbidden},
		{"127.0.0.1:8000", "http://127.0.0.1:9000", http.StatusForbidden},
		{"127.0.0.1:8000", "null", http.StatusForbidden},
		{"example.com:8000", "http://example.com:8000", http.StatusForbidden},
		{"localhost.example.com", "", http.StatusForbidden},
	} {
		assert.Equal(t, tc.status, postScenario(t.Context(), h, "queues", tc.host, tc.origin).Code, tc)
	}
}

func TestPlaygroundGivesEachRunANewBroker(t *testing.T) {
	h := newPlayground(sim.RabbitMQ42, sim.WithPlugins())
	assert.Contains(t, postScenario(t.Context(), h, "queue q\nqueues", "", "").Body.String(), `"results":["q"]`)
	assert.Contains(t, postScenario(t.Context(), h, "queues", "", "").Body.String(), `"results":["none"]`)
}

func TestPlaygroundMistakesAndLimits(t *testing.T) {
	h := newPlayground(sim.RabbitMQ42, sim.WithPlugins())
	for text, want := range map[string]string{
		"\nqeue q":              `{"line":2, "cause":"unknown verb \"qeue\"; did you mean \"queue\"?"}`,
		"publish q m{1..10001}": `{"line":1, "cause":"a page holds at most 10,000 published messages"}`,
		"publish q m{1..10000}" + strings.Repeat("\nqueue q", 21): `{"line":22, "cause":"queues times messages may be at most 200,000"}`,
		strings.Repeat("#", 64<<10+1):                             `{"cause":"the editor takes at most 64 KiB of text"}`,
	} {
		assert.JSONEq(t, want, postScenario(t.Context(), h, text, "", "").Body.String())
	}
}

func TestPlaygroundGivesUpOnARunInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := playServer{turn: make(chan struct{})}
		w := postScenario(t.Context(), http.HandlerFunc(busy.run), "queues", "", "")
		assert.JSONEq(t, `{"cause":"a run may take at most 10s"}`, w.Body.String())
	})
}
