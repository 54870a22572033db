package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/route"
)

// A target is the part of a queue or an exchange that a binding leads to.
type target struct {
	made
	queue    *Queue
	exchange *Exchange
	inbound  set[*Binding]
	visit    uint64 // the last routing that reached it
}

// A Binding leads from an exchange to a queue or another exchange.
type Binding struct {
	route.Binding[*target]
	Source *Exchange

	made
	key bindingKey
}

// A bindingKey tells apart even arguments that differ only in an integer's width.
type bindingKey struct {
	to        *target
	key, args string
}

// Destination returns what the binding leads to; its Kind is "queue" or "exchange".
func (b *Binding) Destination() queue.Resource {
	if b.To.queue != nil {
		return b.To.queue.resource()
	}
	return b.Source.v.exchangeResource(b.To.exchange.Name)
}

// Bindings returns the bindings from the exchange, oldest first. The default exchange has none.
func (x *Exchange) Bindings() []*Binding { return oldestFirst(x.bindings) }

// Bind binds a queue to an exchange.
func (ch *Channel) Bind(queue, exchange, key string, args field.Table) error {
	return ch.binding("bind", queue, exchange, key, args)
}

// Unbind removes a queue's binding, if there is one.
func (ch *Channel) Unbind(queue, exchange, key string, args field.Table) error {
	return ch.binding("unbind", queue, exchange, key, args)
}

// BindExchange binds one exchange to another.
func (ch *Channel) BindExchange(destination, source, key string, args field.Table) error {
	return ch.binding("bind-exchange", destination, source, key, args)
}

// UnbindExchange removes a binding between exchanges, if there is one.
func (ch *Channel) UnbindExchange(destination, source, key string, args field.Table) error {
	return ch.binding("unbind-exchange", destination, source, key, args)
}

func (ch *Channel) binding(verb, destination, source, key string, args field.Table) error {
	if err := ch.begin(Request{Verb: verb, Words: [3]string{destination, source, key}, Args: args}); err != nil {
		return err
	}
	to := ch.v.exchangeResource(stripLineBreaks(destination))
	if !strings.HasSuffix(verb, "-exchange") {
		name, err := ch.queueName(destination)
		if err != nil {
			return ch.end(err)
		}
		if destination == "" && key == "" {
			key = name
		}
		to = ch.v.queueResource(stripLineBreaks(name))
	}
	return ch.end(ch.changeBinding(strings.HasPrefix(verb, "bind"), to, stripLineBreaks(source), key, args))
}

func (ch *Channel) changeBinding(add bool, destination queue.Resource, source, key string, args field.Table) error {
	if source == "" || destination == ch.v.exchangeResource("") {
		return errDefaultExchange()
	}
	x, to := ch.v.exchanges[source], ch.v.target(destination)
	switch {
	case (x == nil || to == nil) && !add:
		return nil
	case x == nil:
		return notFound(ch.v.exchangeResource(source))
	case to == nil:
		return notFound(destination)
	}
	if add {
		if err := firstError(checkLength("routing key", key), x.table.Check(args)); err != nil {
			return err
		}
	}
	if to.queue != nil {
		if err := ch.checkAccess(to.queue); err != nil {
			return err
		}
	}
	id := bindingKey{to, key, field.Term(args)}
	switch b := x.bindings[id]; {
	case add && b == nil:
		x.bind(id, args)
	case !add && b != nil:
		ch.e.record(Event{Kind: Unbound, Place: &ch.v.place, Text: b.describe("unbound from")})
		ch.v.unbindAll([]*Binding{b})
	}
	return nil
}

func (v *VHost) target(r queue.Resource) *target {
	if q := v.queues[r.Name]; q != nil && r.Kind == "queue" {
		return &q.target
	}
	if x := v.exchanges[r.Name]; x != nil && r.Kind == "exchange" {
		return &x.target
	}
	return nil
}

func (x *Exchange) bind(id bindingKey, args field.Table) {
	b := &Binding{route.Binding[*target]{Key: id.key, Args: args, To: id.to}, x, made{x.v.e.nextSerial()}, id}
	if x.bindings == nil {
		x.bindings = map[bindingKey]*Binding{}
	}
	x.bindings[id] = b
	x.table.Add(&b.Binding)
	b.To.inbound.add(b)
	x.v.e.record(Event{Kind: Bound, Place: &x.v.place, Text: b.describe("bound to")})
}

func (b *Binding) describe(verb string) string {
	to := b.Destination()
	return fmt.Sprintf("%s %q %s %q with key %q%s", to.Kind, to.Name, verb, b.Source.Name, b.Key, describeTable(b.Args))
}

// unbindAll removes bindings. An auto-delete exchange goes with the last binding
// from it, which may take the last binding of another.
func (v *VHost) unbindAll(bindings []*Binding) {
	for i := 0; i < len(bindings); i++ {
		b, x := bindings[i], bindings[i].Source
		if x.bindings[b.key] != b {
			continue
		}
		delete(x.bindings, b.key)
		delete(b.To.inbound, b)
		x.table.Remove(&b.Binding)
		if x.Flags.Has(AutoDelete) && len(x.bindings) == 0 && v.exchanges[x.Name] == x {
			bindings = append(bindings, x.remove(": it is auto-delete, and its last binding is gone")...)
		}
	}
}

// A router keeps the scratch space of routing.
type router struct {
	visit   uint64
	targets []*target
	queues  []*Queue
	// deadEnd is the first exchange of the last routing that passed the message nowhere, or nil.
	deadEnd *Exchange
}

// route returns the queues that a message reaches, each once, in declaration
// order. The result is valid until the next call.
func (r *router) route(x *Exchange, m *message.Message) []*Queue {
	r.visit++
	r.queues, r.deadEnd = r.queues[:0], nil
	r.targets = append(r.targets[:0], &x.target)
	for i := 0; i < len(r.targets); i++ {
		t := r.targets[i]
		if t.visit == r.visit {
			continue
		}
		t.visit = r.visit
		if t.queue != nil {
			r.queues = append(r.queues, t.queue)
			continue
		}
		before := len(r.targets)
		if r.targets = t.exchange.match(r.targets, m); len(r.targets) == before && r.deadEnd == nil {
			r.deadEnd = t.exchange
		}
	}
	if len(r.queues) > 1 {
		slices.SortFunc(r.queues, byOrder)
	}
	return r.queues
}

// match appends the exchange's own destinations. It turns to its alternate if no
// binding matches, whether or not a queue is reached in the end.
func (x *Exchange) match(out []*target, m *message.Message) []*target {
	if x.Name == "" {
		out = x.v.appendQueue(out, m.Key)
		if m.Path != nil {
			for _, key := range m.Path.Extra {
				out = x.v.appendQueue(out, key)
			}
		}
		return out
	}
	before := len(out)
	if out = x.table.Match(out, m); len(out) > before {
		return out
	}
	if name, set := x.Alternate(); set && x.v.exchanges[name] != nil {
		out = append(out, &x.v.exchanges[name].target)
	}
	return out
}

func (v *VHost) appendQueue(out []*target, name string) []*target {
	if q := v.queues[name]; q != nil {
		return append(out, &q.target)
	}
	return out
}

// metHeaders reports whether the last routing passed a headers exchange.
func (r *router) metHeaders() bool {
	return slices.ContainsFunc(r.targets, func(t *target) bool { return t.exchange != nil && t.exchange.Kind() == route.Headers })
}
