package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// A nearMiss is how a message came close to matching a binding.
type nearMiss struct {
	why, fix string
	// typo says that it can hardly be meant, as a key with one word more may be.
	typo bool
	from *engine.Exchange
}

func typo(why, fix string) nearMiss { return nearMiss{why: why, fix: fix, typo: true} }

// missedBindings returns those that a message failed to match and that still exist, oldest first in each exchange.
// It returns none of a great many, since a trace asks for each of its messages.
func missedBindings(miss engine.Miss) (bindings []*engine.Binding) {
	const most = 500
	for _, x := range miss.Exchanges {
		if len(bindings)+x.BindingCount() <= most {
			bindings = append(bindings, x.Bindings()...)
		}
	}
	return slices.DeleteFunc(bindings, func(b *engine.Binding) bool { return !miss.BindingExisted(b) })
}

// nearestMiss returns the zero value if no binding came close.
func nearestMiss(miss engine.Miss, m *message.Message) (nearest nearMiss) {
	for _, b := range missedBindings(miss) {
		var near nearMiss
		switch kind := b.Source.RoutesAs(); kind {
		case exchange.Headers:
			near = headerMiss(b, m.Properties().Headers)
		case exchange.Direct, exchange.Topic:
			near = keyMiss(b.Key, m.Key, kind == exchange.Topic)
		}
		if near.why != "" && (near.typo || nearest.why == "") {
			nearest = near
			nearest.why, nearest.from = "for "+destination(b)+", "+near.why, b.Source
		}
		if nearest.typo {
			break
		}
	}
	return nearest
}

func missNote(miss engine.Miss, m *message.Message) string {
	if near := nearestMiss(miss, m); near.why != "" {
		return " (" + near.why + ")"
	}
	return ""
}

// diversion tells the nearest miss of a publish that an alternate exchange took.
func diversion(ev *engine.Event) string {
	if ev.Detail != nil {
		if near := nearestMiss(ev.Detail.Miss, ev.Msg); near.why != "" {
			return fmt.Sprintf(", and matched no binding of %q (%s), so it went to an alternate exchange", near.from.Name, near.why)
		}
	}
	return ""
}

// checkMiss looks only at the first misses, so that a flood of them stays cheap.
// Those that an alternate exchange takes are often meant, and must leave room for losses.
func (w *Warnings) checkMiss(ev *engine.Event) {
	most, fate := 1000, "was lost in"
	if !ev.Lost {
		most, fate = 200, "went to the alternate of"
	}
	if w.misses >= most || len(ev.Detail.Miss.Exchanges) == 0 {
		return
	}
	w.misses++
	if near := nearestMiss(ev.Detail.Miss, ev.Msg); near.typo {
		w.addFor(exchangeObject(near.from), CodeNearMiss, *ev.Place, near.from.Name,
			fmt.Sprintf("at %v, message %s with key %q %s exchange %q: %s", ev.At, Label(ev.Msg), ev.Msg.Key, fate, near.from.Name, near.why), near.fix)
	}
}

var (
	dotted  = strings.NewReplacer("_", ".", "-", ".", "/", ".", ":", ".")
	dotless = strings.NewReplacer(".", "")
	globbed = strings.NewReplacer(".", " ", "*", "#")
)

