package engine

import (
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// restart closes the connections first, as at any other time.
func (e *Engine) restart(only *VHost, o op.Restart) {
	spared := map[string]bool{}
	conns := slices.DeleteFunc(e.connectionsOf(only), func(c *Conn) bool {
		spared[c.Name] = o.Sparing && e.sparing.connection(c)
		return spared[c.Name]
	})
	if o.Killed {
		e.closeConnections(conns, nil)
	} else {
		e.closeConnections(conns, ErrShutdown())
	}
	onDisk := func(m *message.Message) bool {
		return m.DeliveryMode == message.Persistent || o.Sparing && e.sparing.message(m)
	}
	for _, v := range e.VHosts() {
		if only != nil && v != only {
			continue
		}
		v.loseTransient(spared)
		for _, q := range oldestFirst(v.queues) {
			if !q.Flags.Has(op.Durable) {
				continue
			}
			if o.Killed {
				q.restoreAcked(onDisk)
			}
			q.acked = nil
			q.machine.Restart(e.Now(), onDisk, q.effects())
			q.collect()
		}
	}
}

// A classic queue writes acknowledgements to disk in batches. These bound what a kill can find unwritten.
const (
	unwrittenFor  = time.Second
	mostUnwritten = 256
)

// An acked is a message whose acknowledgement may not be on disk yet.
type acked struct {
	queue.Entry
	at Time
}

// RememberAcks has classic queues keep what they have lately seen acknowledged, for a restart that is Killed.
func (e *Engine) RememberAcks() { e.remembersAcks = true }

func (q *Queue) rememberAck(ch *Channel, entry queue.Entry) {
	e := q.v.e
	if q.Type != nil && !q.Type.Replicated && ch.conn != nil && !e.sparing.connection(ch.conn) {
		q.acked = append(q.acked[max(len(q.acked)+1-mostUnwritten, 0):], acked{entry, e.Now()})
	}
}

func (q *Queue) restoreAcked(onDisk func(*message.Message) bool) {
	e := q.v.e
	var back []Delivery
	for _, a := range q.acked {
		if e.Now()-a.at <= unwrittenFor && onDisk(a.Msg) {
			back = append(back, Delivery{Entry: a.Entry})
			e.countCopy(a.Msg, 1)
		}
	}
	if len(back) > 0 {
		q.restoring = true
		q.machine.Settle(e.Now(), back, queue.Requeue, q.effects())
		q.collect()
		q.restoring = false
	}
}
