package explain

import "github.com/rabbitsim/rabbitsim/internal/engine"

// gaps are the queues and exchanges of one vhost that a definitions file gave otherwise than the broker has them.
type gaps map[Object]bool

// LeftOut notes that a queue or an exchange lacks a setting or a binding that its file gave it, or
// is missing altogether. No warning about the topology then rests on that object.
func (w *Warnings) LeftOut(vhost string, o Object) {
	if w.gaps == nil {
		w.gaps = map[string]gaps{}
	}
	if w.gaps[vhost] == nil {
		w.gaps[vhost] = gaps{}
	}
	w.gaps[vhost][o] = true
}

func (g gaps) queue(name string) bool { return g[Object{Kind: "queue", Name: name}] }

func (g gaps) exchange(name string) bool { return g[Object{Kind: "exchange", Name: name}] }

// diverts reports whether the exchange may have a way out that the broker lacks.
func (g gaps) diverts(x *engine.Exchange) bool {
	alternate, _ := x.Alternate()
	return g.exchange(x.Name) || alternate != "" && g.exchange(alternate)
}
