package proptest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// An Operation is one drawn thing that a client, the clock or a fault does to a
// broker. [Broker.Do] carries it out. The zero Operation does nothing.
type Operation struct {
	verb   verb
	client int
	// name is a queue, or the exchange of a publish.
	name, key string
	message   sim.Message
	args      sim.Table
	// n is a prefetch or a count, or picks one of the client's deliveries or
	// consumers. Picking late keeps a sequence valid while it shrinks.
	n                 int
	autoAck, multiple bool
	duration          time.Duration
	fault             *simtest.Fault
}

type verb string

const (
	publish         verb = "publish"
	get             verb = "get"
	consume         verb = "consume"
	cancel          verb = "cancel"
	ack             verb = "ack"
	requeue         verb = "requeue"
	reject          verb = "reject"
	recoverAll      verb = "recover"
	closeChannel    verb = "close-channel"
	purge           verb = "purge"
	advance         verb = "advance"
	nackNext        verb = "nack-next"
	dropConnections verb = "drop-connections"
	restart         verb = "restart"
	inject          verb = "inject"
)

// GoString names the operation in rapid's log of draws. The scenario has the details.
func (op Operation) GoString() string {
	if f := op.fault; f != nil {
		return fmt.Sprintf("%s at %s %d (after: %t)", f.Kind, f.At, f.Nth, f.After)
	}
	return string(op.verb)
}

func (op Operation) flags() (flags []sim.Flag) {
	if op.autoAck {
		flags = append(flags, sim.AutoAck)
	}
	if op.multiple {
		flags = append(flags, sim.Multiple)
	}
	if op.verb == requeue {
		flags = append(flags, sim.Requeue)
	}
	return flags
}

// Faults draws none, one or two faults: the broker nacks the next few
// publishes, drops every connection, or restarts. The last two close every
// channel, so the code under test has to open a new one.
//
// [Broker.Do] brings them about at once, between two steps of the property. For
// faults in the middle of an AMQP client's work, see [FaultsInFlight].
func Faults() *rapid.Generator[[]Operation] {
	fault := rapid.SampledFrom([]Operation{
		{verb: nackNext, n: 1}, {verb: dropConnections}, {verb: restart}, {verb: nackNext, n: 3},
	})
	return rapid.SliceOfN(fault, 0, 2)
}

// Operations draws a sequence of what three clients might do with the queues and
// bindings that exist now: publish, get, consume, cancel, ack, requeue, reject,
// recover, close their channel, purge, and wait. Waits are drawn on both sides of
// the queues' own TTLs. Faults are drawn apart, by [Faults].
func (b *Broker) Operations() *rapid.Generator[[]Operation] {
	// rapid keeps a slice to about five elements. Nesting gives sequences long
	// enough to fill queues that can still shrink to nothing.
	runs := rapid.SliceOf(rapid.SliceOfN(rapid.SliceOfN(b.traffic().operation(), 1, 3), 1, 8))
	return rapid.Map(runs, func(runs [][][]Operation) []Operation { return slices.Concat(slices.Concat(runs...)...) })
}

// traffic is what a topology gives clients to do.
type traffic struct {
	queues, streams []string
	addresses       []Operation // publishes that lack only a message
	waits           []time.Duration
}

func (b *Broker) traffic() (tr traffic) {
	for _, ms := range []time.Duration{50, 1, 49, 100, 1000} {
		tr.waits = append(tr.waits, ms*time.Millisecond)
	}
	for _, q := range b.Queues() {
		if isStream(q) {
			tr.streams = append(tr.streams, q.Name)
		} else {
			tr.queues = append(tr.queues, q.Name)
		}
		tr.addresses = append(tr.addresses, Operation{key: q.Name})
		for _, key := range []string{"message-ttl", "expires", "delayed-retry-min", "consumer-timeout"} {
			if ms, ok := number(q, key); ok && ms > 1 && q.Settings[key].Source != sim.FromDefault {
				d := time.Duration(ms) * time.Millisecond
				tr.waits = append(tr.waits, d, d-time.Millisecond)
			}
		}
	}
	exchanges := map[string]sim.ExchangeInfo{}
	for _, x := range b.Exchanges() {
		exchanges[x.Name] = x
	}
	for _, binding := range b.Bindings() {
		if x := exchanges[binding.Source]; !x.Internal {
			tr.addresses = append(tr.addresses, address(x, binding))
		}
	}
	return tr
}

