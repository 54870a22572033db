package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// A guard checks one user's operations in a vhost. Where RabbitMQ finds another mistake before it
// looks at permissions, the guard lets the operation through to fail for that.
type guard struct {
	v    *VHost
	user string
	// exempt is set if only the vhost's limits bind the client.
	exempt bool
	// lastQueue is what the name "" stands for.
	lastQueue string
}

// Authorize returns the refusal that the broker has for a client's operation, or nil.
func (v *VHost) Authorize(c access.Client, o op.Op) error {
	return guard{v: v, user: c.User, exempt: !v.e.checks(c)}.check(o)
}

// guarded reports whether a permission or a limit could refuse an operation of the channel's.
func (ch *Channel) guarded() bool {
	return ch.conn != nil && (ch.e.checks(ch.conn.Client) || len(ch.v.Limits) > 0)
}

func (ch *Channel) guard() guard {
	return guard{v: ch.v, user: ch.conn.User, exempt: !ch.e.checks(ch.conn.Client), lastQueue: ch.lastQueue}
}

// authorize closes the channel if its user may not do the operation.
func (ch *Channel) authorize(o op.Op) error {
	if err := ch.guard().check(o); err != nil {
		return ch.refuse(err)
	}
	return nil
}

func (ch *Channel) authorizePublish(p *op.Publish) error {
	err := ch.guard().publish(p)
	if err == nil {
		return nil
	}
	m := &message.Message{Body: p.Body, Exchange: p.Exchange, Key: p.Key}
	_ = ch.setProperties(m, &p.Properties) // its story needs them, and one refusal is enough
	return ch.refuse(ch.refusePublish(m, err))
}

func (ch *Channel) refuse(err error) error {
	note(ch, op.CloseChannel{}) // which is all that a replay without users can do
	return ch.end(err)
}

func (g guard) check(o op.Op) error {
	switch o := o.(type) {
	case op.Publish:
		return g.publish(&o)
	case op.Get:
		return g.usedQueue(access.Read, o.Queue)
	case op.Consume:
		if o.Queue != replyTo {
			return g.usedQueue(access.Read, o.Queue)
		}
	case op.Purge:
		return g.usedQueue(access.Read, o.Queue)
	case op.DeleteQueue:
		return g.usedQueue(access.Configure, o.Name)
	case op.DeclareQueue:
		return g.declareQueue(o)
	case op.DeclareExchange:
		return g.declareExchange(o)
	case op.DeleteExchange:
		if name := stripLineBreaks(o.Name); name != "" && !strings.HasPrefix(name, reservedPrefix) {
			return g.exchange(access.Configure, name)
		}
	case op.Bind:
		return g.binding(o)
	case op.Unbind:
		return g.binding(op.Bind(o))
	}
	return nil
}

func (g guard) need(right access.Right, r queue.Resource) error {
	if g.exempt {
		return nil
	}
	p := g.v.e.Users()[g.user].Permission(g.v.Name)
	if p.Allows(right, r.Name) {
		return nil
	}
	why := access.Refusal{Kind: access.NoMatch, User: g.user, Resource: r, Right: right, Permission: p}
	if p == nil {
		why.Kind = access.NoPermission
	}
	g.v.e.deny(&g.v.place, why)
	return queue.Errorf(queue.AccessRefused, "%s access to %s refused for user '%s'", right, r, g.user)
}

func (g guard) exchange(right access.Right, name string) error {
	return g.need(right, g.v.exchangeResource(cmp.Or(name, "amq.default")))
}

func (g guard) usedQueue(right access.Right, name string) error {
	if name = cmp.Or(name, g.lastQueue); name == "" {
		return nil
	}
	return g.need(right, g.v.queueResource(stripLineBreaks(name)))
}

