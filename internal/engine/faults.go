package engine

import (
	"errors"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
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

func (e *Engine) fault(o op.Op) {
	if o == (op.BlockPublishers{On: e.faults.blocked}) {
		return
	}
	e.record(Event{Kind: Fault, Place: &Place{}, Detail: &Detail{Op: o}})
	switch o := o.(type) {
	case op.DropConnections:
		e.closeConnections(e.Connections(), nil)
	case op.Restart:
		e.restart()
	case op.RefuseConnections:
		e.faults.refusing = o.On
	case op.NackNext:
		e.faults.nacks = o.Count
	case op.BlockPublishers:
		e.faults.blocked = o.On
		for _, c := range e.Connections() {
			c.setBlocked(false)
		}
	}
}

// Nacks returns how many of the next publishes are to be nacked.
func (e *Engine) Nacks() uint64 { return e.faults.nacks }

// Refusing reports whether new connections are refused.
func (e *Engine) Refusing() bool { return e.faults.refusing }

// Blocked reports whether publishers are blocked.
func (e *Engine) Blocked() bool { return e.faults.blocked }

// ErrShutdown is what a stopping broker closes its connections with.
func ErrShutdown() *queue.Error {
	return queue.Errorf(queue.ConnectionForced, "broker forced connection closure with reason 'shutdown'")
}

// restart closes the connections first, as at any other time. Exchanges survive, durable or not.
func (e *Engine) restart() {
	e.closeConnections(e.Connections(), ErrShutdown())
	for _, v := range e.VHosts() {
		for _, q := range oldestFirst(v.queues) {
			if !q.Flags.Has(op.Durable) {
				q.delete(NotDurable, nil)
			}
		}
		for _, q := range oldestFirst(v.queues) {
			q.machine.Restart(e.Now(), &e.fx)
			q.collect()
		}
	}
}

// Shutdown closes the connections of a server that is stopping. They go at once:
// none is sent what another returns.
func (e *Engine) Shutdown(conns []*Conn) {
	e.closeConnections(conns, ErrShutdown())
	_ = e.finish() // a runaway has no one to be reported to, and shows as a warning
}
