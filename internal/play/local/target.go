// Package local plays scenarios on the simulator.
package local

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
)

// unnamedClient is what the broker calls the connection of steps that name no client.
const unnamedClient = "main"

// The management API's statuses. They are spelled out to keep net/http out of the imports.
const (
	statusDone       = 204
	statusBadRequest = 400
	statusNotFound   = 404
)

// A Target is a [player.Target] over the engine.
type Target struct {
	host  *host.Host
	vhost string
	conns map[string]*connection
	// informed are the channels that have news. The host's lock guards it, and their news.
	informed []*channel
}

// A connection is a client's, and the engine's [engine.Peer] for it.
type connection struct {
	conn    *engine.Conn
	channel *channel // the latest
	opened  int
}

func (c *connection) Closed(err *queue.Error) { c.channel.Closed(err) }
func (c *connection) Blocked(bool)            {}

// New returns a target whose clients connect to the broker's virtual host.
func New(h *host.Host, vhost string) *Target {
	return &Target{host: h, vhost: vhost, conns: map[string]*connection{}}
}

func (t *Target) locked(f func(*engine.Engine) error) error {
	e := t.host.LockDrained()
	defer t.host.Unlock()
	return f(e)
}

func (t *Target) inVHost(f func(*engine.VHost) error) error {
	return t.locked(func(e *engine.Engine) error {
		v := e.VHost(t.vhost)
		if v == nil {
			return fmt.Errorf("the virtual host %q does not exist", t.vhost)
		}
		return f(v)
	})
}

// Close disconnects the clients, which requeues the messages they hold.
func (t *Target) Close() {
	_ = t.locked(func(*engine.Engine) error {
		for _, client := range slices.Sorted(maps.Keys(t.conns)) {
			_ = t.conns[client].conn.Close() // dead letters that run away here show as a warning
		}
		return nil
	})
}

// Open implements [player.Target].
func (t *Target) Open(client string) (player.Channel, error) {
	ch := &channel{target: t, news: player.News{Client: client}}
	return ch, t.locked(func(e *engine.Engine) (err error) {
		c := t.conns[client]
		if c == nil || c.conn.Err() != nil {
			c = &connection{}
			if c.conn, err = e.Connect(t.vhost, "guest", cmp.Or(client, unnamedClient), c); errors.Is(err, engine.ErrRefused) {
				return player.ErrRefused
			} else if err != nil {
				return err
			}
			t.conns[client] = c
		}
		c.channel = ch
		ch.ch, err = c.conn.OpenChannel(uint16(c.opened%math.MaxUint16+1), ch)
		c.opened++
		return err
	})
}

// Collect implements [player.Target].
func (t *Target) Collect() (news []player.News, err error) {
	err = t.locked(func(*engine.Engine) error {
		for _, ch := range t.informed {
			news = append(news, ch.news)
			ch.news, ch.listed = player.News{Client: ch.news.Client}, false
		}
		t.informed = nil
		slices.SortFunc(news, func(a, b player.News) int { return cmp.Compare(a.Client, b.Client) })
		return nil
	})
	return news, err
}

// Queues implements [player.Target].
func (t *Target) Queues() (names []string, err error) {
	err = t.inVHost(func(v *engine.VHost) error {
		for _, q := range v.Queues() {
			names = append(names, q.Name)
		}
		return nil
	})
	return names, err
}

// Advance goes deadline by deadline if ctx can end, so that it can stop between two.
func (t *Target) Advance(ctx context.Context, d time.Duration) error {
	return t.host.Advance(ctx, d)
}

// Admin implements [player.Target].
func (t *Target) Admin(o op.Op) (status int, err error) {
	if o.Scope() == op.OnBroker {
		return statusDone, t.locked(func(*engine.Engine) error { _, err := t.host.Admin(nil, o); return err })
	}
	if set, isSet := o.(op.SetPolicy); isSet {
		if set.Definition, err = asJSON(set.Definition); err != nil {
			return 0, err
		}
		o = set
	}
	err = t.inVHost(func(v *engine.VHost) error { _, err := t.host.Admin(v, o); return err })
	switch {
	case errors.As(err, new(policy.Invalid)): // the trace has the cause
		return statusBadRequest, nil
	case queue.AsError(err) != nil:
		return statusNotFound, nil
	}
	return statusDone, err
}

// asJSON returns a definition as it arrives at the management API, where 2.0 and int8(2) are both 2.
func asJSON(definition field.Table) (field.Table, error) {
	text, err := json.Marshal(definition)
	if err != nil {
		return nil, fmt.Errorf("a policy must be JSON: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var out field.Table
	err = decoder.Decode(&out)
	return field.Rewrite(out, resolveNumber).(field.Table), err
}

func resolveNumber(v any) any {
	number, ok := v.(json.Number)
	if !ok {
		return v
	}
	if n, err := number.Int64(); err == nil {
		return n
	}
	f, _ := number.Float64() // it was written from one
	return f
}

// EnablePlugins switches plugins on in the broker.
func (t *Target) EnablePlugins(plugins []exchange.Plugin) {
	if len(plugins) > 0 {
		t.host.Lock().EnablePlugins(plugins...)
		t.host.Unlock()
	}
}
