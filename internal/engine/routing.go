package engine

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// A router keeps the scratch space of routing.
type router struct {
	visit   uint64
	targets []*target
	queues  []*Queue
	// deadEnd is the first exchange of the last routing that passed the message nowhere, or nil.
	deadEnd *Exchange
}

// route returns the queues that a message reaches, each once, in declaration
// order. The result is valid until the next call.
func (r *router) route(x *Exchange, m *message.Message) []*Queue {
	r.visit++
	r.queues, r.deadEnd = r.queues[:0], nil
	r.targets = append(r.targets[:0], &x.target)
	for i := 0; i < len(r.targets); i++ {
		t := r.targets[i]
		if t.visit == r.visit {
			continue
		}
		t.visit = r.visit
		if t.queue != nil {
			r.queues = append(r.queues, t.queue)
			continue
		}
		before := len(r.targets)
		if r.targets = t.exchange.match(r.targets, m); len(r.targets) == before && r.deadEnd == nil {
			r.deadEnd = t.exchange
		}
	}
	if len(r.queues) > 1 {
		slices.SortFunc(r.queues, byOrder)
	}
	return r.queues
}

// match appends the exchange's own destinations. It turns to its alternate if no
// binding matches, whether or not a queue is reached in the end.
func (x *Exchange) match(out []*target, m *message.Message) []*target {
	if x.Name == "" {
		for key := range m.Keys {
			if q := x.v.queues[key]; q != nil {
				out = append(out, &q.target)
			}
		}
		return out
	}
	before := len(out)
	if x.router != nil {
		out = x.router.Route(out, m)
	}
	if len(out) > before {
		return out
	}
	if name, set := x.Alternate(); set && x.v.exchanges[name] != nil {
		out = append(out, &x.v.exchanges[name].target)
	}
	return out
}

// describeDeadEnd follows a routing that has reached no queue. It returns nil if there is nothing to add.
func (r *router) describeDeadEnd() *Detail {
	end := DeadEnd{Loop: r.deadEnd == nil}
	if x := r.deadEnd; x != nil {
		if end.Onward = x != r.targets[0].exchange; end.Onward {
			end.Exchange = x.Name
		}
		end.ByHeaders = x.Kind == exchange.Headers && x.Bound()
		if name, set := x.Alternate(); set {
			end.Alternate, end.HasAlternate = name, true
		}
	}
	if end == (DeadEnd{}) {
		return nil
	}
	return &Detail{DeadEnd: end}
}

// Reaches returns the queues that a message would be routed to, until the next routing.
func (x *Exchange) Reaches(m *message.Message) []*Queue { return x.v.e.router.route(x, m) }

// Probe returns the queues that a key leads to, until the next routing. It is not sure if headers could change that.
func (x *Exchange) Probe(key string) (queues []*Queue, sure bool) {
	r := &x.v.e.router
	queues = r.route(x, &message.Message{Exchange: x.Name, Key: key})
	return queues, !slices.ContainsFunc(r.targets, func(t *target) bool { return t.exchange != nil && t.exchange.Kind == exchange.Headers })
}
