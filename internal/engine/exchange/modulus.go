package exchange

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// modulus routes to one binding, which a hash of the message's keys picks.
type modulus[T any] struct {
	anyBinding
	byName   func(a, b T) int
	bindings []*Binding[T]
	sorted   bool
}

func (x *modulus[T]) Bind(b *Binding[T]) { x.bindings, x.sorted = append(x.bindings, b), false }

func (x *modulus[T]) Unbind(b *Binding[T]) {
	i := slices.Index(x.bindings, b)
	x.bindings = slices.Delete(x.bindings, i, i+1)
}

func (x *modulus[T]) Route(out []T, m *message.Message) []T {
	if len(x.bindings) == 0 {
		return out
	}
	if !x.sorted {
		slices.SortFunc(x.bindings, func(a, b *Binding[T]) int { return x.byName(a.To, b.To) })
		x.sorted = true
	}
	return append(out, x.bindings[int(hashList(m.Keys))%len(x.bindings)].To)
}
