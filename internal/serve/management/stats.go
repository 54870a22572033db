package management

import (
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

var counterNames = [len(engine.Counts{})]string{
	engine.CountPublish: "publish", engine.CountConfirm: "confirm", engine.CountReturned: "return_unroutable", engine.CountDropped: "drop_unroutable",
	engine.CountDeliver: "deliver", engine.CountDeliverNoAck: "deliver_no_ack", engine.CountGet: "get", engine.CountGetNoAck: "get_no_ack",
	engine.CountGetEmpty: "get_empty", engine.CountRedeliver: "redeliver", engine.CountAck: "ack",
}

// messageStats describes the counters of a channel, a vhost or the node.
func messageStats(c *engine.Counts) fields {
	f := fields{"deliver_get": c[engine.CountDeliver] + c[engine.CountDeliverNoAck] + c[engine.CountGet] + c[engine.CountGetNoAck]}
	for i, name := range counterNames {
		f[name] = c[i]
	}
	return f
}

// withStats adds message_stats, which RabbitMQ leaves out until something has been counted.
func withStats(f fields, c *engine.Counts) fields {
	if *c != (engine.Counts{}) {
		f["message_stats"] = messageStats(c)
	}
	return f
}

// withCounts adds the queues' numbers of messages. They are exact, where RabbitMQ's lag by up to five seconds.
func withCounts(f fields, queues ...*engine.Queue) fields {
	var ready, unacked, held int
	for _, q := range queues {
		ready, unacked, held = ready+q.Stats().Ready, unacked+q.UnackedCount(), held+q.HeldCount()
	}
	f["messages"], f["messages_ready"], f["messages_unacknowledged"] = ready+unacked+held, ready, unacked
	return f
}

// withSizes adds the queue's bytes, and how much of it would outlast a restart.
func withSizes(f fields, q *engine.Queue) {
	var unackedBytes, persistent, persistentBytes int64
	tally := func(d *engine.Delivery) {
		if q.Type.Replicated || q.Flags.Has(op.Durable) && d.Msg.DeliveryMode == 2 {
			persistent, persistentBytes = persistent+1, persistentBytes+d.Size()
		}
	}
	for _, d := range q.Unacked() {
		unackedBytes += d.Size()
		tally(&d)
	}
	readyBytes := q.Stats().ReadyBytes
	f["message_bytes_ready"], f["message_bytes_unacknowledged"], f["message_bytes"] = readyBytes, unackedBytes, readyBytes+unackedBytes
	if q.Type.Log {
		return
	}
	if q.Flags.Has(op.Durable) {
		for d := range q.Ready() {
			tally(&d)
		}
	}
	f["messages_persistent"], f["message_bytes_persistent"] = persistent, persistentBytes
}
