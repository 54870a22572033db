package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// A feed is what the topology shows of the dead letters that may reach an exchange.
type feed struct {
	// keys are those that they have, and patterns the wildcard keys that their queues are bound with.
	keys, patterns map[string]bool
	// open says that they may have any key.
	open bool
	// sources are the exchanges that fill their queues, and entries those that the queues dead-letter to.
	sources, entries map[*engine.Exchange]bool
}

// feeds has no entry for an exchange that no dead letter reaches.
type feeds map[*engine.Exchange]*feed

func (all feeds) of(x *engine.Exchange) *feed {
	if all[x] == nil {
		all[x] = &feed{keys: map[string]bool{}, patterns: map[string]bool{}, sources: map[*engine.Exchange]bool{}, entries: map[*engine.Exchange]bool{}}
	}
	return all[x]
}

// feedsOf lets every dead letter pass every binding between exchanges, and so errs towards what is fed.
func feedsOf(queues []*engine.Queue) feeds {
	direct, all := feeds{}, feeds{}
	for _, q := range queues {
		if x := deadLetterExchange(q); x != nil {
			direct.of(x).add(q)
		}
	}
	for entry, from := range direct {
		for _, x := range downstream(entry) {
			f := all.of(x)
			f.entries[entry], f.open = true, f.open || from.open
			maps.Copy(f.keys, from.keys)
			maps.Copy(f.patterns, from.patterns)
			maps.Copy(f.sources, from.sources)
		}
	}
	return all
}

func (f *feed) add(q *engine.Queue) {
	inbound, key := q.Inbound(), q.Config.Get(queue.DeadLetterRoutingKey)
	if len(inbound) == 0 {
		f.sources[q.Host().Exchange("")] = true
	}
	if key != nil {
		f.keys[key.Text()] = true
	} else {
		f.keys[q.Name] = true // through the default exchange
	}
	for _, b := range inbound {
		f.sources[b.Source] = true
		switch {
		case key != nil:
		case !byKey(b.Source):
			f.open = true
		case hasWildcard(b.Key):
			f.patterns[b.Key] = true
		default:
			f.keys[b.Key] = true
		}
	}
}

func byKey(x *engine.Exchange) bool {
	return x.RoutesAs() == exchange.Direct || x.RoutesAs() == exchange.Topic
}

// downstream returns an exchange, and those that its bindings and alternates lead to.
func downstream(first *engine.Exchange) []*engine.Exchange {
	all, seen := []*engine.Exchange{first}, map[*engine.Exchange]bool{first: true}
	for i := 0; i < len(all); i++ {
		for _, next := range all[i].NextExchanges() {
			if !seen[next] {
				all, seen[next] = append(all, next), true
			}
		}
	}
	return all
}

// matches reports whether a dead letter may pass a binding of the feed's exchange.
func (f *feed) matches(b *engine.Binding) bool {
	if f.open || f.keys[b.Key] || !byKey(b.Source) {
		return true
	}
	for pattern := range f.patterns {
		if mayOverlap(pattern, b.Key) {
			return true
		}
	}
	if hasWildcard(b.Key) {
		for key := range f.keys {
			if topicMatches(b.Key, key) {
				return true
			}
		}
	}
	return false
}

// mayOverlap is false if two topic keys have different words in the same place, counted from either end.
func mayOverlap(a, b string) bool {
	x, y := strings.Split(a, "."), strings.Split(b, ".")
	for range 2 {
		for i := 0; i < min(len(x), len(y)) && x[i] != "#" && y[i] != "#"; i++ {
			if x[i] != y[i] && x[i] != "*" && y[i] != "*" {
				return false
			}
		}
		slices.Reverse(x)
		slices.Reverse(y)
	}
	return true
}

// reach reports whether any dead letter may reach the queue.
func (all feeds) reach(q *engine.Queue) bool {
	if f := all[q.Host().Exchange("")]; f != nil && f.keys[q.Name] {
		return true
	}
	return slices.ContainsFunc(q.Inbound(), func(b *engine.Binding) bool { return all[b.Source] != nil && all[b.Source].matches(b) })
}

// deadLettersReach reports whether the dead letters of one queue may reach another.
func (all feeds) deadLettersReach(from, to *engine.Queue) bool {
	x := deadLetterExchange(from)
	if x != nil && x.Name == "" {
		return from.Config.Get(queue.DeadLetterRoutingKey).Text() == to.Name
	}
	own := feeds{}.of(x)
	own.add(from)
	return slices.ContainsFunc(to.Inbound(), func(b *engine.Binding) bool {
		return all[b.Source] != nil && all[b.Source].entries[x] && own.matches(b)
	})
}
