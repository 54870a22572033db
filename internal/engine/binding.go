package engine

import (
	"cmp"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// A target is the part of a queue or an exchange that a binding leads to.
type target struct {
	numbered
	queue    *Queue
	exchange *Exchange
	inbound  set[*Binding]
	visit    uint64 // the last routing that reached it
}

// A Binding leads from an exchange to a queue or another exchange.
type Binding struct {
	exchange.Binding[*target]
	Source *Exchange

	numbered
	key bindingKey
}

// A bindingKey tells apart even arguments that differ only in an integer's width.
type bindingKey struct {
	to        *target
	key, args string
}

// Destination returns what the binding leads to; its Kind is "queue" or "exchange".
func (b *Binding) Destination() queue.Resource { return b.To.resource() }

// ToQueue returns the destination if it is a queue, or else nil.
func (b *Binding) ToQueue() *Queue { return b.To.queue }

// ToExchange returns the destination if it is an exchange, or else nil.
func (b *Binding) ToExchange() *Exchange { return b.To.exchange }

func (t *target) resource() queue.Resource {
	if t.queue != nil {
		return t.queue.resource()
	}
	return t.exchange.v.exchangeResource(t.exchange.Name)
}

// Bindings returns the bindings from the exchange, oldest first. The default exchange has none.
func (x *Exchange) Bindings() []*Binding { return oldestFirst(x.bindings) }

// BindingCount returns how many there are.
func (x *Exchange) BindingCount() int { return len(x.bindings) }

// NextExchanges returns the exchanges that it is bound to, and its alternate.
func (x *Exchange) NextExchanges() (next []*Exchange) {
	for _, b := range x.Bindings() {
		if b.To.exchange != nil {
			next = append(next, b.To.exchange)
		}
	}
	if name, _ := x.Alternate(); name != "" && x.v.exchanges[name] != nil {
		next = append(next, x.v.exchanges[name])
	}
	return next
}

// Bound reports whether any binding leads from the exchange.
func (x *Exchange) Bound() bool { return len(x.bindings) > 0 }

// Inbound returns the bindings that lead to it, oldest first.
func (t *target) Inbound() []*Binding { return t.inbound.list() }

// Share returns how much of its exchange's messages the binding gets. The whole is 0 unless the type shares them out.
func (b *Binding) Share() (part, whole int64) {
	if s, shares := b.Source.router.(exchange.Sharer[*target]); shares {
		return s.Share(&b.Binding)
	}
	return 0, 0
}

// Op returns the operation that makes the binding.
func (b *Binding) Op() op.Bind {
	to := b.Destination()
	return op.Bind{Destination: to.Name, Source: b.Source.Name, Key: b.Key, ToExchange: b.To.queue == nil, Args: b.Args}
}

func (ch *Channel) binding(add bool, o op.Bind) error {
	to := ch.v.exchangeResource(stripLineBreaks(o.Destination))
	if !o.ToExchange {
		name, err := ch.queueName(o.Destination)
		if err != nil {
			return err
		}
		if o.Destination == "" && o.Key == "" {
			o.Key = name
		}
		to = ch.v.queueResource(stripLineBreaks(name))
		if ch.e.Profile().RefusesReplyBinding && strings.HasPrefix(to.Name, replyTo+".") {
			return queue.Errorf(queue.AccessRefused, "cannot bind or unbind to a volatile (direct reply-to) queue")
		}
	}
	return ch.changeBinding(add, to, stripLineBreaks(o.Source), o.Key, o.Args)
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
		if x.router == nil { // most predeclared exchanges never need one
			x.router = x.newRouter()
		}
		proposal := exchange.Proposal{Key: key, Args: args}
		if to.queue != nil {
			proposal.Queue = to.queue.Type
		}
		if err := firstError(checkLength("routing key", key), x.router.Check(proposal), x.checkKey(key)); err != nil {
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
		ch.e.record(&Event{Kind: Unbound, Place: &ch.v.place, Detail: &Detail{Op: b.Op()}})
		ch.v.unbindAll([]*Binding{b})
	}
	return nil
}

func (x *Exchange) checkKey(key string) error {
	most := x.v.e.Profile().MaxHashes
	if most == 0 || x.RoutesAs() != exchange.Topic {
		return nil
	}
	hashes := 0
	for word := range strings.SplitSeq(key, ".") {
		if word == "#" {
			hashes++
		}
	}
	if hashes > most {
		return queue.Errorf(queue.PreconditionFailed, "Topic binding key '%s' uses %d '#' wildcards, at most %d are allowed", key, hashes, most)
	}
	return nil
}

// byKindAndName puts exchanges before queues.
func byKindAndName(a, b *target) int {
	x, y := a.resource(), b.resource()
	return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Name, y.Name))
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
	b := &Binding{exchange.Binding[*target]{Key: id.key, Args: args, To: id.to}, x, numbered{x.v.e.nextSerial()}, id}
	put(&x.bindings, id, b)
	x.router.Bind(&b.Binding)
	b.To.inbound.add(b)
	x.v.e.record(&Event{Kind: Bound, Place: &x.v.place, Detail: &Detail{Op: b.Op()}})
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
		x.router.Unbind(&b.Binding)
		if x.Flags.Has(op.AutoDelete) && len(x.bindings) == 0 && v.exchanges[x.Name] == x && !v.recovering {
			bindings = append(bindings, x.remove(Abandoned)...)
		}
	}
}
