package scenario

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
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
	"github.com/rabbitsim/rabbitsim/sim"
)

// unnamedClient is what the broker calls the connection of steps that name no client.
const unnamedClient = "main"

// The management API's statuses. They are spelled out to keep net/http out of the imports.
const (
	statusDone       = 204
	statusBadRequest = 400
	statusNotFound   = 404
)

// A target is a [player.FaultTarget] over the engine.
type target struct {
	broker *sim.Broker
	host   *host.Host
	vhost  string
	conns  map[string]*connection
	// informed are the channels that have news. The host's lock guards it, and their news.
	informed []*channel
}

var _ player.FaultTarget = (*target)(nil)

// A connection is a client's, and the engine's [engine.Peer] for it.
type connection struct {
	conn    *engine.Conn
	channel *channel // the latest
	opened  int
}

func (c *connection) Closed(err *queue.Error) { c.channel.Closed(err) }
func (c *connection) Blocked(bool)            {}

func newTarget(b *sim.Broker) *target {
	h, vhost := host.Of(b)
	return &target{broker: b, host: h, vhost: vhost, conns: map[string]*connection{}}
}

func (t *target) locked(f func(*engine.Engine) error) error {
	e := t.host.Look()
	defer t.host.Unlock()
	return f(e)
}

func (t *target) inVHost(f func(*engine.VHost) error) error {
	return t.locked(func(e *engine.Engine) error {
		v := e.VHost(t.vhost)
		if v == nil {
			return fmt.Errorf("the virtual host %q does not exist", t.vhost)
		}
		return f(v)
	})
}

func (t *target) close() {
	_ = t.locked(func(*engine.Engine) error {
		for _, client := range slices.Sorted(maps.Keys(t.conns)) {
			_ = t.conns[client].channel.disconnect() // dead letters that run away here show as a warning
		}
		return nil
	})
}

func (t *target) Open(client string) (player.Channel, error) {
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

func (t *target) Settle() (news []player.News, err error) {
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

func (t *target) Queues() (names []string, err error) {
	err = t.inVHost(func(v *engine.VHost) error {
		for _, q := range v.Queues() {
			names = append(names, q.Name)
		}
		return nil
	})
	return names, err
}

// Advance goes deadline by deadline if ctx can end, so that it can stop between two.
func (t *target) Advance(ctx context.Context, d time.Duration) error {
	for ctx.Done() != nil {
		var next time.Duration
		err := t.locked(func(e *engine.Engine) error {
			_, err := e.Target(d)
			next = e.Next() - e.Now()
			return err
		})
		if err != nil || next >= d {
			break
		}
		if err := cmp.Or(t.broker.Advance(next), context.Cause(ctx)); err != nil {
			return err
		}
		d -= next
	}
	return t.broker.Advance(d)
}

func (t *target) SetPolicy(operator bool, name string, p player.Policy) (int, error) {
	definition, err := asJSON(p.Definition)
	if err != nil {
		return 0, err
	}
	spec := policy.Spec{Name: name, Pattern: p.Pattern, ApplyTo: p.ApplyTo, Priority: p.Priority, Definition: definition, Operator: operator}
	err = t.inVHost(func(v *engine.VHost) error { return v.SetPolicy(spec) })
	if _, invalid := policy.New(spec, engine.Types); invalid != nil { // the trace has the cause
		return statusBadRequest, nil
	}
	return statusDone, err
}

func (t *target) DeletePolicy(operator bool, name string) (int, error) {
	err := t.inVHost(func(v *engine.VHost) error { return v.DeletePolicy(name, operator) })
	if queue.AsError(err) != nil {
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

func (t *target) DropConnections() error { return t.locked((*engine.Engine).DropConnections) }
func (t *target) Restart() error         { return t.locked((*engine.Engine).Restart) }

func (t *target) RefuseConnections(refuse bool) error {
	return t.locked(func(e *engine.Engine) error { e.SetRefusing(refuse); return nil })
}

func (t *target) BlockPublishers(block bool) error {
	return t.locked(func(e *engine.Engine) error { e.SetBlocked(block); return nil })
}

func (t *target) NackNext(n int) error {
	return t.locked(func(e *engine.Engine) error { e.NackNext(uint64(n)); return nil })
}

func (t *target) PublishersBlocked() bool {
	e := t.host.Lock()
	defer t.host.Unlock()
	return e.Blocked()
}
