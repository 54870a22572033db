package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
)

// This file has the one rule for an argument that is misspelt or in the wrong table, and the values that a refused one may have.

// A table is the arguments that RabbitMQ reads on one kind of thing.
type table struct {
	kind string
	// home completes "it belongs".
	home  string
	names []string
}

type tables struct{ queue, consumer, exchange, binding, message table }

func tablesOf(types queue.Types) tables {
	var queues, consumers []string
	for _, t := range types {
		queues, consumers = append(queues, argumentsOf(t)...), append(consumers, t.ConsumerArguments...)
	}
	return tables{
		table{"queue", "in the queue's declare, or in a policy if that has a key for it", queues},
		table{"consumer", "on the consumer, among the arguments of basic.consume", consumers},
		table{"exchange", "in the exchange's declare", []string{policy.AlternateExchange, exchange.DelayedType, exchange.HashHeader, exchange.HashProperty}},
		table{"binding", "on a binding from a headers exchange", []string{"x-match"}},
		table{"message", "among the headers of a message", []string{exchange.DelayHeader, "x-stream-filter-value"}},
	}
}

// argumentsOf has those that a type reads, even if a redeclare does not compare them.
func argumentsOf(t *queue.Type) (names []string) {
	for _, key := range t.Arguments {
		names = append(names, "x-"+key)
	}
	if t.Has(queue.ConsumerTimeout) {
		names = append(names, "x-"+queue.ConsumerTimeout)
	}
	if t.Log {
		names = append(names, "x-"+queue.FilterSize)
	}
	return names
}

// An owner is what has been given some arguments.
type owner struct {
	kind, label string
	place       engine.Place
	object      Object
	// usable are the arguments that it reads.
	usable []string
	// labelled says that a name which resembles no argument is worth no word.
	labelled bool
}

func queueOwner(place engine.Place, usable []string) owner {
	return owner{kind: "queue", label: fmt.Sprintf("queue %q", place.Name), place: place, usable: usable}
}

func consumerOwner(q *engine.Queue) owner {
	// Libraries still send the second, which mirrored queues read.
	usable := slices.Concat(q.Type.ConsumerArguments, []string{"x-cancel-on-ha-failover"})
	return owner{kind: "consumer", label: fmt.Sprintf("a consumer of queue %q", q.Name), place: *q.Place, usable: usable}
}

func exchangeOwner(vhost, name, kind string, args field.Table) owner {
	return owner{
		kind: "exchange", label: fmt.Sprintf("exchange %q", name), place: engine.Place{VHost: vhost}, object: Object{Kind: "exchange", Name: name},
		usable: append(exchange.Arguments(kind, args), policy.AlternateExchange),
	}
}

// checkNames warns of the arguments that their owner does not read.
func (w *Warnings) checkNames(o owner, args field.Table, types queue.Types) {
	for _, name := range field.Keys(args) {
		if !slices.Contains(o.usable, name) {
			w.checkName(o, name, types)
		}
	}
}

func (w *Warnings) checkName(o owner, name string, types queue.Types) {
	if !w.isNew(CodeUnknownArgument, o.place, o.label+name) {
		return
	}
	if what, fix := o.diagnose(name, tablesOf(types)); fix != "" {
		w.addFor(o.object, CodeUnknownArgument, o.place, o.label+name, fmt.Sprintf("%s has the argument %q, %s", o.label, name, what), fix)
	}
}

