package engine

import (
	"errors"
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

var (
	// ErrRefused is the error of Connect while connections are refused.
	ErrRefused = errors.New("the broker refuses new connections")
	// ErrBlocked is the error of Publish while publishers are blocked.
	ErrBlocked = errors.New("publishers are blocked")
)

type faults struct {
	refusing, blocked bool
	nacks             uint64
}

func (f *faults) takeNack() bool {
	if f.nacks == 0 {
		return false
	}
	f.nacks--
	return true
}

// fault notes the start of one.
func (e *Engine) fault(verb string, n uint64, text string) {
	e.note(Request{Verb: verb, N: n})
	e.record(Event{Kind: Fault, Place: &Place{}, Text: text})
}

// DropConnections cuts every connection without a word, as a network failure would.
func (e *Engine) DropConnections() error {
	e.fault("drop-connections", 0, "every connection is dropped")
	e.closeConnections(nil, nil)
	return e.finish()
}

// Refusing reports whether new connections are refused.
func (e *Engine) Refusing() bool { return e.faults.refusing }

// SetRefusing starts or stops refusing new connections.
func (e *Engine) SetRefusing(refusing bool) {
	if e.faults.refusing = refusing; refusing {
		e.fault("refuse-connections", 0, "new connections are refused")
	} else {
		e.fault("accept-connections", 0, "new connections are accepted")
	}
	e.settle()
}

// Blocked reports whether publishers are blocked.
func (e *Engine) Blocked() bool { return e.faults.blocked }

// SetBlocked raises or clears a resource alarm, and tells every peer.
func (e *Engine) SetBlocked(blocked bool) {
	if blocked == e.faults.blocked {
		return
	}
	if e.faults.blocked = blocked; blocked {
		e.fault("block-publishers", 0, "publishers are blocked")
	} else {
		e.fault("unblock-publishers", 0, "publishers are unblocked")
	}
	for _, c := range e.Connections() {
		if c.peer != nil {
			c.peer.Blocked(blocked)
		}
	}
	e.settle()
}

// NackNext makes the broker refuse the next n publishes, in place of any number set before.
func (e *Engine) NackNext(n uint64) {
	e.faults.nacks = n
	e.fault("nack-next", n, fmt.Sprintf("the next %d publishes will be nacked", n))
	e.settle()
}

// ErrShutdown is what a stopping broker closes its connections with.
func ErrShutdown() *queue.Error {
	return queue.Errorf(queue.ConnectionForced, "broker forced connection closure with reason 'shutdown'")
}

// Restart stops the broker cleanly and starts it again, in no time. Connections
// close first, as they would at any other time. Exchanges survive, durable or not.
func (e *Engine) Restart() error {
	e.fault("restart", 0, "the broker restarts")
	e.closeConnections(nil, ErrShutdown())
	for _, v := range e.VHosts() {
		for _, q := range oldestFirst(v.queues) {
			if !q.Flags.Has(Durable) {
				q.delete("the broker restarted, and it was not durable", nil)
			}
		}
		for _, q := range oldestFirst(v.queues) {
			q.machine.Restart(e.Now(), &e.fx)
			q.collect()
		}
	}
	return e.finish()
}

// Shutdown closes the connections of a server that is stopping. They go at once:
// none is sent what another returns.
func (e *Engine) Shutdown(conns []*Conn) {
	for _, c := range conns {
		c.mute()
	}
	for _, c := range conns {
		c.abort(ErrShutdown())
	}
	_ = e.finish() // a runaway has no one to be reported to, and shows as a warning
}