func keyMiss(bound, key string, topic bool) nearMiss {
	matches := func(bound, key string) bool { return bound == key || topic && topicMatches(bound, key) }
	the := fmt.Sprintf("the binding's key %q ", bound)
	switch {
	case !topic && topicMatches(bound, key):
		// The topology has a warning for this one.
		return nearMiss{why: the + "would match on a topic exchange, but this one is direct"}
	case matches(strings.ToLower(bound), strings.ToLower(key)):
		return typo(the+"differs in letter case", "write the key in the same case on both sides")
	case matches(strings.TrimSpace(bound), strings.TrimSpace(key)):
		return typo(the+"differs in a space at one end", "remove the space")
	case matches(dotted.Replace(bound), dotted.Replace(key)), dotless.Replace(bound) == dotless.Replace(key):
		return typo(the+"differs in its dots", "part the words in the same way on both sides")
	case !topic:
	case topicMatches(strings.ReplaceAll(bound, "*", "#"), key):
		return nearMiss{why: the + "needs another number of dots, as * stands for exactly one word and # for any number"}
	case wildcardInWord(bound, "*#") && topicMatches(charactersAsWords(bound), charactersAsWords(key)):
		near := typo(the+"has a dot too few, as a wildcard must be a whole word", "put dots around the wildcard, and between the key's words")
		near.typo = !wildcardInWord(bound, "*") // the topology has a warning for that one
		return near
	case strings.Count(key, ".") < strings.Count(bound, ".") && topicMatches(charactersAsWords(dotless.Replace(bound)), charactersAsWords(dotless.Replace(key))):
		return nearMiss{why: the + "has more words: this key has a dot too few"}
	}
	return nearMiss{}
}

// wildcardInWord reports whether one of those characters is only a part of a word.
func wildcardInWord(key, wildcards string) bool {
	return strings.ContainsAny(key, wildcards) &&
		slices.ContainsFunc(strings.Split(key, "."), func(word string) bool { return len(word) > 1 && strings.ContainsAny(word, wildcards) })
}

// charactersAsWords makes each character a word, so that a wildcard matches as it would in a shell.
func charactersAsWords(key string) string {
	return strings.Join(strings.Split(globbed.Replace(key), ""), ".")
}

// topicMatches is for keys that no exchange has seen.
func topicMatches(pattern, key string) bool {
	if !strings.ContainsAny(pattern, "*#") {
		return pattern == key
	}
	words := strings.Split(key, ".")
	if key == "" {
		words = nil
	}
	taken := make([]bool, len(words)+1) // whether the pattern so far can take that many words
	taken[0] = true
	for part := range strings.SplitSeq(pattern, ".") {
		if part == "#" {
			for i := range words {
				taken[i+1] = taken[i+1] || taken[i]
			}
			continue
		}
		for i, word := range slices.Backward(words) {
			taken[i+1] = taken[i] && (part == "*" || part == word)
		}
		taken[0] = false
	}
	return taken[len(words)]
}

// headerMiss finds a binding that would match but for types and letter case.
func headerMiss(b *engine.Binding, headers field.Table) (near nearMiss) {
	mode, withX := matchMode(b)
	for _, name := range field.Keys(b.Args) {
		want := b.Args[name]
		got, present := headers[name]
		if name == "x-match" || !withX && strings.HasPrefix(name, "x-") || present && (want == nil || field.Equivalent(want, got)) {
			continue
		}
		if this := oneHeaderMiss(name, want, headers); this.typo {
			near = this
		} else if mode == "all" {
			return nearMiss{}
		}
	}
	return near
}

func oneHeaderMiss(name string, want any, headers field.Table) nearMiss {
	for _, sent := range field.Keys(headers) {
		got := headers[sent]
		switch {
		case !strings.EqualFold(sent, name), want != nil && !strings.EqualFold(bare(got), bare(want)):
		case sent != name:
			return typo(fmt.Sprintf("the header is named %q in the message and %q in the binding", sent, name), "write the name in the same case on both sides")
		default:
			return typo(fmt.Sprintf("header %q is %s in the message and %s in the binding", name, typedValue(got), typedValue(want)), "give it the same type and case on both sides")
		}
	}
	return nearMiss{}
}

// bare writes a value without its type, and so 2.0 as 2.
func bare(v any) string { return strings.TrimSuffix(field.Plain(v), ".0") }

func typedValue(v any) string {
	if text, isText := v.(string); isText {
		return fmt.Sprintf("the text %q", text)
	}
	if _, isInt := field.Int(v); isInt {
		return "the number " + field.Plain(v)
	}
	return "the " + field.TypeName(v) + " " + field.Plain(v)
}
