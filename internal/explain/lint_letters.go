package explain

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// A feed is what is known of the dead letters that reach an exchange.
type feed struct {
	keys map[string]bool
	// open says that they may have other keys too.
	open bool
	// sources are the exchanges that their queues are bound to.
	sources map[*engine.Exchange]bool
}

func (f *feed) add(q *engine.Queue) {
	keys, inbound := deadLetterKeys(q), q.Inbound()
	for _, key := range keys {
		f.keys[key] = true
	}
	if q.Config.Get(queue.DeadLetterRoutingKey) == nil {
		f.keys[q.Name] = true // through the default exchange
		f.open = f.open || len(keys) < len(inbound)
	}
	for _, b := range inbound {
		f.sources[b.Source] = true
	}
}

// lintDeadLetterBindings compares the bindings behind each dead-letter exchange with the keys that it gets.
func lintDeadLetterBindings(w *Warnings, v *engine.VHost, queues []*engine.Queue) {
	feeds := map[*engine.Exchange]*feed{}
	without := map[string][]*engine.Binding{} // by key, those of the queues that have no dead-letter exchange
	for _, q := range queues {
		if x := deadLetterExchange(q); x != nil {
			if feeds[x] == nil {
				feeds[x] = &feed{keys: map[string]bool{}, sources: map[*engine.Exchange]bool{}}
			}
			feeds[x].add(q)
		} else if q.Type.Has(queue.DeadLetterExchange) && q.Config.Get(queue.DeadLetterExchange) == nil {
			for _, b := range q.Inbound() {
				without[b.Key] = append(without[b.Key], b)
			}
		}
	}
	for _, first := range v.Exchanges() {
		f := feeds[first]
		if f == nil {
			continue
		}
		behind := downstream(first)
		for _, x := range behind {
			switch kind := x.RoutesAs(); {
			case kind == exchange.Fanout:
				f.lintFanout(w, x)
			case !f.open && (kind == exchange.Direct || kind == exchange.Topic):
				f.lintUnfed(w, x, behind, without)
			}
		}
	}
}

// downstream returns an exchange, and those that its bindings lead to.
func downstream(first *engine.Exchange) []*engine.Exchange {
	all, seen := []*engine.Exchange{first}, map[*engine.Exchange]bool{first: true}
	for i := 0; i < len(all); i++ {
		for _, b := range all[i].Bindings() {
			if next := b.ToExchange(); next != nil && !seen[next] {
				all, seen[next] = append(all, next), true
			}
		}
	}
	return all
}

// lintFanout needs two destinations that are each bound with a key of their own which dead letters really have.
func (f *feed) lintFanout(w *Warnings, x *engine.Exchange) {
	var first *engine.Binding
	for _, b := range x.Bindings() {
		switch {
		case b.Key == "" || !f.keys[b.Key]:
		case first == nil:
			first = b
		case b.Key != first.Key && b.To != first.To:
			w.addFor(exchangeObject(x), CodeFanoutKeys, engine.Place{VHost: b.Destination().VHost}, x.Name,
				fmt.Sprintf("exchange %q is a fanout, which ignores the keys %q and %q: every dead letter goes to both %s and %s", x.Name, first.Key, b.Key, destination(first), destination(b)),
				"make it a direct exchange")
			return
		}
	}
}

// lintUnfed looks for a binding that waits for the dead letters of a queue which makes none,
// though its neighbours on the same exchange do.
func (f *feed) lintUnfed(w *Warnings, x *engine.Exchange, behind []*engine.Exchange, without map[string][]*engine.Binding) {
	collects := func(b *engine.Binding) bool { return slices.Contains(behind, b.Source) }
	for _, b := range x.Bindings() {
		if f.keys[b.Key] || b.Key == "" || hasWildcard(b.Key) {
			continue
		}
		for _, in := range without[b.Key] {
			q := in.ToQueue()
			if !f.sources[in.Source] || slices.ContainsFunc(q.Inbound(), collects) {
				continue
			}
			w.add(CodeUnfed, *q.Place, "",
				fmt.Sprintf("%s is bound to %q with the key %q, but no queue dead-letters there with that key: queue %q has that key and no dead-letter exchange, so what fails in it is lost",
					destination(b), x.Name, b.Key, q.Name),
				fmt.Sprintf("give %q the dead-letter exchange %q, by a policy if the queue exists", q.Name, behind[0].Name))
			break
		}
	}
}
