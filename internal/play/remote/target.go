package remote

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
)

// A target is one scenario's virtual host.
type target struct {
	ctx      context.Context // its end closes every socket, which frees a call that waits
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	broker   *Broker
	vhost    string
	quiet    time.Duration
	conns    map[string]*amqp.Connection
	channels map[string]*channel
}

func newTarget(ctx context.Context, b *Broker, vhost string, quiet time.Duration) *target {
	t := &target{broker: b, vhost: vhost, quiet: quiet, conns: map[string]*amqp.Connection{}, channels: map[string]*channel{}}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	t.watchdog = time.AfterFunc(patience, func() { t.cancel(fmt.Errorf("the broker gave no answer in %v", patience)) })
	return t
}

func (t *target) close() {
	t.watchdog.Stop()
	deadline := time.Now().Add(2 * time.Second)
	for _, conn := range t.conns {
		_ = conn.CloseDeadline(deadline) // it may be closed already
	}
	t.cancel(nil)
}

func (t *target) sleep(d time.Duration) error {
	t.watchdog.Stop()
	defer t.watchdog.Reset(patience)
	select {
	case <-time.After(d):
		return nil
	case <-t.ctx.Done():
		return context.Cause(t.ctx)
	}
}

func (t *target) Advance(_ context.Context, d time.Duration) error { return t.sleep(d) }

func (t *target) Open(client string) (player.Channel, error) {
	conn := t.conns[client]
	if conn == nil || conn.IsClosed() {
		var err error
		conn, err = amqp.DialConfig(t.broker.amqp.String(), amqp.Config{Vhost: t.vhost, Locale: "en_US", Dial: t.dial})
		if err != nil {
			return nil, fmt.Errorf("connect to %s: %w", t.broker.amqp.Redacted(), err)
		}
		t.conns[client] = conn
	}
	ch, err := conn.Channel()
	if err != nil {
		return nil, fmt.Errorf("open a channel: %w", err)
	}
	t.channels[client] = newChannel(t, conn, ch)
	return t.channels[client], nil
}

func (t *target) dial(network, address string) (net.Conn, error) {
	socket, err := t.broker.Dial(t.ctx, network, address)
	if err == nil {
		context.AfterFunc(t.ctx, func() { _ = socket.Close() })
	}
	return socket, err
}

func (t *target) Collect() ([]player.News, error) {
	clients := slices.Sorted(maps.Keys(t.channels))
	news := make([]player.News, len(clients))
	for busy, first := true, true; busy; first = false {
		busy = false
		start := time.Now()
		for i, client := range clients {
			news[i].Client = client
			if c := t.channels[client]; c != nil && !c.answers() {
				if err := t.reportClosed(c, &news[i]); err != nil {
					return nil, err
				}
				busy = true
			}
		}
		// A broker that is slow to answer is slow to deliver.
		if err := t.sleep(t.quiet + time.Since(start)); err != nil {
			return nil, err
		}
		for i, client := range clients {
			if c := t.channels[client]; c != nil {
				busy = c.take(&news[i]) || busy || first && c.consuming
			}
		}
	}
	return news, nil
}

func (t *target) reportClosed(c *channel, n *player.News) error {
	delete(t.channels, n.Client)
	var last player.News
	c.take(&last) // deliveries that race with the close are left out
	n.Cancelled, n.Closed = append(n.Cancelled, last.Cancelled...), true
	refusal := <-c.closed
	switch {
	case t.ctx.Err() != nil:
		return context.Cause(t.ctx)
	case refusal != nil && !refusal.Server:
		return fmt.Errorf("the connection failed: %w", refusal)
	case refusal != nil:
		n.Code, n.Reason = refusal.Code, strings.ReplaceAll(refusal.Reason, "'"+t.vhost+"'", "'/'")
	}
	return nil
}

func (t *target) Queues() ([]string, error) {
	var queues []struct{ Name string }
	err := t.broker.must(t.ctx, http.MethodGet, "queues/"+t.vhost+"?disable_stats=true", nil, &queues)
	names := make([]string, len(queues))
	for i, q := range queues {
		names[i] = q.Name
	}
	return names, err
}

func (t *target) Admin(o op.Op) (int, error) {
	if set, isSet := o.(op.SetPolicy); isSet {
		body := field.Table{"pattern": set.Pattern, "apply-to": set.ApplyTo, "priority": set.Priority, "definition": set.Definition}
		return t.changePolicy(http.MethodPut, set.Operator, set.Name, body)
	}
	gone := o.(op.DeletePolicy) // Record has refused the faults
	return t.changePolicy(http.MethodDelete, gone.Operator, gone.Name, nil)
}

func (t *target) changePolicy(method string, operator bool, name string, body any) (int, error) {
	path := "policies/" + t.vhost + "/" + url.PathEscape(name)
	if operator {
		path = "operator-" + path
	}
	if name == "." || name == ".." { // these would lead out of the virtual host
		return 0, fmt.Errorf("the management API cannot address a policy named %q", name)
	}
	status, err := t.broker.request(t.ctx, method, path, body, nil)
	if err != nil {
		return 0, err
	}
	return status, t.sleep(2 * t.quiet) // a policy reaches its queues some time after the answer
}