// address returns a publish that matches a binding.
func address(x sim.ExchangeInfo, binding sim.BindingInfo) Operation {
	op := Operation{name: x.Name, key: binding.Key}
	switch x.Kind {
	case "topic":
		op.key = strings.NewReplacer("*", "word", "#", "some.words").Replace(op.key)
	case "headers":
		op.message.Headers = binding.Arguments
		delete(op.message.Headers, "x-match")
	}
	return op
}

var (
	clients = rapid.IntRange(0, clientCount-1)
	picks   = rapid.IntRange(0, 7)
	offsets = rapid.SampledFrom([]any{"first", "next", "last", int64(2), "1s", int64(5)})
)

func (tr traffic) operation() *rapid.Generator[Operation] {
	if len(tr.addresses) == 0 {
		return rapid.Map(rapid.SampledFrom(tr.waits), func(d time.Duration) Operation {
			return Operation{verb: advance, duration: d}
		})
	}
	// A verb's share of this list is its share of the operations.
	mix := []verb{
		publish, get, publish, advance, reject, requeue, publish, consume, ack, publish, get,
		requeue, publish, advance, publish, reject, cancel, closeChannel, recoverAll, publish, purge,
	}
	if len(tr.queues) == 0 {
		mix = slices.DeleteFunc(mix, func(v verb) bool { return v == get || v == purge })
	}
	verbs, addresses, messages := rapid.SampledFrom(mix), rapid.SampledFrom(tr.addresses), Message()
	return rapid.Custom(func(t *rapid.T) Operation {
		op := Operation{verb: verbs.Draw(t, "verb"), client: clients.Draw(t, "client")}
		switch op.verb {
		case publish:
			to := addresses.Draw(t, "address")
			op.name, op.key, op.message = to.name, to.key, messages.Draw(t, "message")
			if len(to.message.Headers) > 0 {
				op.message.Headers = to.message.Headers
			}
		case get, purge:
			op.name, op.autoAck = rapid.SampledFrom(tr.queues).Draw(t, "queue"), sometimes(t, "auto-ack")
		case consume:
			tr.drawConsumer(t, &op)
		case ack, requeue, reject, cancel:
			op.n, op.multiple = picks.Draw(t, "which"), sometimes(t, "multiple")
		case advance:
			op.duration = rapid.SampledFrom(tr.waits).Draw(t, "wait")
		}
		return op
	})
}

func (tr traffic) drawConsumer(t *rapid.T, op *Operation) {
	op.name = rapid.SampledFrom(slices.Concat(tr.queues, tr.streams)).Draw(t, "queue")
	op.n = rapid.SampledFrom([]int{1, 2, 3, 0}).Draw(t, "prefetch")
	if slices.Contains(tr.streams, op.name) {
		op.n, op.args = max(op.n, 1), sim.Table{"x-stream-offset": offsets.Draw(t, "offset")}
		return
	}
	op.autoAck = op.n == 0 && rapid.Bool().Draw(t, "auto-ack")
	if sometimes(t, "prioritised") {
		op.args = sim.Table{"x-priority": rapid.Int64Range(1, 2).Draw(t, "priority")}
	}
}

// numbered gives a drawn body a label that no other has, and keeps its size if it can.
func numbered(body []byte, n int) []byte {
	label := fmt.Appendf(nil, "m%d", n)
	for len(label) < len(body) {
		label = append(label, '~')
	}
	return label
}