// diagnose returns no fix for a name that may be the application's own.
func (o owner) diagnose(name string, all tables) (what, fix string) {
	tables := []table{all.queue, all.consumer, all.exchange, all.binding, all.message}
	const unknown = "which RabbitMQ does not know and ignores"
	own := tables[slices.IndexFunc(tables, func(t table) bool { return t.kind == o.kind })]
	switch meant := spell.Meant(name, own.names); {
	case meant == "":
	case !slices.Contains(o.usable, meant) || ignoredArguments[meant] != "":
		return unknown, fmt.Sprintf("remove it; it looks like %s, which is of no use on this %s", meant, o.kind)
	case meant == "x-"+queue.DeadLetterRoutingKey:
		return unknown, fmt.Sprintf(`write %q, with an x-dead-letter-exchange ("" leads to the queue of that name); that takes a new queue`, meant)
	default:
		return unknown, fmt.Sprintf("correct it, which takes a new %s; the nearest known one is %q", o.kind, meant)
	}
	prefixed := strings.HasPrefix(name, "x-")
	for _, t := range tables {
		if slices.Contains(t.names, name) {
			return "which does nothing there: it belongs " + t.home, "move it"
		}
	}
	for _, t := range tables {
		if meant := spell.Meant(name, t.names); meant != "" && prefixed {
			return unknown, fmt.Sprintf("it looks like %s, which belongs %s", meant, t.home)
		}
	}
	if !prefixed || o.labelled {
		return "", ""
	}
	return unknown, `remove it; if it is a label of your own, name it without "x-"`
}

// checkRefusal looks for what RabbitMQ's error leaves out: a name that is the real mistake, and the values that are right.
func (w *Warnings) checkRefusal(ev *engine.Event, v *engine.VHost, p *profile.Profile) {
	var o owner
	var args field.Table
	switch refused := ev.Detail.Op.(type) {
	case op.DeclareQueue:
		// Any type's arguments may be meant, as the name of x-queue-type may be the one that is misspelt.
		o, args = queueOwner(engine.Place{VHost: v.Name, Name: refused.Name}, tablesOf(p.Types).queue.names), refused.Args
	case op.DeclareExchange:
		o, args = exchangeOwner(v.Name, refused.Name, refused.Kind, refused.Args), refused.Args
		o.usable = tablesOf(p.Types).exchange.names
	case op.Consume:
		q := v.Queue(refused.Queue)
		if q == nil {
			return
		}
		o, args = consumerOwner(q), refused.Args
		o.usable = append(o.usable, tablesOf(p.Types).consumer.names...)
	default:
		return
	}
	o.labelled = true
	w.checkNames(o, args, p.Types)
	if choices := Choices(ev.Detail.Err, p); choices != "" {
		w.addFor(o.object, CodeValueRefused, o.place, o.label+choices, fmt.Sprintf("%s was refused with %v", o.label, ev.Detail.Err), choices)
	}
}

var wrongValue = regexp.MustCompile(`(?s)invalid arg 'x-([\w-]+)' for .*: (?:invalid_|\{invalid_|"unsupported |\{unacceptable_type)|(?:unknown|invalid) (exchange type) '(.*)'$`)

// Choices says what an argument, or an exchange's type, may be, if the error is for a wrong one. Otherwise it returns "".
func Choices(err error, p *profile.Profile) string {
	parts := wrongValue.FindStringSubmatch(err.Error())
	if parts == nil {
		return ""
	}
	if parts[2] != "" {
		if _, off := exchange.PluginOf(parts[3]); off { // that has a warning of its own
			return ""
		}
		return "the type must be " + oneOf(p.Exchanges) + ", or that of a plugin"
	}
	var types []string
	for _, t := range p.Types {
		types = append(types, t.Name)
	}
	const age = "an age such as 7D, in the unit Y, M, D, h, m or s"
	values := map[string][]string{
		queue.QueueType: types, queue.Overflow: queue.OverflowModes, queue.DeadLetterStrategy: queue.Strategies, queue.QueueMode: queue.QueueModes,
		queue.LeaderLocator: queue.Locators, queue.MaxAge: {age}, queue.SingleActiveConsumer: {"the boolean true", "false"},
		"stream-offset": {"first", "last", "next", "an integer", "an AMQP timestamp", age},
	}[parts[1]]
	if values == nil {
		return ""
	}
	return "x-" + parts[1] + " must be " + oneOf(values)
}

func oneOf(values []string) string {
	last := len(values) - 1
	if last == 0 {
		return values[0]
	}
	return strings.Join(values[:last], ", ") + " or " + values[last]
}
