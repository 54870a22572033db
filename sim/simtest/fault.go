package simtest

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
)

// A FaultKind is what a [Fault] does. More may be added.
type FaultKind string

// The kinds of fault.
const (
	// Cut ends the connection without a word.
	Cut FaultKind = "cut"
	// Nack has one queue refuse a publish. Any other that it is routed to keeps its copy, and an
	// unroutable publish is not struck. A publisher without confirms is not told.
	Nack FaultKind = "nack"
	// Restart is [sim.Broker.Restart], after which some dials are refused.
	Restart FaultKind = "restart"
	// Kill is a Restart without a word, after which a classic queue has the messages again that were acknowledged in the last second.
	Kill FaultKind = "kill"
	// Cancel takes a classic queue down for a time, just after a "delivery" or a "basic.consume-ok". Its consumers
	// are cancelled and their acks are lost. Until it is back, a publish to it is nacked and any other use gets a 404.
	Cancel FaultKind = "cancel"
	// CloseChannel has the broker close the point's channel with a 406. The connection stays open.
	CloseChannel FaultKind = "close-channel"
	// Delay holds back what is sent at the point for a time, and all that follows it in that direction.
	// [Explore] lets the broker's heartbeats through. If the kind is named, it also tries it without, as "delay-all".
	Delay FaultKind = "delay"
	// Alarm is [sim.Broker.BlockPublishers] for a time.
	Alarm FaultKind = "alarm"
	// HalfOpen is a cut that the broker does not notice for a time. Until then it
	// keeps the connection's exclusive queues locked, and delivers to its consumers.
	HalfOpen FaultKind = "half-open"
	// Silent loses all that either side of a connection sends from then on, so that only heartbeats reveal it.
	// Outside a bubble, if For is set, or if the URL has turned heartbeats off, the connection is reset after a time.
	Silent FaultKind = "silent"
	// Crash ends an [App] at once: its connections are cut, its dials and effects are refused, and its context ends.
	Crash FaultKind = "crash"
	// Fail has an [App.Effect] return an error: without taking place, or with After once it has.
	Fail FaultKind = "fail"
	// Shutdown ends the context of an [App], and leaves its connections alone, as a deployment does.
	Shutdown FaultKind = "shutdown"
)

// A Fault strikes at one point: something that crosses the wire, or an effect. This loses
// the confirm of the next publish to orders:
//
//	simtest.Fault{Kind: simtest.Cut, At: "confirm", Queue: "orders"}
type Fault struct {
	Kind FaultKind
	// At is the point: "publish", "confirm", "return", "delivery", "ack", "nack", "reject", "commit",
	// "commit-ok", "effect", or any other by its AMQP name, such as "queue.declare-ok". "set-up", "work"
	// and "closing" each stand for all the points of that phase. If it is empty, any that fits the kind will do.
	At string
	// After lets what happens there take place first.
	After bool
	// Nth picks a later point than the next that matches: 2 is the one after it.
	Nth int

	// VHost, Queue, Exchange and Connection, where set, limit the points that match.
	// A publish and its confirm match each queue that the message is routed to. A
	// connection goes by the name that its client or the broker gave it.
	VHost, Queue, Exchange, Connection string
	// App and Effect do the same by the names given to [Broker.Start] and [App.Effect].
	App, Effect string

	// Times is how many matching points a [Nack] or a [Fail] strikes, by default 1, or
	// how many dials are refused after a [Restart] or a [Kill], by default 3.
	Times int
	// For is how long a [Cancel], a [Delay], an [Alarm], a [Silent] or a [HalfOpen] lasts. The default is
	// 35 seconds of a bubble's time, but 10 for a Cancel of [Explore]'s. Outside a bubble it is a real second, and under Explore five.
	For time.Duration
}

func (f Fault) internal() fault.Fault {
	return fault.Fault{
		Kind: fault.Kind(f.Kind), At: f.At, After: f.After, Nth: f.Nth, Times: f.Times, For: f.For,
		VHost: f.VHost, Queue: f.Queue, Exchange: f.Exchange, Connection: f.Connection, App: f.App, Effect: f.Effect,
	}
}

// An Injection is a fault that [Broker.Inject] has armed.
type Injection struct {
	given    fault.Fault
	faults   *fault.Injector
	armed    *fault.Armed
	optional atomic.Bool
}

// Inject arms a fault, which strikes once. On a broker from [Broker.VHost] it is
// limited to that virtual host, unless it names another. A fault that makes no
// sense ends the test, and one that never strikes fails it, unless it is [Injection.Optional].
//
// In a bubble, inject a [Delay] or a [Silent] before the first call of [Broker.URL], so that heartbeats stay on.
func (b *Broker) Inject(f Fault) *Injection {
	b.t.Helper()
	if b.vhost != "/" || b.shared {
		f.VHost = cmp.Or(f.VHost, b.vhost)
	}
	own, faults := f.internal(), b.parts().Faults
	own.Alone = b.shared
	if err := assembly.Check(own, false); err != nil {
		b.t.Fatalf("simtest: %v", err)
		return nil
	}
	i := &Injection{given: own, faults: faults, armed: faults.Arm(b.withHeartbeats(own))}
	b.host.Lock()
	defer b.host.Unlock()
	b.injections = append(b.injections, i)
	return i
}

// withHeartbeats keeps them on for a fault that they can reveal. If it is too late for that, a silence ends in a reset.
func (b *Broker) withHeartbeats(f fault.Fault) fault.Fault {
	own := b.parts().Faults.Own
	b.host.Lock()
	defer b.host.Unlock()
	own.WithHeartbeats = own.WithHeartbeats || f.Stalls() && !b.noHeartbeats
	if f.Kind == fault.Silent && b.bubble != nil && !own.WithHeartbeats && len(b.doors) == 0 {
		f.For = cmp.Or(f.For, fault.SimulatedFor)
	}
	return f
}

// Struck reports whether the fault has struck.
func (i *Injection) Struck() bool { return i.faults.Look(i.armed).Struck != nil }

// Optional lets the test pass if the fault never strikes, as one that is drawn at random may not.
func (i *Injection) Optional() { i.optional.Store(true) }

func (b *Broker) injected() []*Injection {
	b.host.Lock()
	defer b.host.Unlock()
	return b.injections
}

func (b *Broker) checkInjections() {
	b.t.Helper()
	for _, i := range b.injected() {
		switch {
		case i.Struck() || i.optional.Load():
		case b.hasFaults() || b.t.Failed(): // something else may have kept the test from its point
			b.t.Logf("rabbitsim: an injected fault never struck: %v", i.given)
		default:
			b.t.Errorf("rabbitsim: an injected fault never struck, so the test has not shown what it means to: %v.%s", i.given, b.missHint(i.given))
		}
	}
}

func (b *Broker) missHint(f fault.Fault) string {
	var names []string
	for _, q := range b.Queues() {
		names = append(names, q.Name)
	}
	switch {
	case f.Queue != "" && !slices.Contains(names, f.Queue):
		return fmt.Sprintf(" There is no queue %q; the queues are %s.", f.Queue, list(names))
	case f.Kind == fault.Cancel:
		return " Only a classic queue that is not exclusive can be down while its consumers' connections are up."
	case f.Kind == fault.Nack:
		return " Only a publish that reaches a queue can be nacked."
	case f.Kind == fault.Crash || f.Kind == fault.Shutdown || f.Kind == fault.Fail:
		return " It strikes only an app of b.Start, which must connect through app.URL() and app.Dial."
	}
	return " If that is in order, call Optional on what Inject returns."
}
