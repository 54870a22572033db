package engine

import (
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/engine/route"
)

// An Exchange routes messages to queues and other exchanges.
type Exchange struct {
	Name string
	// Flags may have Durable, AutoDelete and Internal.
	Flags Flags
	Args  field.Table
	// Policy is the one that applies, or nil.
	Policy *policy.Policy

	target
	v        *VHost
	table    route.Table[*target]
	bindings map[bindingKey]*Binding
}

// Kind returns the exchange's type.
func (x *Exchange) Kind() string { return x.table.Kind }

// Alternate returns the name of the alternate exchange. The argument wins over the policy.
func (x *Exchange) Alternate() (name string, set bool) {
	if name, set = x.Args[policy.AlternateExchange].(string); !set && x.Policy != nil {
		name, set = x.Policy.Definition[policy.AlternateExchange].(string)
	}
	return name, set && x.Name != ""
}

func (v *VHost) addExchange(x *Exchange, name, kind string, flags Flags, args field.Table) {
	*x = Exchange{Name: name, Flags: flags & (Durable | AutoDelete | Internal), Args: args, Policy: v.policies.ForExchange(name), v: v}
	x.table.Kind = kind
	x.target = target{made: made{v.e.nextSerial()}, exchange: x}
	v.exchanges[name] = x
}

func (v *VHost) exchangeResource(name string) queue.Resource {
	return queue.Resource{Kind: "exchange", Name: name, VHost: v.Name}
}

// DeclareExchange makes an exchange, or checks that the existing one is alike.
// It reads Durable, AutoDelete, Internal and Passive.
func (ch *Channel) DeclareExchange(name, kind string, flags Flags, args field.Table) error {
	if err := ch.begin(Request{Verb: "exchange", Words: [3]string{name, kind}, Flags: flags, Args: args}); err != nil {
		return err
	}
	return ch.end(ch.v.declareExchange(stripLineBreaks(name), kind, flags, args))
}

func (v *VHost) declareExchange(name, kind string, flags Flags, args field.Table) error {
	x, resource := v.exchanges[name], v.exchangeResource(name)
	switch {
	case !flags.Has(Passive) && !route.Known(kind):
		return queue.Errorf(queue.PreconditionFailed, "unknown exchange type '%s'", kind)
	case name == "":
		return errDefaultExchange()
	case flags.Has(Passive) && x == nil:
		return notFound(resource)
	case flags.Has(Passive):
		return nil
	case x != nil:
		return firstError(
			checkSame(resource, "type", kind, x.Kind()),
			checkSameFlags(resource, flags, x.Flags, Durable, AutoDelete, Internal),
			checkSameArgument(resource, policy.AlternateExchange, args, x.Args),
		)
	}
	if err := firstError(checkNewName(resource), checkExchangeArgument(resource, args, policy.AlternateExchange)); err != nil {
		return err
	}
	v.addExchange(new(Exchange), name, kind, flags, args)
	v.e.record(Event{Kind: ExchangeDeclared, Place: &v.place, Text: fmt.Sprintf("%s exchange %q declared%s", kind, name, describeTable(args))})
	return nil
}

// DeleteExchange removes an exchange and its bindings. It reads IfUnused.
func (ch *Channel) DeleteExchange(name string, flags Flags) error {
	if err := ch.begin(Request{Verb: "delete-exchange", Words: [3]string{name}, Flags: flags}); err != nil {
		return err
	}
	name = stripLineBreaks(name)
	x, resource := ch.v.exchanges[name], ch.v.exchangeResource(name)
	switch {
	case name == "":
		return ch.end(errDefaultExchange())
	case strings.HasPrefix(name, reservedPrefix):
		return ch.end(queue.Errorf(queue.AccessRefused, "deletion of system %s not allowed", resource))
	case x == nil:
	case flags.Has(IfUnused) && len(x.bindings) > 0:
		return ch.end(queue.Errorf(queue.PreconditionFailed, "%s in use", resource))
	default:
		ch.v.unbindAll(x.remove(""))
	}
	return ch.end(nil)
}

// remove takes the exchange out of its vhost, and returns the bindings that must follow.
func (x *Exchange) remove(why string) []*Binding {
	delete(x.v.exchanges, x.Name)
	x.v.e.record(Event{Kind: ExchangeDeleted, Place: &x.v.place, Text: fmt.Sprintf("exchange %q deleted%s", x.Name, why)})
	return append(x.Bindings(), x.inbound.list()...)
}

func errDefaultExchange() error {
	return queue.Errorf(queue.AccessRefused, "operation not permitted on the default exchange")
}
