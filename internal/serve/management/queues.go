package management

import (
	"cmp"
	"errors"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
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

func (r *request) describeQueue(q *engine.Queue) fields {
	f := withStats(withCounts(definitions.Queue(q), q), &q.Counts)
	if stats, counted := f["message_stats"].(fields); counted {
		for _, ofChannels := range []engine.Counter{engine.CountConfirm, engine.CountReturned, engine.CountDropped} {
			delete(stats, counterNames[ofChannels])
		}
	}
	withSizes(f, q)
	f["type"], f["node"], f["state"], f["exclusive"], f["consumers"] = q.Type.Name, nodeName, "running", q.Owner != nil, q.ConsumerCount()
	f["effective_policy_definition"] = jsonobject.FromTable(policy.Merged(q.Policy, q.OperatorPolicy))
	if q.Policy != nil {
		f["policy"] = q.Policy.Name
	}
	if q.OperatorPolicy != nil {
		f["operator_policy"] = q.OperatorPolicy.Name
	}
	if active, _ := q.SingleActive(); active != nil {
		f["single_active_consumer_tag"] = active.Tag
	} else if !q.Type.Log {
		f["single_active_consumer_tag"] = nil
	}
	if q.Type.Replicated {
		f["leader"], f["members"], f["online"] = nodeName, []string{nodeName}, []string{nodeName}
	}
	if q.Type.Replicated && !q.Type.Log {
		f["messages_dlx"] = q.HeldCount()
		switch limit := q.Config.Get(queue.DeliveryLimit).Int(-1); {
		case r.e.Profile().Management.HidesDeliveryLimit:
		case limit < 0:
			f["delivery_limit"] = "unlimited"
		default:
			f["delivery_limit"] = limit
		}
	}
	return f
}

func listQueues(r *request) (any, error) {
	return pageable(describeAll(queuesOf(r.vhosts()), r.describeSampled)), nil
}

// describeSampled adds the history of lengths that a request may ask for. It has one sample, of now.
func (r *request) describeSampled(q *engine.Queue) fields {
	f := r.describeQueue(q)
	if r.query.Has("lengths_age") && r.query.Has("lengths_incr") {
		for _, key := range []string{"messages", "messages_ready", "messages_unacknowledged"} {
			f[key+"_details"] = fields{"samples": []fields{{"sample": f[key], "timestamp": r.e.Date(r.e.Now()).UnixMilli()}}}
		}
	}
	return f
}

func getQueue(r *request, q *engine.Queue) (any, error) {
	f := r.describeSampled(q)
	f["consumer_details"] = describeAll(q.Consumers(), describeConsumer)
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
