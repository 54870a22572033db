package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

// describePick says how an exchange on a publish's way chose one destination, if one did.
func describePick(ev *engine.Event) string {
	if ev.Detail == nil || ev.Detail.Via == nil || ev.Detail.Held || ev.Fate != engine.Routed {
		return ""
	}
	x := ev.Detail.Via
	switch x.RoutesAs() {
	case exchange.Random, exchange.LocalRandom:
		return fmt.Sprintf(", and %q picks a binding at random", x.Name)
	case exchange.ConsistentHash:
		if v := exchange.Hashed(x.Args, ev.Msg); v != nil {
			return fmt.Sprintf(", and %q picks a binding by the hash of its %s, %s", x.Name, hashedPart(x), queue.Show(v))
		}
		return fmt.Sprintf(", and %q picks the binding of all messages that have no %s", x.Name, hashedPart(x))
	}
	return ""
}

func hashedPart(x *engine.Exchange) string {
	if name, set := x.Args[exchange.HashHeader].(string); set {
		return fmt.Sprintf("header %q", name)
	}
	if name, set := x.Args[exchange.HashProperty].(string); set {
		return name
	}
	return "key"
}

func release(ev *engine.Event) string {
	if ev.Why == engine.ExchangeGone {
		return fmt.Sprintf("due in exchange %q, which was deleted meanwhile", ev.Detail.Via.Name)
	}
	return fmt.Sprintf("due in exchange %q, and routed with key %q%s", ev.Detail.Via.Name, ev.Msg.Key, routing(ev))
}

// pluginHint names the plugin that a refusal is for the want of.
func pluginHint(err error) string {
	for _, p := range exchange.Plugins {
		if strings.HasSuffix(err.Error(), "unknown exchange type '"+p.Kind+"'") {
			return " (the plugin " + p.Name + " is off)"
		}
	}
	return ""
}

func (w *Warnings) pluginOff(ev *engine.Event) {
	o := ev.Detail.Op.(op.DeclareExchange)
	p, _ := exchange.PluginOf(o.Kind)
	w.add(CodePluginOff, *ev.Place, p.Name,
		fmt.Sprintf("exchange %q was refused with 406, as the type %s needs the plugin %s, which is off", o.Name, o.Kind, p.Name),
		fmt.Sprintf("switch it on with --plugins %s, with sim.WithPlugins, or with a scenario's plugins line; the real broker needs it too", p.Name))
}

// checkExchangeType looks at a publish that has passed an exchange of an unusual type.
func (w *Warnings) checkExchangeType(ev *engine.Event) {
	x, m := ev.Detail.Via, ev.Msg
	raise := func(code, what, fix string) {
		if w.isNew(code, *ev.Place, x.Name) {
			w.add(code, *ev.Place, x.Name, fmt.Sprintf("at %v, in exchange %q, message %s %s", ev.At, x.Name, Label(m), what), fix)
		}
	}
	if x.RoutesAs() == exchange.ConsistentHash && exchange.Hashed(x.Args, m) == nil {
		raise(CodeNothingToHash, "has no "+hashedPart(x)+" to hash, and all such messages go to one queue", "set it on every message, or correct the exchange's argument")
	}
	if x.Kind != exchange.Delayed || m.Rest == nil {
		return
	}
	_, hasAlternate := x.Alternate()
	header, asks := m.Rest.Headers[exchange.DelayHeader]
	switch millis, readable := exchange.AskedDelay(m); {
	case asks && (!readable || millis > exchange.MaxDelay):
		raise(CodeDelayIgnored, fmt.Sprintf("is not delayed, as its x-delay is %s of type %s", queue.Show(header), field.TypeName(header)),
			fmt.Sprintf("give it in milliseconds, from 1 to %d, as an integer of 16 bits or more", exchange.MaxDelay))
	case ev.Detail.Held && ev.Fate == engine.Returned:
		raise(CodeDelayUnrouted, "is returned as unroutable, and will still be routed when it is due", "do not publish delayed messages as mandatory")
	case ev.Detail.Held && hasAlternate:
		raise(CodeDelayUnrouted, "goes to the alternate exchange at once, and will be routed again when it is due",
			"give the alternate exchange to an ordinary exchange that is bound behind this one")
	}
}

