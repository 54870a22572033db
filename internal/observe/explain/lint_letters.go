package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// lintFanout needs two destinations that are each bound with a key which the other lacks, and
// a sign that the keys are meant to sort messages: a wildcard, or dead letters that have them.
func lintFanout(w *Warnings, x *engine.Exchange, f *feed) {
	type end struct {
		to  queue.Resource
		key string
	}
	bindings, bound := x.Bindings(), map[end]bool{}
	for _, b := range bindings {
		bound[end{b.Destination(), b.Key}] = true
	}
	var first *engine.Binding
	for _, b := range bindings {
		switch {
		case b.Key == "" || b.Key == "#" || !hasWildcard(b.Key) && (f == nil || !f.keys[b.Key]):
		case first == nil:
			first = b
		case !bound[end{b.Destination(), first.Key}] || !bound[end{first.Destination(), b.Key}]:
			what, kind := "dead letter", exchange.Direct
			if f == nil {
				what = "message"
			}
			if slices.ContainsFunc(bindings, func(b *engine.Binding) bool { return hasWildcard(b.Key) }) {
				kind = exchange.Topic
			}
			if b.To != first.To {
				w.addFor(exchangeObject(x), CodeFanoutKeys, engine.Place{VHost: b.Destination().VHost}, x.Name,
					fmt.Sprintf("exchange %q is a fanout, which ignores the keys %q and %q: every %s goes to both %s and %s", x.Name, first.Key, b.Key, what, destination(first), destination(b)),
					"make it a "+kind+" exchange, and bind each destination with every key that it is to get")
				return
			}
		}
	}
}

// lintUnfed looks for a dead-letter queue that waits for a queue which has no dead-letter exchange.
// An application may fill such a queue itself, so the sign is that its neighbours are fed by the broker.
func lintUnfed(w *Warnings, v *engine.VHost, queues []*engine.Queue, feeds feeds) {
	if len(feeds) > 0 {
		lintUnfedByKey(w, v, queues, feeds)
		lintUnfedByName(w, v, queues, feeds)
	}
}

func lacksDeadLetters(q *engine.Queue) bool {
	return q.Type.Has(queue.DeadLetterExchange) && q.Config.Get(queue.DeadLetterExchange) == nil
}

// lintUnfedByKey takes for neighbours the queues that one exchange fills.
func lintUnfedByKey(w *Warnings, v *engine.VHost, queues []*engine.Queue, feeds feeds) {
	type inlet struct {
		q *engine.Queue
		x *engine.Exchange
	}
	without := map[string][]inlet{} // by key
	for _, q := range queues {
		if !lacksDeadLetters(q) {
			continue
		}
		inbound := q.Inbound()
		if len(inbound) == 0 {
			without[q.Name] = append(without[q.Name], inlet{q, v.Exchange("")})
		}
		for _, b := range inbound {
			without[b.Key] = append(without[b.Key], inlet{q, b.Source})
		}
	}
	collects := func(b *engine.Binding) bool { return feeds[b.Source] != nil }
	for _, x := range v.Exchanges() {
		f := feeds[x]
		if f == nil {
			continue
		}
		for _, b := range x.Bindings() {
			i := slices.IndexFunc(without[b.Key], func(in inlet) bool { return f.sources[in.x] && !slices.ContainsFunc(in.q.Inbound(), collects) })
			if i >= 0 && b.Key != "" && !f.matches(b) && (b.ToQueue() == nil || !feeds.reach(b.ToQueue())) {
				q := without[b.Key][i].q
				w.unfed(q, b, fmt.Sprintf("%s is bound to %q with the key %q, but no queue dead-letters there with that key: queue %q has that key and", destination(b), x.Name, b.Key, q.Name))
			}
		}
	}
}

// An affix is what a dead-letter queue's name adds to that of its queue, such as ".dlq".
type affix struct{ before, after string }

// lintUnfedByName takes for neighbours the dead-letter queues that are named alike.
func lintUnfedByName(w *Warnings, v *engine.VHost, queues []*engine.Queue, feeds feeds) {
	type pair struct {
		affix
		q, dead *engine.Queue
	}
	var suspects []pair
	examples := map[affix]*engine.Queue{}
	try := func(a affix, stem string, dead *engine.Queue) {
		switch q := v.Queue(stem); {
		case q == nil:
		case lacksDeadLetters(q):
			suspects = append(suspects, pair{a, q, dead})
		case examples[a] == nil && feeds.deadLettersReach(q, dead):
			examples[a] = dead
		}
	}
	for _, dead := range queues {
		for i, c := range dead.Name {
			if strings.ContainsRune(".-_:/", c) {
				try(affix{after: dead.Name[i:]}, dead.Name[:i], dead)
				try(affix{before: dead.Name[:i+1]}, dead.Name[i+1:], dead)
			}
		}
	}
	for _, p := range suspects {
		if example := examples[p.affix]; example != nil && !feeds.reach(p.dead) {
			why := fmt.Sprintf("no queue dead-letters to %q, as one does to %q: queue %q has", p.dead.Name, example.Name, p.q.Name)
			if inbound := p.dead.Inbound(); len(inbound) > 0 {
				w.unfed(p.q, inbound[0], why)
			} else {
				w.addUnfed(p.q, why, fmt.Sprintf(`"" and the dead-letter routing key %q`, p.dead.Name))
			}
		}
	}
}

// unfed advises the address that leads through a binding.
func (w *Warnings) unfed(q *engine.Queue, b *engine.Binding, why string) {
	address := fmt.Sprintf("%q", b.Source.Name)
	if kind := b.Source.RoutesAs(); kind == exchange.Direct || kind == exchange.Topic {
		key := b.Key
		if kind == exchange.Topic {
			key = strings.NewReplacer("*", "dead", "#", "dead").Replace(key)
		}
		address += fmt.Sprintf(" and the dead-letter routing key %q", key)
	}
	w.addUnfed(q, why, address)
}

func (w *Warnings) addUnfed(q *engine.Queue, why, address string) {
	w.add(CodeUnfed, *q.Place, "", why+" no dead-letter exchange, so what fails in it is lost",
		fmt.Sprintf("give %q the dead-letter exchange %s, by a policy if the queue exists", q.Name, address))
}
