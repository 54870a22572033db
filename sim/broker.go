// Package sim is a deterministic, in-memory RabbitMQ on a fake clock.
//
// A [Broker] does what RabbitMQ 4.2.5, or another [Profile], does with queue arguments
// and policies on classic queues, quorum queues and streams. Its own methods are the test's
// hand: they declare, publish, inspect and move the clock. A [Channel] is a client,
// which can consume and is closed by an error as a real one would be. To connect
// amqp091-go code, use package simtest.
//
// The same operations always give the same results, generated names and trace.
// A broker is safe for concurrent use, starts no goroutine, shares nothing with
// other brokers, and copies every body and table on the way in and out.
package sim

import (
	"context"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// A Broker is a simulated RabbitMQ node, seen from one of its virtual hosts. The
// clock, the faults, the trace and the warnings are those of the whole node.
type Broker struct {
	host    *host.Host
	vhost   string
	profile Profile
	handle
}

type handle = host.Handle

func newBroker(v host.View, p Profile) *Broker {
	return &Broker{v.Host, v.VHost, p, host.HandleOf(v)}
}

// New returns an empty broker, seen from the virtual host "/". Unless it is
// given a clock, its time stands at 2026-01-01 00:00 UTC until [Broker.Advance].
func New(options ...Option) *Broker {
	c := config{engine: engine.Options{TraceLimit: defaultTraceLimit}}
	var misplaced []string
	for _, o := range options {
		switch own := o.(type) { // this module's other packages embed an Option to make their own
		case nil:
		case interface{ ForSimtest() string }:
			misplaced = append(misplaced, own.ForSimtest())
		case interface{ Settings() *conf.Config }:
			configured(own.Settings()).apply(&c)
		default:
			o.apply(&c)
		}
	}
	c.engine.Profile = c.profile.value().On(c.node)
	c.engine.Profile.Rules.QuorumOvershoot = c.overshoot
	b := newBroker(host.View{Host: host.New(c.engine, c.clock), VHost: c.engine.Access.Filled().VHost}, c.profile)
	for _, name := range misplaced {
		b.host.Warn(explain.OptionIgnored(name))
	}
	if c.parsed != nil {
		b.warnOfConfig(c.parsed)
	}
	return b
}

// Profile returns the profile that the broker follows.
func (b *Broker) Profile() Profile { return b.profile }

// Close closes every connection, and cancels the timer that the broker keeps on
// a clock given by [WithClock]. The broker can still be inspected. One that has
// its own clock and no server needs no closing.
func (b *Broker) Close() error {
	defer b.host.Stop()
	return b.act(func(e *engine.Engine) error {
		e.Shutdown(e.Connections())
		return nil
	})
}

// VHost returns the same node seen from another virtual host, which it makes if there is none.
// The default user may do anything in one that it makes.
func (b *Broker) VHost(name string) (*Broker, error) {
	err := b.act(func(e *engine.Engine) (err error) {
		if e.VHost(name) == nil {
			_, err = b.host.Admin(nil, op.PutVHost{Name: name})
			if u := e.Users()[e.Options().Access.User]; u != nil && err == nil {
				u.GrantAll(name)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	other := *host.ViewOf(b)
	other.VHost = name
	return newBroker(other, b.profile), nil
}

// VHosts returns the names of the node's virtual hosts, sorted.
func (b *Broker) VHosts() []string {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	var names []string
	for _, v := range e.VHosts() {
		names = append(names, v.Name)
	}
	return names
}

// Now returns the broker's time.
func (b *Broker) Now() time.Time {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	return e.Date(e.Now())
}

// Advance moves the clock on by d, and acts on each deadline on the way at that
// deadline's own time. So Advance(a+b) equals Advance(a) and then Advance(b).
//
// It moves a Mock given by [WithClock] too. It fails on a real clock, for a
// negative d, and beyond 250 years in all.
func (b *Broker) Advance(d time.Duration) error {
	return publicError(b.host.Advance(context.Background(), d))
}

// act runs f on the engine, once that has all that connected clients have written.
func (b *Broker) act(f func(*engine.Engine) error) error {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	return publicError(f(e))
}

// in is act for the broker's own virtual host.
func (b *Broker) in(f func(*engine.VHost) error) error {
	return b.act(func(e *engine.Engine) error {
		v := e.VHost(b.vhost)
		if v == nil {
			return queue.Errorf(queue.NotAllowed, "vhost %s not found", b.vhost)
		}
		return f(v)
	})
}

// do runs an operation of the broker's own administration.
func (b *Broker) do(o op.Op) (r engine.Result, err error) {
	if o.Scope() == op.OnBroker && !host.ViewOf(b).Alone {
		err = b.act(func(*engine.Engine) error { r, err = b.host.Admin(nil, o); return err })
	} else {
		err = b.in(func(v *engine.VHost) error { r, err = b.host.Admin(v, o); return err })
	}
	return r, err
}

// errorOf is for the operations whose result says nothing.
func errorOf(_ engine.Result, err error) error { return err }
