// Package exchange has the exchange types, each of which matches a message
// against the bindings of one exchange.
package exchange

import (
	"math/rand/v2"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// The names of the exchange types.
const (
	Direct      = "direct"
	Fanout      = "fanout"
	Headers     = "headers"
	Topic       = "topic"
	ModulusHash = "x-modulus-hash"
	LocalRandom = "x-local-random"

	ConsistentHash = "x-consistent-hash"
	Delayed        = "x-delayed-message"
	Random         = "x-random"
)

// Kinds are the names of the types that every broker has, sorted.
var Kinds = []string{Direct, Fanout, Headers, Topic}

// A Router is the contract of an exchange type. T is what a binding leads to.
type Router[T any] interface {
	// Check refuses a binding that the type cannot use.
	Check(p Proposal) error
	Bind(b *Binding[T])
	// Unbind takes out a binding that was put in.
	Unbind(b *Binding[T])
	// Route appends the destinations of the matching bindings, in no particular
	// order and perhaps more than once.
	Route(out []T, m *message.Message) []T
}

// A Sharer is a Router that gives each message to one binding, and some of them more than others.
type Sharer[T any] interface {
	// Share returns how much of the whole a binding gets.
	Share(b *Binding[T]) (part, whole int64)
}

// A Proposal is a binding that a client asks for.
type Proposal struct {
	Key  string
	Args field.Table
	// Queue is the type of the destination, or nil if that is an exchange.
	Queue *queue.Type
}

// A Setup is what a router is made from.
type Setup[T any] struct {
	Name, Kind string
	// Args have passed CheckArguments.
	Args field.Table
	// Seed and Name decide the picks of a random type.
	Seed uint64
	// ByName orders destinations as RabbitMQ does.
	ByName func(a, b T) int
}

// Arguments returns the names of those that an exchange's type reads.
func Arguments(kind string, args field.Table) (names []string) {
	if kind == Delayed {
		names = append(names, DelayedType)
	}
	if RoutesAs(kind, args) == ConsistentHash {
		names = append(names, HashHeader, HashProperty)
	}
	return names
}

// CheckArguments refuses the arguments of a new exchange that its type cannot use.
func CheckArguments(kind string, args field.Table) error {
	if RoutesAs(kind, args) == ConsistentHash {
		return checkHashArguments(args)
	}
	if kind == Delayed {
		return checkDelayedType(args)
	}
	return nil
}

// New returns a router with no bindings.
func New[T comparable](s Setup[T]) Router[T] {
	switch kind := RoutesAs(s.Kind, s.Args); kind {
	case ConsistentHash:
		return &consistent[T]{args: s.Args}
	case Random, LocalRandom:
		r := random[T]{source: rand.NewPCG(s.Seed, uint64(hashBinary(0, s.Name)))}
		if kind == LocalRandom {
			return &localRandom[T]{r}
		}
		return &r
	case ModulusHash:
		return &modulus[T]{byName: s.ByName}
	case Direct:
		return &direct[T]{}
	case Fanout:
		return &fanout[T]{}
	case Headers:
		return &headers[T]{}
	}
	return &topic[T]{}
}

// A Binding leads to a destination of type T.
type Binding[T any] struct {
	Key  string
	Args field.Table
	To   T
	slot int // its index in its list
}

// anyBinding is the check of a type that refuses none.
type anyBinding struct{}

func (anyBinding) Check(Proposal) error { return nil }
