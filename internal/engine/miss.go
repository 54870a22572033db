package engine

import (
	"cmp"
	"slices"
)

// A Miss is the exchanges on a message's way in which none of the bindings matched it.
type Miss struct {
	exchanges []*Exchange
	serial    uint64 // the latest at the time
}

// Any reports whether there is such an exchange.
func (m Miss) Any() bool { return len(m.exchanges) > 0 }

// Bindings returns those that the message failed to match and that still exist, oldest first in each exchange.
// It returns none of a great many, since a trace asks for each of its messages.
func (m Miss) Bindings() (bindings []*Binding) {
	const most = 500
	for _, x := range m.exchanges {
		if len(bindings)+len(x.bindings) <= most {
			bindings = append(bindings, x.Bindings()...)
		}
	}
	return slices.DeleteFunc(bindings, func(b *Binding) bool { return b.serial > m.serial })
}

// LastMiss returns that of the routing which has just begun at the exchange.
func (x *Exchange) LastMiss() Miss { return Miss{slices.Clone(x.v.e.router.missed), x.v.e.serial} }

// withMiss adds to the detail of a routing that has just reached no queue.
func (e *Engine) withMiss(d *Detail) *Detail {
	if r := &e.router; len(r.missed) > 0 && !r.exist() {
		d = cmp.Or(d, &Detail{})
		d.Miss = Miss{slices.Clone(r.missed), e.serial}
	}
	return d
}

// diversion is the detail of a publish that an alternate exchange has just saved.
// A run of them shares one, so that they allocate nothing.
func (e *Engine) diversion() *Detail {
	r := &e.router
	if d := r.lastMiss; d == nil || d.Miss.serial != e.serial || !slices.Equal(d.Miss.exchanges, r.missed) {
		r.lastMiss = e.withMiss(nil)
	}
	return r.lastMiss
}
