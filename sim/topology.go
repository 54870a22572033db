package sim

import (
	"errors"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// DeclareQueue makes a durable queue, or checks that the existing one was
// declared alike. It takes [Transient] and [AutoDelete]. For an exclusive queue
// or a generated name, use [Channel.DeclareQueue].
func (b *Broker) DeclareQueue(name string, args Table, flags ...Flag) error {
	if name == "" {
		return errors.New("the queue needs a name: only Channel.DeclareQueue can return a generated one")
	}
	args, bits, err := readInput(args, flags, op.Durable|op.AutoDelete)
	if err != nil {
		return err
	}
	return errorOf(b.do(op.DeclareQueue{Name: name, Flags: bits, Args: args}))
}

// DeleteQueue removes a queue, if there is one, and returns how many messages
// were ready. None is dead-lettered. It takes [IfUnused] and [IfEmpty].
func (b *Broker) DeleteQueue(name string, flags ...Flag) (n int, err error) {
	bits, err := readFlags(flags, op.IfUnused|op.IfEmpty)
	if err != nil {
		return 0, err
	}
	r, err := b.do(op.DeleteQueue{Name: name, Flags: bits})
	return r.Messages, err
}

// Purge discards a queue's ready messages, and returns how many.
func (b *Broker) Purge(queue string) (n int, err error) {
	err = b.onQueue(queue, func(q *engine.Queue) error {
		r, err := b.host.Admin(q.Host(), op.Purge{Queue: q.Name})
		n = r.Messages
		return err
	})
	return n, err
}

// DeclareExchange makes a durable exchange of the kind "direct", "fanout",
// "topic" or "headers", or one that the profile or a [Plugin] adds, or checks that
// the existing one was declared alike. It takes [Transient], [AutoDelete] and [Internal],
// and the argument "alternate-exchange".
func (b *Broker) DeclareExchange(name, kind string, args Table, flags ...Flag) error {
	args, bits, err := readInput(args, flags, op.Durable|op.AutoDelete|op.Internal)
	if err != nil {
		return err
	}
	return errorOf(b.do(op.DeclareExchange{Name: name, Kind: kind, Flags: bits, Args: args}))
}

// DeleteExchange removes an exchange, if there is one, and its bindings. It takes [IfUnused].
func (b *Broker) DeleteExchange(name string, flags ...Flag) error {
	bits, err := readFlags(flags, op.IfUnused)
	if err != nil {
		return err
	}
	return errorOf(b.do(op.DeleteExchange{Name: name, Flags: bits}))
}

// Bind routes to a queue what an exchange gets with a matching key or, for a
// headers exchange, with headers that match args.
func (b *Broker) Bind(queue, exchange, key string, args Table) error {
	return b.binding(true, op.Bind{Destination: queue, Source: exchange, Key: key, Args: args})
}

// Unbind removes the queue's binding with that key and those arguments, if there is one.
func (b *Broker) Unbind(queue, exchange, key string, args Table) error {
	return b.binding(false, op.Bind{Destination: queue, Source: exchange, Key: key, Args: args})
}

// BindExchange is [Broker.Bind] with an exchange as the destination.
func (b *Broker) BindExchange(destination, source, key string, args Table) error {
	return b.binding(true, op.Bind{Destination: destination, Source: source, Key: key, ToExchange: true, Args: args})
}

// UnbindExchange undoes [Broker.BindExchange].
func (b *Broker) UnbindExchange(destination, source, key string, args Table) error {
	return b.binding(false, op.Bind{Destination: destination, Source: source, Key: key, ToExchange: true, Args: args})
}

func (b *Broker) binding(add bool, o op.Bind) (err error) {
	if o.Args, err = copyTable("arguments", o.Args); err != nil {
		return err
	}
	if add {
		return errorOf(b.do(o))
	}
	return errorOf(b.do(op.Unbind(o)))
}

func readInput(args Table, flags []Flag, takes op.Flags) (Table, op.Flags, error) {
	bits, err := readFlags(flags, takes)
	if err == nil {
		args, err = copyTable("arguments", args)
	}
	return args, bits, err
}

// onQueue runs f on an existing queue, which is a 404 otherwise.
func (b *Broker) onQueue(name string, f func(*engine.Queue) error) error {
	return b.in(func(v *engine.VHost) error {
		q, err := v.FindQueue(name)
		if err != nil {
			return err
		}
		return f(q)
	})
}
