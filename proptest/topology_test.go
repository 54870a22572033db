package proptest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/proptest/internal/model"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A topology is a few queues, wired to each other through one exchange of each kind.
type topology struct {
	kinds     []string // of the exchanges
	names     []string
	args      map[string]sim.Table
	alternate bool // the direct exchange falls back on the fanout one
	bindings  []model.Binding
	// What headers add to a segment is the simulator's estimate and no rule. So
	// among streams alone messages have none, and where dead letters can reach a
	// stream its sizes are below that of any one message.
	onlyStreams bool
	retries     bool // policies may set delayed retry
}

// Each exchange is named after its kind.
var exchangeKinds = []string{"direct", "fanout", "topic", "headers"}

// The names are out of order, so that ordering by name and by age differ.
var queueNames = []string{"q", "b", "z", "a"}

func oneOf[T any](values ...T) *rapid.Generator[T] { return rapid.SampledFrom(values) }

func rarely(t *rapid.T, label string) bool { return rapid.IntRange(0, 7).Draw(t, label) == 5 }

func drawTopology(t *rapid.T, types ...string) topology {
	top := topology{
		kinds:       exchangeKinds,
		names:       queueNames[:rapid.IntRange(1, len(queueNames)).Draw(t, "queues")],
		args:        map[string]sim.Table{},
		alternate:   sometimes(t, "alternate exchange"),
		onlyStreams: slices.Equal(types, []string{"stream"}),
	}
	for _, name := range top.names {
		top.args[name] = top.drawArgs(t, types)
	}
	top.bindings = rapid.SliceOfN(rapid.Custom(top.drawBinding), 0, 4).Draw(t, "bindings")
	return top
}

func (top topology) drawArgs(t *rapid.T, types []string) sim.Table {
	args := QueueArgs(types...).Draw(t, "arguments")
	if args["x-queue-type"] == "stream" {
		switch {
		case !top.onlyStreams:
			args["x-stream-max-segment-size-bytes"] = int64(1)
			delete(args, "x-max-length-bytes")
		case args["x-stream-max-segment-size-bytes"] == nil:
			args["x-stream-max-segment-size-bytes"] = int64(330)
		}
		return args
	}
	if oneOf(false, true, true).Draw(t, "dead-letters") {
		args["x-dead-letter-exchange"] = top.exchanges().Draw(t, "dead-letter exchange")
		if oneOf(true, true, false).Draw(t, "rekeys") {
			args["x-dead-letter-routing-key"] = top.keys().Draw(t, "dead-letter key")
		}
		if args["x-queue-type"] == "quorum" && sometimes(t, "at least once") {
			args["x-dead-letter-strategy"], args["x-overflow"] = "at-least-once", "reject-publish"
		}
	}
	if rarely(t, "single active consumer") {
		args["x-single-active-consumer"] = true
	}
	if rarely(t, "consumer timeout") {
		args["x-consumer-timeout"] = int64(1000)
	}
	return args
}

// adaptTo43 takes out what RabbitMQ 4.3 refuses, and adds what it brings.
func (top *topology) adaptTo43(t *rapid.T) {
	top.retries, top.kinds = true, append(slices.Clone(exchangeKinds), "x-modulus-hash")
	if rarely(t, "hashes") {
		for _, b := range rapid.SliceOfN(rapid.Custom(top.drawBinding), 1, 7).Draw(t, "hashed bindings") {
			b.Source, b.Key, b.Args = "x-modulus-hash", top.keys().Draw(t, "key"), nil
			top.bindings = append(top.bindings, b)
		}
	}
	for _, name := range top.names {
		args := top.args[name]
		if args["x-queue-type"] != "quorum" {
			delete(args, "x-consumer-timeout")
		} else if rapid.Bool().Draw(t, "retries") {
			maps.Copy(args, DelayedRetryArgs().Draw(t, "retry"))
		}
	}
}

func (top topology) exchanges() *rapid.Generator[string] {
	return oneOf("", "", "fanout", "direct", "", "topic", "missing")
}

func (top topology) keys() *rapid.Generator[string] {
	keys := slices.Clone(top.names)
	slices.Reverse(keys) // so that a chain is likelier than a queue that feeds itself
	return oneOf(append(keys, "q.b")...)
}

