package exchange

import "github.com/rabbitsim/rabbitsim/internal/core/message"

// direct routes to the bindings that have one of the message's keys.
type direct[T any] struct {
	anyBinding
	byKey map[string]list[T]
}

func (d *direct[T]) Bind(b *Binding[T]) {
	if d.byKey == nil {
		d.byKey = map[string]list[T]{}
	}
	l := d.byKey[b.Key]
	l.Bind(b)
	d.byKey[b.Key] = l
}

func (d *direct[T]) Unbind(b *Binding[T]) {
	l := d.byKey[b.Key]
	l.Unbind(b)
	d.byKey[b.Key] = l
	if len(l) == 0 {
		delete(d.byKey, b.Key)
	}
}

func (d *direct[T]) Route(out []T, m *message.Message) []T {
	for key := range m.Keys {
		out = d.byKey[key].Route(out, m)
	}
	return out
}
