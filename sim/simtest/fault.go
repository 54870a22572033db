package simtest

import (
	"cmp"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/serve"
	"github.com/rabbitsim/rabbitsim/internal/serve/fault"
)

// A FaultKind is what a [Fault] does. More may be added.
type FaultKind string

// The kinds of fault.
const (
	// Cut ends the connection without a word.
	Cut FaultKind = "cut"
	// Nack refuses a publish, which no queue then has. A publisher without confirms is not told.
	Nack FaultKind = "nack"
	// Restart is [sim.Broker.Restart], after which some dials are refused.
	Restart FaultKind = "restart"
	// Cancel has the broker cancel a consumer, just after a "delivery" to it or its
	// "basic.consume-ok". The channel stays open.
	Cancel FaultKind = "cancel"
	// CloseChannel has the broker close the frame's channel with a 406. The connection stays open.
	CloseChannel FaultKind = "close-channel"
	// Delay holds the frame for a time, and all that follows it in that direction.
	Delay FaultKind = "delay"
	// Alarm is [sim.Broker.BlockPublishers] for a time.
	Alarm FaultKind = "alarm"
	// HalfOpen is a cut that the broker does not notice for a time. Until then it
	// keeps the connection's exclusive queues locked, and delivers to its consumers.
	HalfOpen FaultKind = "half-open"
)

// A Fault strikes at one frame between an AMQP client and the broker. This loses
// the confirm of the next publish to orders:
//
//	simtest.Fault{Kind: simtest.Cut, At: "confirm", Queue: "orders"}
type Fault struct {
	Kind FaultKind
	// At is the frame: "publish", "confirm", "return", "delivery", "ack", "nack",
	// "reject", "commit", "commit-ok", or any other by its AMQP name, such as
	// "queue.declare-ok". If it is empty, any that fits the kind will do.
	At string
	// After lets that frame through first.
	After bool
	// Nth picks a later frame than the next that matches: 2 is the one after it.
	Nth int

	// VHost, Queue, Exchange and Connection, where set, limit the frames that match.
	// A publish and its confirm match each queue that the message is routed to. A
	// connection goes by the name that its client or the broker gave it.
	VHost, Queue, Exchange, Connection string

	// Times is how many matching publishes a [Nack] refuses, by default 1, or how
	// many dials are refused after a [Restart], by default 3.
	Times int
	// For is how long a [Delay], an [Alarm] or a [HalfOpen] lasts. The default is 35
	// seconds of a bubble's time, and outside one a real second.
	For time.Duration
}

func (f Fault) internal() fault.Fault {
	return fault.Fault{
		Kind: fault.Kind(f.Kind), At: f.At, After: f.After, Nth: f.Nth, Times: f.Times, For: f.For,
		VHost: f.VHost, Queue: f.Queue, Exchange: f.Exchange, Connection: f.Connection,
	}
}

// An Injection is a fault that [Broker.Inject] has armed.
type Injection struct {
	given  Fault
	faults *fault.Injector
	armed  *fault.Armed
}

// Inject arms a fault, which strikes once. On a broker from [Broker.VHost] it is
// limited to that virtual host, unless it names another. A fault that makes no
// sense ends the test, and one that never strikes is logged.
func (b *Broker) Inject(f Fault) *Injection {
	b.t.Helper()
	if b.vhost != "/" || b.shared {
		f.VHost = cmp.Or(f.VHost, b.vhost)
	}
	if err := f.internal().Check(false); err != nil {
		b.t.Fatalf("simtest: %v", err)
	}
	own := f.internal()
	own.Alone = b.shared
	i := &Injection{f, b.faults(), b.faults().Arm(own)}
	b.host.Lock()
	defer b.host.Unlock()
	b.injections = append(b.injections, i)
	return i
}

// Struck reports whether the fault has struck.
func (i *Injection) Struck() bool { return i.faults.Struck(i.armed).What != "" }

func (b *Broker) faults() *fault.Injector { return serve.Of(b.server()).Faults }

func (b *Broker) injected() []*Injection {
	b.host.Lock()
	defer b.host.Unlock()
	return b.injections
}
