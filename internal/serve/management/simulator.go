package management

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

func readClock(r *request) (any, error) {
	mode := "manual"
	if r.Host.Real() {
		mode = "real"
	}
	now := r.e.Now()
	return fields{"clock": mode, "now": r.e.Date(now).UTC().Format(time.RFC3339Nano), "elapsed": now.String(), "elapsed_ms": now.Milliseconds()}, nil
}

func advance(r *request) (any, error) {
	r.body.Need("by")
	text := r.body.Text("by", "")
	if err := r.body.Err(); err != nil {
		return nil, fmt.Errorf(`%w: send a body such as {"by":"1.5s"}`, err)
	}
	by, err := time.ParseDuration(text)
	if err != nil {
		return nil, fmt.Errorf(`"by" is %.60q, and must be a duration such as "250ms", "1.5s" or "48h"`, text)
	}
	return r.advance(func(ctx context.Context) error { return r.Host.Advance(ctx, by) })
}

func nextDeadline(r *request) (any, error) {
	next := r.e.NextDeadline()
	if next.At == clock.Never {
		return fields{"pending": false}, nil
	}
	in := next.At - r.e.Now()
	return fields{
		"pending": true, "in": in.String(), "in_ms": in.Milliseconds(), "vhost": next.Place.VHost, "queue": next.Place.Name, "what": explain.Deadline(next),
	}, nil
}

func advanceToNext(r *request) (any, error) { return r.advance(r.Host.AdvanceToNext) }

func (r *request) advance(move func(context.Context) error) (any, error) {
	switch err := r.unlocked(func() error { return move(r.http.Context()) }); {
	case errors.Is(err, host.ErrNoDeadline):
		return nil, &refusal{http.StatusConflict, "no_deadline", err.Error()}
	case errors.Is(err, host.ErrLate):
		return nil, &refusal{http.StatusConflict, "consumer_late", err.Error()}
	case errors.Is(err, host.ErrRealClock):
		return nil, &refusal{http.StatusConflict, "real_clock", err.Error() + "; start it with --clock manual"}
	case errors.Is(err, host.ErrReset):
		return nil, &refusal{http.StatusConflict, "reset", err.Error()}
	case err != nil && r.http.Context().Err() != nil:
		return nil, &refusal{http.StatusServiceUnavailable, "service_unavailable", "the advance has stopped: " + err.Error()}
	case err != nil:
		return nil, err
	}
	return readClock(r)
}

// unlocked lets clients act while f runs.
func (r *request) unlocked(f func() error) error {
	r.Host.Unlock()
	defer r.Host.Lock()
	return f()
}

func reset(r *request) (any, error) {
	_, _ = clearFaults(r)
	if err := r.do(op.Reset{}); err != nil || r.Boot == nil {
		return done, err
	}
	if err := r.Boot(r.e); err != nil {
		return nil, &refusal{http.StatusInternalServerError, "internal_server_error", err.Error()}
	}
	return done, nil
}

func listWarnings(r *request) (any, error) {
	var list []fields
	for _, w := range r.Host.Warnings() {
		list = append(list, fields{"code": w.Code, "vhost": w.VHost, "queue": w.Queue, "cause": w.Cause, "fix": w.Fix})
	}
	return list, nil
}

func listPlugins(r *request) (any, error) {
	return append([]string{}, exchange.PluginNames(r.e.Plugins())...), nil
}

func enablePlugin(r *request) (any, error) {
	p, err := exchange.ParsePlugin(r.names[0])
	if err == nil {
		r.e.EnablePlugins(p)
	}
	return done, err
}
