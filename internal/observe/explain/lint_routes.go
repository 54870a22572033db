package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// deadLetterExchange returns nil if the queue has none, or it does not exist.
func deadLetterExchange(q *engine.Queue) *engine.Exchange {
	if s := q.Config.Get(queue.DeadLetterExchange); s != nil {
		return q.Host().Exchange(s.Text())
	}
	return nil
}

// deadLetterKeys returns keys that the queue's dead letters are sure to have: the one
// that is set, or else those of its bindings that let in one key only.
func deadLetterKeys(q *engine.Queue) (keys []string) {
	if s := q.Config.Get(queue.DeadLetterRoutingKey); s != nil {
		return []string{s.Text()}
	}
	for _, b := range q.Inbound() {
		if kind := b.Source.RoutesAs(); kind == exchange.Direct || kind == exchange.Topic && !strings.ContainsAny(b.Key, "*#") {
			keys = append(keys, b.Key)
		}
	}
	return keys
}

// An outlet says whether anything can leave an exchange for a queue.
type outlet uint8

const (
	someQueue outlet = iota + 1
	noQueue
	unknownOutlet
)

func outletOf(first *engine.Exchange, g gaps) outlet {
	all := downstream(first)
	if slices.ContainsFunc(all, g.diverts) {
		return unknownOutlet
	}
	for _, x := range all {
		if x.Name == "" || slices.ContainsFunc(x.Bindings(), func(b *engine.Binding) bool { return b.ToQueue() != nil }) {
			return someQueue
		}
	}
	return noQueue
}

// lintDeadLetterRoute keeps in outlets what it has found, as many queues share an exchange.
func lintDeadLetterRoute(q *engine.Queue, w *Warnings, outlets map[*engine.Exchange]outlet) {
	x, gaps := deadLetterExchange(q), w.gaps[q.VHost]
	if x == nil {
		if s := q.Config.Get(queue.DeadLetterExchange); s != nil && !gaps.exchange(s.Text()) {
			w.add(CodeMissingDLX, *q.Place, "", fmt.Sprintf("queue %q dead-letters to an exchange that does not exist (%s)", q.Name, s), fixMissingDLX)
		}
		return
	}
	unroutable := func(why string) {
		w.add(CodeUnroutableLetter, *q.Place, "", fmt.Sprintf("queue %q dead-letters to %s, %s", q.Name, exchangeLabel(x.Name), why), fixUnroutableLetter)
	}
	if outlets[x] == 0 {
		outlets[x] = outletOf(x, gaps)
	}
	switch {
	case outlets[x] == noQueue && !x.Bound():
		unroutable("to which nothing is bound")
	case outlets[x] == noQueue:
		unroutable("which leads to no queue")
	case outlets[x] == someQueue:
		for _, key := range deadLetterKeys(q) {
			m := &message.Message{Exchange: x.Name, Key: key}
			if p := x.Probe(m); p.ByKey && !p.Detours && len(p.Queues) == 0 {
				unroutable(fmt.Sprintf("where the key %q reaches no queue%s", key, missNote(p.Miss, m)))
				return
			}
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
func expiresInto(q *engine.Queue) []*engine.Queue {
	x, key := deadLetterExchange(q), q.Config.Get(queue.DeadLetterRoutingKey)
	if x == nil || q.Config.Get(queue.MessageTTL) == nil || key == nil && x.RoutesAs() != exchange.Fanout {
		return nil
	}
	if p := x.Probe(&message.Message{Exchange: x.Name, Key: key.Text()}); p.ByKey && !p.Detours {
		return slices.Clone(p.Queues)
	}
	return nil
}

// lintCycles looks for loops that a message goes round by expiry alone.
func lintCycles(w *Warnings, queues []*engine.Queue) {
	finished := map[*engine.Queue]bool{} // false for those on the path
	var visit func(q *engine.Queue)
	visit = func(q *engine.Queue) {
		targets := expiresInto(q)
		if len(targets) == 0 || w.gaps[q.VHost].queue(q.Name) {
			return
		}
		finished[q] = false
		for _, next := range targets {
			if done, seen := finished[next]; !seen {
				visit(next)
			} else if !done {
				w.add(CodeCycle, *next.Place, "",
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
