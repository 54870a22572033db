package exchange

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// fanout routes to every binding.
type fanout[T any] struct {
	anyBinding
	list[T]
}

// A list holds bindings in no order.
type list[T any] []*Binding[T]

func (l *list[T]) Bind(b *Binding[T]) {
	b.slot = len(*l)
	*l = append(*l, b)
}

func (l *list[T]) Unbind(b *Binding[T]) {
	last := len(*l) - 1
	(*l)[b.slot], (*l)[last].slot = (*l)[last], b.slot
	*l = slices.Delete(*l, last, last+1)
}

func (l list[T]) Route(out []T, _ *message.Message) []T {
	for _, b := range l {
		out = append(out, b.To)
	}
	return out
}
