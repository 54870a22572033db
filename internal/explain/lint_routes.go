package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/route"
)

// deadLetterExchange returns nil if the queue has none, or it does not exist.
func (q *Queue) deadLetterExchange() *Exchange {
	if s := q.Config.Get(queue.DeadLetterExchange); s != nil {
		return q.v.exchanges[s.Text()]
	}
	return nil
}

// deadLetterKeys returns keys that the queue's dead letters are sure to have: the one
// that is set, or else those of its bindings that let in one key only.
func (q *Queue) deadLetterKeys() (keys []string) {
	if s := q.Config.Get(queue.DeadLetterRoutingKey); s != nil {
		return []string{s.Text()}
	}
	for _, b := range q.inbound.list() {
		if kind := b.Source.Kind(); kind == route.Direct || kind == route.Topic && !strings.ContainsAny(b.Key, "*#") {
			keys = append(keys, b.Key)
		}
	}
	return keys
}

// probe returns where a key leads, until the next routing. It is not sure if headers could change that.
func (x *Exchange) probe(key string) (queues []*Queue, sure bool) {
	router := &x.v.e.router
	queues = router.route(x, &message.Message{Exchange: x.Name, Key: key})
	return queues, !router.metHeaders()
}

func (q *Queue) lintDeadLetterRoute(w *warnings) {
	x := q.deadLetterExchange()
	if x == nil {
		if s := q.Config.Get(queue.DeadLetterExchange); s != nil {
			w.add(WarnMissingDLX, *q.Place, "", fmt.Sprintf("queue %q dead-letters to an exchange that does not exist (%s)", q.Name, s), fixMissingDLX)
		}
		return
	}
	unroutable := func(why string) {
		w.add(WarnUnroutableLetter, *q.Place, "", fmt.Sprintf("queue %q dead-letters to %s, %s", q.Name, exchangeLabel(x.Name), why), fixUnroutableLetter)
	}
	if _, hasAlternate := x.Alternate(); x.Name != "" && len(x.bindings) == 0 && !hasAlternate {
		unroutable("to which nothing is bound")
		return
	}
	for _, key := range q.deadLetterKeys() {
		if queues, sure := x.probe(key); sure && len(queues) == 0 {
			unroutable(fmt.Sprintf("where the key %q reaches no queue", key))
			return
		}
	}
}

func exchangeLabel(name string) string {
	if name == "" {
		return "the default exchange"
	}
	return strconv.Quote(name)
}

// expiresInto returns the queues that get all that the queue's TTL removes, whatever its key.
func (q *Queue) expiresInto() []*Queue {
	x, key := q.deadLetterExchange(), q.Config.Get(queue.DeadLetterRoutingKey)
	if x == nil || q.Config.Get(queue.MessageTTL) == nil || key == nil && x.Kind() != route.Fanout {
		return nil
	}
	if queues, sure := x.probe(key.Text()); sure {
		return slices.Clone(queues)
	}
	return nil
}

// lintCycles looks for loops that a message goes round by expiry alone.
func lintCycles(w *warnings, queues []*Queue) {
	finished := map[*Queue]bool{} // false for those on the path
	var visit func(q *Queue)
	visit = func(q *Queue) {
		targets := q.expiresInto()
		if len(targets) == 0 {
			return
		}
		finished[q] = false
		for _, next := range targets {
			if done, seen := finished[next]; !seen {
				visit(next)
			} else if !done {
				w.add(WarnCycle, *next.Place, "",
					fmt.Sprintf("a message that expires in %q and is not consumed on the way comes back to it from %q, and is then dropped", next.Name, q.Name), fixCycle)
			}
		}
		finished[q] = true
	}
	for _, q := range queues {
		if !finished[q] {
			visit(q)
		}
	}
}
