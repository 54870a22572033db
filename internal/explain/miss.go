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
	// slip says that it can hardly be meant, as a key with one word more may be.
	slip bool
}

// nearestMiss returns the zero value if no binding came close.
func nearestMiss(miss engine.Miss, m *message.Message) (nearest nearMiss) {
	for _, b := range miss.Bindings() {
		var near nearMiss
		switch kind := miss.Exchange.RoutesAs(); kind {
		case exchange.Headers:
			near = headerMiss(b, m.Properties().Headers)
		case exchange.Direct, exchange.Topic:
			near = keyMiss(b.Key, m.Key, kind == exchange.Topic)
		}
		if near.why != "" && (near.slip || nearest.why == "") {
			nearest = near
			nearest.why = "for " + destination(b) + ", " + near.why
		}
		if nearest.slip {
			break
		}
	}
	return nearest
}

func missNote(ev *engine.Event) string {
	if near := nearestMiss(ev.Detail.Miss, ev.Msg); near.why != "" {
		return " (" + near.why + ")"
	}
	return ""
}

// checkMiss looks only at the first losses, so that a flood of them stays cheap.
func (w *Warnings) checkMiss(ev *engine.Event) {
	const most = 1000
	x := ev.Detail.Miss.Exchange
	if x == nil || w.misses >= most || !w.wants(CodeNearMiss, *ev.Place, x.Name) {
		return
	}
	w.misses++
	if near := nearestMiss(ev.Detail.Miss, ev.Msg); near.slip {
		w.addFor(exchangeObject(x), CodeNearMiss, *ev.Place, x.Name,
			fmt.Sprintf("at %v, message %s with key %q was lost in exchange %q: %s", ev.At, Label(ev.Msg), ev.Msg.Key, x.Name, near.why), near.fix)
	}
}

var (
	dotted  = strings.NewReplacer("_", ".", "-", ".", "/", ".", ":", ".")
	dotless = strings.NewReplacer(".", "")
)

func keyMiss(bound, key string, topic bool) nearMiss {
	matches := func(bound, key string) bool { return bound == key || topic && topicMatches(bound, key) }
	the := fmt.Sprintf("the binding's key %q ", bound)
	switch {
	case !topic && topicMatches(bound, key):
		// The topology has a warning for this one.
		return nearMiss{why: the + "would match on a topic exchange, but this one is direct"}
	case matches(strings.ToLower(bound), strings.ToLower(key)):
		return nearMiss{the + "differs in letter case", "write the key in the same case on both sides", true}
	case matches(strings.TrimSpace(bound), strings.TrimSpace(key)):
		return nearMiss{the + "differs in a space at one end", "remove the space", true}
	case matches(dotted.Replace(bound), dotted.Replace(key)), dotless.Replace(bound) == dotless.Replace(key):
		return nearMiss{the + "differs in its dots", "part the words in the same way on both sides", true}
	case !topic:
	case topicMatches(strings.ReplaceAll(bound, "*", "#"), key):
		return nearMiss{why: the + "needs another number of dots, as * stands for exactly one word and # for any number"}
	case strings.HasSuffix(bound, "*") || strings.HasSuffix(bound, "#"):
		if stem := bound[:len(bound)-1]; stem != "" && !strings.HasSuffix(stem, ".") && strings.HasPrefix(key, stem) {
			return nearMiss{the + "has a dot too few, as a wildcard must be a whole word", "put a dot before the wildcard, and between the key's words", true}
		}
	}
	return nearMiss{}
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
		if this := oneHeaderMiss(name, want, headers); this.slip {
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
		case !strings.EqualFold(sent, name), want != nil && !strings.EqualFold(field.Plain(got), field.Plain(want)):
		case sent != name:
			return nearMiss{fmt.Sprintf("the header is named %q in the message and %q in the binding", sent, name), "write the name in the same case on both sides", true}
		default:
			return nearMiss{fmt.Sprintf("header %q is %s in the message and %s in the binding", name, typedValue(got), typedValue(want)), "give it the same type and case on both sides", true}
		}
	}
	return nearMiss{}
}

func typedValue(v any) string {
	if text, isText := v.(string); isText {
		return fmt.Sprintf("the text %q", text)
	}
	if _, isInt := field.Int(v); isInt {
		return "the number " + field.Plain(v)
	}
	return "the " + field.TypeName(v) + " " + field.Plain(v)
}