// topic checks routing keys, if the exchange is a topic exchange and the user has a topic permission for it.
func (g guard) topic(right access.Right, name string, keys ...string) error {
	x, p := g.v.exchanges[name], g.v.e.Users()[g.user].TopicPermission(g.v.Name, name)
	if x == nil || x.Kind != exchange.Topic || p == nil || g.exempt {
		return nil
	}
	for _, key := range keys {
		if r := g.v.exchangeResource(name); !p.Allows(right, key) {
			g.v.e.deny(&g.v.place, access.Refusal{Kind: access.NoMatch, User: g.user, Resource: r, Right: right, Permission: p, Key: key})
			return queue.Errorf(queue.AccessRefused, "%s access to topic '%s' in %s refused for user '%s'", right, key, r, g.user)
		}
	}
	return nil
}

func (g guard) publish(o *op.Publish) error {
	err := g.exchange(access.Write, o.Exchange)
	if x := g.v.exchanges[o.Exchange]; err != nil || x == nil || x.Kind != exchange.Topic {
		return err
	}
	keys := []string{o.Key}
	if path, _, _ := takeExtraKeys(o.Properties.Headers); path != nil && !g.v.e.Profile().TopicsSkipCC {
		keys = append(keys, path.Extra...)
	}
	return g.topic(access.Write, o.Exchange, keys...)
}

func (g guard) declareQueue(o op.DeclareQueue) error {
	v, name := g.v, stripLineBreaks(o.Name)
	switch {
	case strings.HasPrefix(name, replyTo):
		return nil
	case o.Flags.Has(op.Passive):
		return g.passive(v.queueResource(cmp.Or(name, g.lastQueue)))
	case strings.HasPrefix(name, reservedPrefix):
		return nil
	case name == "":
		name = v.e.nextName("amq.gen-")
	}
	r := v.queueResource(name)
	if err := g.need(access.Configure, r); err != nil || v.queues[name] != nil {
		return err
	}
	if v.Limits.Reached(access.MaxQueues, func() int { return len(v.queues) }) {
		most := v.reached(access.VHostLimit, g.user, v.Limits, access.MaxQueues)
		return queue.Errorf(queue.PreconditionFailed, "cannot declare queue '%s': queue limit in vhost '%s' (%d) is reached", name, v.Name, most)
	}
	if target, set := o.Args["x-"+queue.DeadLetterExchange].(string); set {
		return g.passOn(r, target)
	}
	return nil
}

// passive checks a passive declare. Where that needs some permission, its lack is told as that of configure.
func (g guard) passive(r queue.Resource) error {
	p := g.v.e.Users()[g.user].Permission(g.v.Name)
	if !g.v.e.Profile().PassiveNeedsPermission || r.Name == "" || p.Allows(access.Read, r.Name) || p.Allows(access.Write, r.Name) {
		return nil
	}
	return g.need(access.Configure, r)
}

// nextName returns the name that will be generated next, and does not use it up.
func (e *Engine) nextName(prefix string) string {
	name := e.generateName(prefix)
	e.serial--
	return name
}

func (g guard) declareExchange(o op.DeclareExchange) error {
	name := stripLineBreaks(o.Name)
	if name != "" && o.Flags.Has(op.Passive) {
		return g.passive(g.v.exchangeResource(name))
	}
	if name == "" || !slices.Contains(g.v.e.Profile().Exchanges, o.Kind) {
		return nil
	}
	if err := g.exchange(access.Configure, name); err != nil || g.v.exchanges[name] != nil {
		return err
	}
	if target, set := o.Args[policy.AlternateExchange].(string); set {
		return g.passOn(g.v.exchangeResource(name), target)
	}
	return nil
}

// passOn checks a dead-letter or alternate exchange, which takes messages from a resource as a binding would.
func (g guard) passOn(from queue.Resource, to string) error {
	if err := g.need(access.Read, from); err != nil {
		return err
	}
	return g.exchange(access.Write, to)
}

func (g guard) binding(o op.Bind) (err error) {
	source := stripLineBreaks(o.Source)
	if o.ToExchange {
		err = g.exchange(access.Write, stripLineBreaks(o.Destination))
	} else if err = g.usedQueue(access.Write, o.Destination); o.Destination == "" && o.Key == "" {
		o.Key = g.lastQueue
	}
	if err != nil || source == "" {
		return err
	}
	if err := g.exchange(access.Read, source); err != nil {
		return err
	}
	return g.topic(access.Read, source, o.Key)
}