func (top topology) drawBinding(t *rapid.T) model.Binding {
	b := model.Binding{Source: oneOf("fanout", "direct", "topic", "fanout", "headers").Draw(t, "source")}
	if b.ToExchange = rarely(t, "to an exchange"); b.ToExchange {
		b.Destination = oneOf(exchangeKinds...).Draw(t, "destination")
	} else {
		b.Destination = oneOf(top.names...).Draw(t, "destination")
	}
	switch b.Source {
	case "direct":
		b.Key = top.keys().Draw(t, "key")
	case "topic":
		b.Key = oneOf("#", "*", "q.*", "q.#", "#.b", "*.*").Draw(t, "pattern")
	case "headers":
		b.Args = choices{"kind": headers["kind"], "size": rapid.Just[any]("large"), "x-match": oneOf[any]("any", "all")}.draw(t, "")
	}
	return b
}

func (top topology) drawPolicy(t *rapid.T) model.Policy {
	p := model.Policy{
		Name:       oneOf("p1", "p2").Draw(t, "name"),
		Pattern:    oneOf(".", "^q$", "[bz]").Draw(t, "pattern"),
		ApplyTo:    oneOf("queues", "all", "queues", "classic_queues", "quorum_queues", "streams").Draw(t, "apply-to"),
		Priority:   rapid.IntRange(0, 1).Draw(t, "priority"),
		Operator:   sometimes(t, "operator"),
		Definition: sim.Table{},
	}
	// Shaping it after one of the queues keeps most policies from being
	// skipped for a key that the queue's type lacks.
	kind := top.args[oneOf(top.names...).Draw(t, "shaped after")]["x-queue-type"].(string)
	keys := maps.Clone(arguments[kind])
	delete(keys, "max-priority")
	if !top.onlyStreams {
		keys["max-length-bytes"] = sizes.AsAny()
		delete(keys, "stream-max-segment-size-bytes")
	}
	switch {
	case p.Operator:
		delete(keys, "max-age")
		delete(keys, "stream-max-segment-size-bytes")
	case kind == "quorum":
		keys["dead-letter-strategy"] = oneOf[any]("at-least-once", "at-most-once")
		keys["overflow"] = arguments["classic"]["overflow"]
		fallthrough
	case kind == "classic":
		keys["dead-letter-exchange"], keys["dead-letter-routing-key"] = top.exchanges().AsAny(), top.keys().AsAny()
	}
	names := rapid.SliceOfN(oneOf(slices.Sorted(maps.Keys(keys))...), 1, 3).Draw(t, "keys")
	for _, key := range names {
		p.Definition[key] = keys[key].Draw(t, fmt.Sprint("value of ", key))
	}
	if top.retries && kind == "quorum" && sometimes(t, "retries") {
		for _, key := range slices.Sorted(maps.Keys(delayedRetry)) {
			p.Definition[key] = delayedRetry[key].Draw(t, key)
		}
	}
	return p
}

func (top topology) exchangeArgs(kind string) sim.Table {
	if kind == "direct" && top.alternate {
		return sim.Table{"alternate-exchange": "fanout"}
	}
	return nil
}

func (top topology) declare(t *rapid.T, b *Broker) {
	for _, kind := range top.kinds {
		require.NoError(t, b.DeclareExchange(kind, kind, top.exchangeArgs(kind)))
	}
	for _, name := range top.names {
		require.NoError(t, b.DeclareQueue(name, top.args[name]))
	}
	for _, binding := range top.bindings {
		bind(t, b, binding)
	}
}

func bind(t *rapid.T, b *Broker, binding model.Binding) {
	connect := b.Bind
	if binding.ToExchange {
		connect = b.BindExchange
	}
	require.NoError(t, connect(binding.Destination, binding.Source, binding.Key, binding.Args))
}

func setPolicy(t *rapid.T, b *Broker, p model.Policy) {
	set := b.SetPolicy
	if p.Operator {
		set = b.SetOperatorPolicy
	}
	require.NoError(t, set(sim.Policy{
		Name: p.Name, Pattern: p.Pattern, ApplyTo: p.ApplyTo, Priority: p.Priority, Definition: p.Definition,
	}))
}