// wasDelayed reports whether a delayed-message exchange has routed the message, and nothing has since.
func wasDelayed(m *message.Message) bool {
	return m.Path != nil && m.Path.Released && !m.Dead()
}

func (w *Warnings) delayedLost(ev *engine.Event) {
	if w.isNew(CodeDelayedLost, *ev.Place, ev.Msg.Exchange) {
		w.add(CodeDelayedLost, *ev.Place, ev.Msg.Exchange,
			fmt.Sprintf("at %v, delayed message %s was lost, though any confirm came at its publish: %s", ev.At, Label(ev.Msg), explain(ev)),
			"keep a queue bound, with room in it, until the last delay is over")
	}
}

// lintExchanges adds the warnings that exchanges and their bindings call for.
func lintExchanges(w *Warnings, v *engine.VHost, p *profile.Profile) {
	place := engine.Place{VHost: v.Name}
	for _, x := range v.Exchanges() {
		if name, set := x.Alternate(); set && name == "" {
			w.addFor(exchangeObject(x), CodeNoEffect, place, policy.AlternateExchange,
				fmt.Sprintf(`exchange %q has the alternate exchange "", to no effect: as an alternate, the default exchange routes nothing`, x.Name), "name another exchange")
		} else if set && v.Exchange(name) == nil && !w.gaps[v.Name].diverts(x) {
			w.addFor(exchangeObject(x), CodeNoEffect, place, policy.AlternateExchange+name,
				fmt.Sprintf("exchange %q has the alternate exchange %q, to no effect: it does not exist", x.Name, name), "declare it, or correct the name")
		}
		if len(x.Args) > 0 {
			w.checkNames(exchangeOwner(v.Name, x.Name, x.Kind, x.Args), x.Args, p.Types)
		}
		switch kind := x.RoutesAs(); {
		case kind == exchange.ConsistentHash:
			lintRing(w, place, x)
		case kind == exchange.Random:
			lintRandomKeys(w, place, x)
		case kind == exchange.Topic && x.Kind == exchange.Delayed && !p.RoutesDelayedTopics:
			w.addFor(exchangeObject(x), CodeDelayedTopic, place, x.Name,
				fmt.Sprintf("exchange %q has x-delayed-type=topic, through which RabbitMQ %s routes nothing; the simulator routes it", x.Name, p.Version),
				"use x-delayed-type=fanout, and bind an ordinary topic exchange behind it")
		}
	}
}

func lintRing(w *Warnings, place engine.Place, x *engine.Exchange) {
	for _, b := range x.Bindings() {
		if part, _ := b.Share(); part == 0 {
			to := b.Destination()
			w.addFor(exchangeObject(x), CodeNoEffect, place, x.Name+" "+to.String(),
				fmt.Sprintf("%s %q is bound to %q with the weight %s, to no effect: only its first binding gives buckets, and any unbind takes them all", to.Kind, to.Name, x.Name, b.Key),
				"remove all its bindings, and bind it once")
		}
	}
}

// lintRandomKeys takes different keys for a sign that someone expects them to matter.
func lintRandomKeys(w *Warnings, place engine.Place, x *engine.Exchange) {
	bindings := x.Bindings()
	if slices.ContainsFunc(bindings, func(b *engine.Binding) bool { return b.Key != bindings[0].Key }) {
		w.addFor(exchangeObject(x), CodeNoEffect, place, x.Name+" keys",
			fmt.Sprintf("exchange %q has bindings with different keys, to no effect: it picks one at random, whatever the key", x.Name),
			"bind with an empty key, or use a direct exchange")
	}
}

func exchangeObject(x *engine.Exchange) Object { return Object{Kind: "exchange", Name: x.Name} }
