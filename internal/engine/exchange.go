package engine

import (
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// An Exchange routes messages to queues and other exchanges.
type Exchange struct {
	Name, Kind string
	// Flags may have Durable, AutoDelete and Internal.
	Flags op.Flags
	Args  field.Table
	// Policy is the one that applies, or nil.
	Policy *policy.Policy
	// PublishedIn counts the publishes to it, and PublishedOut the queues that they were routed to.
	PublishedIn, PublishedOut uint64
	Origin                    Origin

	target
	v        *VHost
	router   exchange.Router[*target] // nil until its first binding
	bindings map[bindingKey]*Binding
	// unusual says that its type is none of the four that AMQP has.
	unusual bool
}

// Alternate returns the name of the alternate exchange. The argument wins over the policy.
func (x *Exchange) Alternate() (name string, set bool) {
	name, set = x.Args[policy.AlternateExchange].(string)
	if !set && x.Policy != nil {
		name, set = x.Policy.Definition[policy.AlternateExchange].(string)
	}
	return name, set && x.Name != ""
}

// RoutesAs returns the type that the exchange routes by: its own, or its x-delayed-type.
func (x *Exchange) RoutesAs() string { return exchange.RoutesAs(x.Kind, x.Args) }

func (x *Exchange) newRouter() exchange.Router[*target] {
	return exchange.New(exchange.Setup[*target]{Name: x.Name, Kind: x.Kind, Args: x.Args, Seed: x.v.e.options.Seed, ByName: byKindAndName})
}

func (v *VHost) addExchange(x *Exchange, name, kind string, flags op.Flags, args field.Table) {
	*x = Exchange{Name: name, Kind: kind, Flags: flags & (op.Durable | op.AutoDelete | op.Internal), Args: args, Policy: v.policies.ForExchange(name), v: v}
	x.target = target{numbered: numbered{v.e.nextSerial()}, exchange: x}
	x.unusual = strings.HasPrefix(kind, "x-")
	v.exchanges[name] = x
}

func (v *VHost) exchangeResource(name string) queue.Resource {
	return queue.Resource{Kind: "exchange", Name: name, VHost: v.Name}
}

func (ch *Channel) declareExchange(o op.DeclareExchange) error {
	o.Name = stripLineBreaks(o.Name)
	err := ch.v.declareExchange(o, ch.origin())
	if err != nil && ch.v.exchanges[o.Name] != nil {
		ch.refused = o
	}
	return err
}

func (v *VHost) declareExchange(o op.DeclareExchange, origin Origin) error {
	name, kind, flags, args := o.Name, o.Kind, o.Flags, o.Args
	x, resource := v.exchanges[name], v.exchangeResource(name)
	if !flags.Has(op.Passive) {
		if err := v.checkKind(name, kind); err != nil {
			return err
		}
	}
	switch {
	case name == "":
		return errDefaultExchange()
	case flags.Has(op.Passive) && x == nil:
		return notFound(resource)
	case flags.Has(op.Passive):
		return nil
	case x != nil:
		return firstError(
			checkSame(resource, "type", atom(kind), atom(x.Kind)),
			checkSameFlags(resource, flags, x.Flags, op.Durable, op.AutoDelete, op.Internal),
			checkSameArgument(resource, policy.AlternateExchange, args, x.Args),
		)
	}
	if err := firstError(checkNewName(resource), checkExchangeArgument(resource, args, policy.AlternateExchange), exchange.CheckArguments(kind, args)); err != nil {
		return err
	}
	if err := v.checkKind(name, exchange.RoutesAs(kind, args)); err != nil {
		return err
	}
	x = new(Exchange)
	v.addExchange(x, name, kind, flags, args)
	x.Origin = origin
	v.e.record(&Event{Kind: ExchangeDeclared, Place: &v.place, Detail: &Detail{Op: o}})
	return nil
}

// atom writes an exchange type as Erlang does.
func atom(kind string) string {
	if strings.Contains(kind, "-") {
		return "'" + kind + "'"
	}
	return kind
}

func (v *VHost) deleteExchange(o op.DeleteExchange) error {
	name := stripLineBreaks(o.Name)
	switch x, resource := v.exchanges[name], v.exchangeResource(name); {
	case name == "":
		return errDefaultExchange()
	case strings.HasPrefix(name, reservedPrefix):
		return queue.Errorf(queue.AccessRefused, "deletion of system %s not allowed", resource)
	case x == nil:
	case o.Flags.Has(op.IfUnused) && x.Bound():
		return queue.Errorf(queue.PreconditionFailed, "%s in use", resource)
	default:
		v.unbindAll(x.remove(0))
	}
	return nil
}

// remove takes the exchange out of its vhost, and returns the bindings that must follow.
func (x *Exchange) remove(why Why) []*Binding {
	delete(x.v.exchanges, x.Name)
	e := x.v.e
	e.shown.involved.Exchange = x
	e.record(&Event{Kind: ExchangeDeleted, Place: &x.v.place, Why: why, Detail: &Detail{Op: op.DeleteExchange{Name: x.Name}}})
	e.shown.involved.Exchange = nil
	return append(x.Bindings(), x.inbound.list()...)
}

func errDefaultExchange() error {
	return queue.Errorf(queue.AccessRefused, "operation not permitted on the default exchange")
}
