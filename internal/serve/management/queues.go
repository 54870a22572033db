package management

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

func onQueue(f func(*request, *engine.Queue) (any, error)) action {
	return func(r *request) (any, error) {
		if q := r.v.Queue(r.names[0]); q != nil {
			return f(r, q)
		}
		return nil, errNotFound
	}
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

func describeQueue(q *engine.Queue) fields {
	f := withCounts(definitions.Queue(q), q)
	f["type"], f["node"], f["state"], f["exclusive"], f["consumers"] = q.Type.Name, nodeName, "running", q.Owner != nil, q.ConsumerCount()
	f["message_bytes_ready"], f["effective_policy_definition"] = q.Stats().ReadyBytes, jsonobject.FromTable(policy.Merged(q.Policy, q.OperatorPolicy))
	if q.Policy != nil {
		f["policy"] = q.Policy.Name
	}
	if q.OperatorPolicy != nil {
		f["operator_policy"] = q.OperatorPolicy.Name
	}
	if q.Type.Replicated && !q.Type.Log {
		f["messages_dlx"] = q.HeldCount()
	}
	return f
}

func listQueues(r *request) (any, error) { return describeAll(r.queues(), describeQueue), nil }

func getQueue(_ *request, q *engine.Queue) (any, error) {
	f, bytes := describeQueue(q), int64(0)
	for _, d := range q.Unacked() {
		bytes += d.Size()
	}
	f["message_bytes_unacknowledged"], f["message_bytes"] = bytes, bytes+q.Stats().ReadyBytes
	f["consumer_details"] = appendConsumers([]fields{}, q)
	return f, nil
}

func putQueue(r *request) (any, error) {
	name, flags, args := r.names[0], definitions.Flags(r.body, false), r.body.Table("arguments")
	if name == "" {
		return nil, cmp.Or(r.body.Err(), errors.New("the queue needs a name"))
	}
	existed := r.v.Queue(name) != nil
	return stored(existed), r.do(op.DeclareQueue{Name: name, Flags: flags, Args: args})
}

func (r *request) conditions() op.Flags {
	return op.IfEmpty.If(r.query.Get("if-empty") == "true") | op.IfUnused.If(r.query.Get("if-unused") == "true")
}

func deleteQueue(r *request, q *engine.Queue) (any, error) {
	return done, r.do(op.DeleteQueue{Name: q.Name, Flags: r.conditions()})
}

func purgeQueue(r *request, q *engine.Queue) (any, error) {
	return done, r.do(op.Purge{Queue: q.Name})
}

func listConsumers(r *request) (any, error) {
	var list []fields
	for _, q := range r.queues() {
		list = appendConsumers(list, q)
	}
	return list, nil
}

func appendConsumers(list []fields, q *engine.Queue) []fields {
	for _, c := range q.Consumers() {
		conn := c.Channel.Conn()
		list = append(list, fields{
			"consumer_tag": c.Tag, "queue": fields{"name": q.Name, "vhost": q.VHost}, "arguments": jsonobject.FromTable(c.Args),
			"ack_required": !c.AutoAck, "exclusive": c.Exclusive, "prefetch_count": c.Prefetch,
			"channel_details": fields{
				"name": fmt.Sprintf("%s (%d)", conn.Name, c.Channel.Number), "number": c.Channel.Number,
				"connection_name": conn.Name, "user": conn.User, "node": nodeName,
			},
		})
	}
	return list
}
