package engine

import (
	"errors"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

var (
	// ErrRefused is the error of Connect while connections are refused.
	ErrRefused = errors.New("the broker refuses new connections")
	// ErrBlocked is the error of Publish while publishers are blocked.
	ErrBlocked = errors.New("publishers are blocked")
)

// faults are those of the whole broker, or of one virtual host alone.
type faults struct {
	refusing, blocked bool
	// sparing says that blocked leaves out the test's own publishers.
	sparing bool
	nacks   uint64
}

// fault raises one in a virtual host, or if that is nil in all.
func (e *Engine) fault(v *VHost, o op.Op) {
	f, place := &e.faults, &Place{}
	if v != nil {
		f, place = &v.faults, &v.place
	}
	if block, blocks := o.(op.BlockPublishers); blocks {
		f.sparing = block.Sparing
		if block.On == f.blocked {
			return
		}
		o = op.BlockPublishers{On: block.On}
	}
	e.record(&Event{Kind: Fault, Place: place, Detail: &Detail{Op: o}})
	switch o := o.(type) {
	case op.DropConnections:
		e.closeConnections(e.connectionsOf(v), nil)
	case op.Restart:
		e.restart(v, o)
	case op.QueueOutage:
		if q := v.queues[o.Queue]; q != nil && !q.Type.Replicated {
			q.setDown(o.On)
		}
	case op.RefuseConnections:
		f.refusing = o.On
	case op.NackNext:
		f.nacks = o.Count
	case op.BlockPublishers:
		f.blocked = o.On
		e.releasePublishers()
	}
}

// releasePublishers lets those go on whom no alarm holds up any more.
func (e *Engine) releasePublishers() {
	for _, c := range e.Connections() {
		c.setBlocked(c.blocked && c.v.blocks(c))
	}
}

func (f *faults) takeNack() bool {
	if f.nacks == 0 {
		return false
	}
	f.nacks--
	return true
}

func (e *Engine) connectionsOf(only *VHost) []*Conn {
	return slices.DeleteFunc(e.Connections(), func(c *Conn) bool { return only != nil && c.v != only })
}

// blocks reports whether an alarm holds up the connection's publishes. It is nil for the broker's own administration.
func (v *VHost) blocks(c *Conn) bool {
	e := v.e
	return e.memory.alarm || e.faults.blocks(e, c) || v.faults.blocks(e, c)
}

func (f *faults) blocks(e *Engine, c *Conn) bool {
	return f.blocked && (!f.sparing || !e.sparing.connection(c))
}

// Nacks returns how many of the next publishes are to be nacked.
func (e *Engine) Nacks() uint64 { return e.faults.nacks }

// Refusing reports whether new connections are refused.
func (e *Engine) Refusing() bool { return e.faults.refusing }

// Blocked reports whether publishers are blocked.
func (e *Engine) Blocked() bool { return e.faults.blocked || e.memory.alarm }

// Faults returns those that are on for the virtual host, its own and the whole broker's. The memory alarm is not one.
func (v *VHost) Faults() (refusing, blocked bool, nacks uint64) {
	own, all := v.faults, v.e.faults
	return own.refusing || all.refusing, own.blocked || all.blocked, own.nacks + all.nacks
}

// ErrShutdown is what a stopping broker closes its connections with.
func ErrShutdown() *queue.Error {
	return queue.Errorf(queue.ConnectionForced, "broker forced connection closure with reason 'shutdown'")
}

// Shutdown closes the connections of a server that is stopping. They go at once:
// none is sent what another returns.
func (e *Engine) Shutdown(conns []*Conn) {
	e.closeConnections(conns, ErrShutdown())
	_ = e.finish() // a runaway has no one to be reported to, and shows as a warning
}
