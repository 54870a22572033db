package sim

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// QueueInfo describes a queue at one moment.
type QueueInfo struct {
	Name string
	// Type is "classic", "quorum" or "stream".
	Type                           string
	Durable, AutoDelete, Exclusive bool
	// Arguments are as declared, with x-queue-type filled in.
	Arguments Table
	// Policy and OperatorPolicy name those that apply, if any.
	Policy, OperatorPolicy string
	// Settings are the effective ones, by their policy keys, such as "max-length".
	Settings map[string]Setting

	// Ready counts the messages that wait for a consumer, or all that a stream
	// retains. ReadyBytes is the size of their bodies.
	Ready      int
	ReadyBytes int64
	// Unacked counts the deliveries that are not yet settled.
	Unacked int
	// Held counts the dead letters that a quorum queue keeps, under at-least-once, until a target takes them.
	Held int
	// Delayed counts the requeued messages that wait for a delayed retry. They are not Ready.
	Delayed int
	// Consumers counts the subscriptions, whether active or standing by.
	Consumers int
}

// A Setting is the value that a queue goes by, and where that came from.
type Setting struct {
	// Key is as a policy spells it; the argument has "x-" in front.
	Key string
	// Value is an int64, a string or a bool, unless an argument that RabbitMQ does not check holds something else.
	Value  any
	Source Source
	// Policy names the policy or operator policy that it came from.
	Policy string
}

// A Source is where a setting came from.
type Source string

// The sources.
const (
	FromDefault        Source = "default"
	FromArgument       Source = "argument"
	FromPolicy         Source = "policy"
	FromOperatorPolicy Source = "operator policy"
)

// String writes the setting and its origin: `x-message-ttl=60000, from policy "ttl"`.
func (s Setting) String() string {
	return (&queue.Setting{Key: s.Key, Value: s.Value, Source: queue.Source(s.Source), Policy: s.Policy}).String()
}

func publicSetting(s *queue.Setting) Setting {
	value := field.CloneValue(s.Value)
	if n, ok := field.Int(value); ok {
		value = n
	}
	return Setting{s.Key, value, Source(s.Source), s.Policy}
}

// Queue describes a queue. Unlike a passive declare, it does not count as use for x-expires.
func (b *Broker) Queue(name string) (info QueueInfo, err error) {
	err = b.onQueue(name, func(q *engine.Queue) error {
		info = queueInfo(q)
		return nil
	})
	return info, err
}

// Queues describes every queue, in order of name.
func (b *Broker) Queues() []QueueInfo {
	return describeAll(b, (*engine.VHost).Queues, queueInfo)
}

// describeAll converts one of the vhost's lists. A vhost that has been deleted has nothing.
func describeAll[T, Info any](b *Broker, list func(*engine.VHost) []T, describe func(T) Info) (infos []Info) {
	_ = b.in(func(v *engine.VHost) error {
		for _, item := range list(v) {
			infos = append(infos, describe(item))
		}
		return nil
	})
	return infos
}

func queueInfo(q *engine.Queue) QueueInfo {
	stats := q.Stats()
	info := QueueInfo{
		Name: q.Name, Type: q.Type.Name, Arguments: field.Clone(q.Args), Settings: map[string]Setting{},
		Durable: q.Flags.Has(op.Durable), AutoDelete: q.Flags.Has(op.AutoDelete), Exclusive: q.Flags.Has(op.Exclusive),
		Ready: stats.Ready, ReadyBytes: stats.ReadyBytes, Unacked: q.UnackedCount(), Held: q.HeldCount(), Delayed: stats.Delayed, Consumers: q.ConsumerCount(),
	}
	if q.Policy != nil {
		info.Policy = q.Policy.Name
	}
	if q.OperatorPolicy != nil {
		info.OperatorPolicy = q.OperatorPolicy.Name
	}
	for _, s := range q.Config {
		info.Settings[s.Key] = publicSetting(s)
	}
	return info
}

// ExchangeInfo describes an exchange at one moment.
type ExchangeInfo struct {
	Name                          string
	Kind                          string
	Durable, AutoDelete, Internal bool
	Arguments                     Table
	// Policy names the one that applies, if any.
	Policy string
}

// Exchanges describes every exchange, the predeclared ones included, in order of name.
func (b *Broker) Exchanges() []ExchangeInfo {
	return describeAll(b, (*engine.VHost).Exchanges, func(x *engine.Exchange) ExchangeInfo {
		info := ExchangeInfo{
			Name: x.Name, Kind: x.Kind, Arguments: field.Clone(x.Args),
			Durable: x.Flags.Has(op.Durable), AutoDelete: x.Flags.Has(op.AutoDelete), Internal: x.Flags.Has(op.Internal),
		}
		if x.Policy != nil {
			info.Policy = x.Policy.Name
		}
		return info
	})
}

// BindingInfo describes a binding.
type BindingInfo struct {
	// Source names an exchange. Destination names a queue, or an exchange if ToExchange is set.
	Source, Destination string
	ToExchange          bool
	Key                 string
	Arguments           Table
}

// Bindings describes every binding, by its source and then oldest first. The default exchange has none.
func (b *Broker) Bindings() []BindingInfo {
	return slices.Concat(describeAll(b, (*engine.VHost).Exchanges, func(x *engine.Exchange) (all []BindingInfo) {
		for _, binding := range x.Bindings() {
			to := binding.Destination()
			all = append(all, BindingInfo{x.Name, to.Name, to.Kind == "exchange", binding.Key, field.Clone(binding.Args)})
		}
		return all
	})...)
}

// Policies returns the policies, in order of precedence.
func (b *Broker) Policies() []Policy { return b.policies(false) }

// OperatorPolicies returns the operator policies, in order of precedence.
func (b *Broker) OperatorPolicies() []Policy { return b.policies(true) }

func (b *Broker) policies(operator bool) []Policy {
	return describeAll(b, func(v *engine.VHost) []*policy.Policy { return v.Policies(operator) }, func(p *policy.Policy) Policy {
		return Policy{p.Name, p.Pattern, p.ApplyTo, int(p.Priority), field.Clone(p.Definition)}
	})
}
