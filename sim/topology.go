package sim

import (
	"errors"

	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// DeclareQueue makes a durable queue, or checks that the existing one was
// declared alike. It takes [Transient] and [AutoDelete]. For an exclusive queue
// or a generated name, use [Channel.DeclareQueue].
func (b *Broker) DeclareQueue(name string, args Table, flags ...Flag) error {
	if name == "" {
		return errors.New("the queue needs a name: only Channel.DeclareQueue can return a generated one")
	}
	return b.admin(args, flags, engine.Durable|engine.AutoDelete, func(ch *engine.Channel, args Table, bits engine.Flags) error {
		_, err := ch.DeclareQueue(name, bits, args)
		return err
	})
}

// DeleteQueue removes a queue, if there is one, and returns how many messages
// were ready. None is dead-lettered. It takes [IfUnused] and [IfEmpty].
func (b *Broker) DeleteQueue(name string, flags ...Flag) (n int, err error) {
	err = b.admin(nil, flags, engine.IfUnused|engine.IfEmpty, func(ch *engine.Channel, _ Table, bits engine.Flags) (err error) {
		n, err = ch.DeleteQueue(name, bits)
		return err
	})
	return n, err
}

// Purge discards a queue's ready messages, and returns how many.
func (b *Broker) Purge(queue string) (n int, err error) {
	err = b.onQueue(queue, func(q *engine.Queue, admin *engine.Channel) (err error) {
		n, err = admin.Purge(q.Name)
		return err
	})
	return n, err
}

// DeclareExchange makes a durable exchange of the kind "direct", "fanout",
// "topic" or "headers", or checks that the existing one was declared alike. It
// takes [Transient], [AutoDelete] and [Internal], and the argument "alternate-exchange".
func (b *Broker) DeclareExchange(name, kind string, args Table, flags ...Flag) error {
	return b.admin(args, flags, engine.Durable|engine.AutoDelete|engine.Internal, func(ch *engine.Channel, args Table, bits engine.Flags) error {
		return ch.DeclareExchange(name, kind, bits, args)
	})
}

// DeleteExchange removes an exchange, if there is one, and its bindings. It takes [IfUnused].
func (b *Broker) DeleteExchange(name string, flags ...Flag) error {
	return b.admin(nil, flags, engine.IfUnused, func(ch *engine.Channel, _ Table, bits engine.Flags) error {
		return ch.DeleteExchange(name, bits)
	})
}

// Bind routes to a queue what an exchange gets with a matching key or, for a
// headers exchange, with headers that match args.
func (b *Broker) Bind(queue, exchange, key string, args Table) error {
	return b.binding((*engine.Channel).Bind, queue, exchange, key, args)
}

// Unbind removes the queue's binding with that key and those arguments, if there is one.
func (b *Broker) Unbind(queue, exchange, key string, args Table) error {
	return b.binding((*engine.Channel).Unbind, queue, exchange, key, args)
}

// BindExchange is [Broker.Bind] with an exchange as the destination.
func (b *Broker) BindExchange(destination, source, key string, args Table) error {
	return b.binding((*engine.Channel).BindExchange, destination, source, key, args)
}

// UnbindExchange undoes [Broker.BindExchange].
func (b *Broker) UnbindExchange(destination, source, key string, args Table) error {
	return b.binding((*engine.Channel).UnbindExchange, destination, source, key, args)
}

func (b *Broker) binding(op func(*engine.Channel, string, string, string, Table) error, destination, source, key string, args Table) error {
	return b.admin(args, nil, 0, func(ch *engine.Channel, args Table, _ engine.Flags) error {
		return op(ch, destination, source, key, args)
	})
}

// admin runs f on the vhost's admin channel, with the arguments copied and the flags checked.
func (b *Broker) admin(args Table, flags []Flag, takes engine.Flags, f func(*engine.Channel, Table, engine.Flags) error) error {
	args, bits, err := readInput(args, flags, takes)
	if err != nil {
		return err
	}
	return b.in(func(v *engine.VHost) error { return f(v.Admin(), args, bits) })
}

func readInput(args Table, flags []Flag, takes engine.Flags) (Table, engine.Flags, error) {
	bits, err := readFlags(flags, takes)
	if err == nil {
		args, err = copyTable("arguments", args)
	}
	return args, bits, err
}

// onQueue runs f on an existing queue, which is a 404 otherwise.
func (b *Broker) onQueue(name string, f func(q *engine.Queue, admin *engine.Channel) error) error {
	return b.in(func(v *engine.VHost) error {
		q, err := v.FindQueue(name)
		if err != nil {
			return err
		}
		return f(q, v.Admin())
	})
}
