package model

import (
	"fmt"
	"slices"
	"strings"
)

type exchange struct {
	name, kind string
	alternate  string
}

// Binding leads from an exchange to a queue, or to another exchange.
type Binding struct {
	Source, Destination string
	ToExchange          bool
	Key                 string
	Args                Table
}

// DeclareExchange adds an exchange.
func (b *Broker) DeclareExchange(name, kind string, args Table) {
	alternate, _ := args["alternate-exchange"].(string)
	b.exchanges = append(b.exchanges, exchange{name, kind, alternate})
}

// Bind adds a binding, and returns 404 if its queue is gone.
func (b *Broker) Bind(binding Binding) (code int) {
	if !binding.ToExchange && b.queue(binding.Destination) == nil {
		return 404
	}
	b.bindings = append(b.bindings, binding)
	return 0
}

// route returns the queues that a message reaches, in declaration order.
func (b *Broker) route(m Message) []*queue {
	if m.Exchange == "" {
		return filter(b.queues, func(q *queue) bool { return q.name == m.Key })
	}
	var names []string
	reached := []string{m.Exchange}
	reach := func(name string) {
		if !slices.Contains(reached, name) {
			reached = append(reached, name)
		}
	}
	for i := 0; i < len(reached); i++ {
		at := slices.IndexFunc(b.exchanges, func(x exchange) bool { return x.name == reached[i] })
		if at < 0 {
			continue
		}
		x := b.exchanges[at]
		matched := filter(b.bindings, func(bd Binding) bool { return bd.Source == x.name && bd.matches(x.kind, m) })
		if x.kind == "x-modulus-hash" && len(matched) > 0 {
			b.saw("modulus hash")
			matched = []Binding{pickByHash(matched, m.Key)}
		}
		for _, bd := range matched {
			if bd.ToExchange {
				reach(bd.Destination)
			} else {
				names = append(names, bd.Destination)
			}
		}
		if len(matched) == 0 && x.alternate != "" {
			b.saw("alternate exchange")
			reach(x.alternate)
		}
	}
	return filter(b.queues, func(q *queue) bool { return slices.Contains(names, q.name) })
}

// hashes has erlang:phash2([Key], 2^27), as Erlang gives it, for the keys that a case may send to a hashing exchange.
var hashes = map[string]int{"q": 77310176, "b": 14554590, "z": 67313022, "a": 53691870, "q.b": 133894500}

// pickByHash counts each distinct binding, with those to exchanges first and then by name.
func pickByHash(bindings []Binding, key string) Binding {
	hash, known := hashes[key]
	if !known {
		panic("the model has no hash for the key " + key)
	}
	place := func(bd Binding) string { return fmt.Sprint(!bd.ToExchange, " ", bd.Destination, " ", bd.Key) }
	slices.SortFunc(bindings, func(a, b Binding) int { return strings.Compare(place(a), place(b)) })
	bindings = slices.CompactFunc(bindings, func(a, b Binding) bool { return place(a) == place(b) })
	return bindings[hash%len(bindings)]
}

func (bd Binding) matches(kind string, m Message) bool {
	switch kind {
	case "direct":
		return bd.Key == m.Key
	case "topic":
		return topicMatches(topicWords(bd.Key), topicWords(m.Key))
	case "headers":
		return headersMatch(bd.Args, m.Headers)
	}
	return true
}

// topicWords splits a key. The empty key has no words, not one empty word.
func topicWords(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, ".")
}

func topicMatches(pattern, words []string) bool {
	switch {
	case len(pattern) == 0:
		return len(words) == 0
	case pattern[0] == "#":
		return topicMatches(pattern[1:], words) || len(words) > 0 && topicMatches(pattern, words[1:])
	}
	return len(words) > 0 && (pattern[0] == "*" || pattern[0] == words[0]) && topicMatches(pattern[1:], words[1:])
}

func headersMatch(args, headers Table) bool {
	hits, misses := 0, 0
	for name, want := range args {
		switch {
		case strings.HasPrefix(name, "x-"):
		case headers[name] == want:
			hits++
		default:
			misses++
		}
	}
	if args["x-match"] == "any" {
		return hits > 0
	}
	return misses == 0
}

// deadLetterRoute addresses a message that has died, and returns the queues
// that it reaches without closing a cycle.
func (b *Broker) deadLetterRoute(m Message, to target) (Message, []*queue) {
	m.Exchange = to.exchange
	if to.hasKey {
		m.Key = to.key
	}
	routed := b.route(m)
	open := filter(routed, func(q *queue) bool { return !m.cycles(q.name) })
	switch {
	case len(routed) == 0:
		b.saw("dead letter unroutable")
	case len(open) < len(routed):
		b.saw("dead letter cycle")
	case m.Deaths[0].Count > 1:
		b.saw("repeated death")
	case len(m.Deaths) > 1:
		b.saw("dead letter chain")
	}
	return m, open
}

// bury dead-letters a message at most once, when the current operation is over.
func (q *queue) bury(m Message, reason string) {
	b, to := q.broker, q.deadLetter
	b.saw(q.kind + " " + reason)
	if !to.hasExchange {
		b.saw(q.kind + " discards " + reason)
		return
	}
	b.deadLetters = append(b.deadLetters, func() {
		m, queues := b.deadLetterRoute(m.died(q.name, reason, b.now), to)
		for _, next := range queues {
			if !next.enqueue(m, nil) {
				b.saw("dead letter refused")
			}
		}
	})
}

func (b *Broker) forwardDeadLetters() {
	for len(b.deadLetters) > 0 {
		forward := b.deadLetters[0]
		b.deadLetters = b.deadLetters[1:]
		forward()
	}
}
