package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
)

func (w *Warnings) addForBinding(code string, b *engine.Binding, cause, fix string) {
	to := b.Destination()
	w.addFor(BindingObject(b.Source.Name, to.Name, b.Key), code, engine.Place{VHost: to.VHost}, cause, cause, fix)
}

func destination(b *engine.Binding) string {
	to := b.Destination()
	return fmt.Sprintf("%s %q", to.Kind, to.Name)
}

func hasWildcard(key string) bool {
	return strings.ContainsAny(key, "*#") && slices.ContainsFunc(strings.Split(key, "."), func(word string) bool { return word == "*" || word == "#" })
}

// lintBindings looks for bindings that their exchange's type reads otherwise than they are written.
func lintBindings(w *Warnings, v *engine.VHost, feeds feeds, types queue.Types) {
	for _, x := range v.Exchanges() {
		kind, f := x.RoutesAs(), feeds[x]
		if kind == exchange.Fanout {
			lintFanout(w, x, f)
		}
		for _, b := range x.Bindings() {
			if kind != exchange.Headers { // there any name is that of a header
				lintBindingArguments(w, b, types)
			}
			switch {
			case kind == exchange.Headers:
				lintHeaders(w, b)
			case f != nil && f.keys[b.Key]: // dead letters are given that key to the letter
			case kind == exchange.Direct && hasWildcard(b.Key):
				w.addForBinding(CodeWildcardOnDirect, b,
					fmt.Sprintf("%s is bound to %q with the key %q, but that exchange is direct, so only that very key matches", destination(b), x.Name, b.Key),
					"use a topic exchange, or bind each key by itself")
			case kind == exchange.Topic && wildcardInWord(b.Key, "*"):
				w.addForBinding(CodeNoEffect, b,
					fmt.Sprintf("%s is bound to %q with the key %q, whose * has no effect: a wildcard must be a whole word, between dots", destination(b), x.Name, b.Key),
					"put dots around the wildcard, and between the words of the messages' keys")
			case b.Args["x-match"] != nil && len(b.Args) > 1:
				w.addForBinding(CodeNoEffect, b,
					fmt.Sprintf("the binding of %s to %q names headers, to no effect: that is a %s exchange", destination(b), x.Name, kind), "use a headers exchange")
			}
		}
	}
}

// lintBindingArguments passes over those that one of its ends has too, as some libraries send one table for both.
func lintBindingArguments(w *Warnings, b *engine.Binding, types queue.Types) {
	for _, name := range field.Keys(b.Args) {
		if q := b.ToQueue(); name != "x-match" && b.Source.Args[name] == nil && (q == nil || q.Args[name] == nil) {
			w.checkName(owner{
				kind: "binding", label: fmt.Sprintf("the binding of %s to %q", destination(b), b.Source.Name), labelled: true,
				place: engine.Place{VHost: b.Destination().VHost}, object: BindingObject(b.Source.Name, b.Destination().Name, b.Key),
			}, name, types)
		}
	}
}

// matchMode reads a headers binding's x-match.
func matchMode(b *engine.Binding) (mode string, withX bool) {
	mode, _ = b.Args["x-match"].(string)
	if mode == "" {
		mode = "all"
	}
	return strings.CutSuffix(mode, "-with-x")
}

func isMatchMisspelt(name string) bool {
	_, edits := spell.Nearest(name, []string{"x-match"})
	return edits <= 1
}

func lintHeaders(w *Warnings, b *engine.Binding) {
	mode, withX := matchMode(b)
	var ignored []string
	compared := 0
	for _, name := range field.Keys(b.Args) {
		if value, _ := b.Args[name].(string); (value == "all" || value == "any") && b.Args["x-match"] == nil && isMatchMisspelt(name) {
			w.addForBinding(CodeUnknownArgument, b,
				fmt.Sprintf("the binding of %s to %q has %s=%s, which RabbitMQ takes for a header's name and value", destination(b), b.Source.Name, name, value), `write "x-match"`)
			return
		}
		if !strings.HasPrefix(name, "x-") {
			compared++
		} else if name != "x-match" && name != "x-bound-from" { // federation adds that one
			ignored = append(ignored, name)
		}
	}
	if withX || ignored == nil {
		return
	}
	outcome := "only its other headers count"
	if compared == 0 {
		outcome = map[string]string{"all": "it matches every message", "any": "it matches no message"}[mode]
	}
	w.addForBinding(CodeHeaderIgnored, b,
		fmt.Sprintf("the binding of %s to %q ignores %s, as x-match=%s passes over names that start with x-, so %s", destination(b), b.Source.Name, strings.Join(ignored, ", "), mode, outcome),
		fmt.Sprintf("bind with x-match=%s-with-x instead, or name the header without x-", mode))
}
