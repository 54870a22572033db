// Package exchange has the exchange types, each of which matches a message
// against the bindings of one exchange.
package exchange

import (
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// The names of the exchange types.
const (
	Direct      = "direct"
	Fanout      = "fanout"
	Headers     = "headers"
	Topic       = "topic"
	ModulusHash = "x-modulus-hash"
)

// Kinds are the names of the types that every broker has, sorted.
var Kinds = []string{Direct, Fanout, Headers, Topic}

// A Router is the contract of an exchange type. T is what a binding leads to.
type Router[T any] interface {
	// Check refuses the arguments of a binding that the type cannot use.
	Check(args field.Table) error
	Bind(b *Binding[T])
	// Unbind takes out a binding that was put in.
	Unbind(b *Binding[T])
	// Route appends the destinations of the matching bindings, in no particular
	// order and perhaps more than once.
	Route(out []T, m *message.Message) []T
}

// New returns a router with no bindings for a type. byName orders destinations as RabbitMQ does.
func New[T any](kind string, byName func(a, b T) int) Router[T] {
	switch kind {
	case ModulusHash:
		return &modulus[T]{byName: byName}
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

// anyArguments is the check of a type that reads none.
type anyArguments struct{}

func (anyArguments) Check(field.Table) error { return nil }
