package engine

import (
	"cmp"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// keptMisses bounds what an event keeps of a long chain of exchanges.
const keptMisses = 16

// A router keeps the scratch space of routing.
type router struct {
	visit   uint64
	targets []*target
	queues  []*Queue
	// deadEnd is the first exchange of the last routing that passed the message nowhere, or nil.
	deadEnd *Exchange
	// missed are its exchanges that have bindings, none of which matched.
	missed []*Exchange
	// diverted says that it has turned to an alternate exchange.
	diverted bool
	// lastMiss is shared by the publishes that are diverted alike.
	lastMiss *Detail
	// via is its first exchange of an unusual type, or nil.
	via *Exchange
	// reporting says that someone draws the routes.
	reporting bool
	detours
}

// detours are where a routing has led besides queues. The next routing leaves them alone.
type detours struct {
	// replies are direct reply-to addresses.
	replies []string
	holds   []hold
}

func (d *detours) exist() bool { return len(d.replies)+len(d.holds) > 0 }

// take sends a message on its detours.
func (d *detours) take(v *VHost, m *message.Message) {
	v.e.postpone(d.holds, m)
	for _, address := range d.replies {
		v.deliverReply(address, m)
	}
}

// route returns the queues that a message reaches, each once, in declaration
// order. The result is valid until the next call.
func (r *router) route(x *Exchange, m *message.Message) []*Queue {
	r.visit++
	r.queues, r.missed, r.deadEnd, r.diverted = r.queues[:0], r.missed[:0], nil, false
	if r.via != nil || r.replies != nil {
		r.via, r.detours = nil, detours{}
	}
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
		if r.targets = r.match(t.exchange, r.targets, m); len(r.targets) == before && r.deadEnd == nil {
			r.deadEnd = t.exchange
		}
		if r.reporting && m.Number != 0 { // a probe has no number
			x.v.e.reportHops(x, t.exchange, m, r.targets[before:])
		}
	}
	if len(r.queues) > 1 {
		slices.SortFunc(r.queues, byOrder)
	}
	return r.queues
}

// match appends the exchange's own destinations. It turns to its alternate if no
// binding matches, whether or not a queue is reached in the end.
func (r *router) match(x *Exchange, out []*target, m *message.Message) []*target {
	if x.Name == "" {
		for key := range m.Keys {
			if q := x.v.queues[key]; q != nil {
				out = append(out, &q.target)
			} else if x.v.e.gaveOut(key) && !slices.Contains(r.replies, key) {
				r.replies = append(r.replies, key)
			}
		}
		return out
	}
	before := len(out)
	if held := x.unusual && r.pass(x, m); !held && x.router != nil {
		out = x.router.Route(out, m)
	}
	if len(out) > before {
		return out
	}
	if x.Bound() && len(r.missed) < keptMisses {
		r.missed = append(r.missed, x)
	}
	if name, set := x.Alternate(); set && name != "" && x.v.exchanges[name] != nil {
		out, r.diverted = append(out, &x.v.exchanges[name].target), true
	}
	return out
}

// pass notes an exchange of an unusual type, and reports whether it holds the message back.
func (r *router) pass(x *Exchange, m *message.Message) (held bool) {
	if x.Bound() || x.Kind == exchange.Delayed {
		r.via = cmp.Or(r.via, x)
	}
	if x.Kind != exchange.Delayed {
		return false
	}
	delay := exchange.Delay(m)
	if delay > 0 {
		r.holds = append(r.holds, hold{x, delay})
	}
	return delay > 0
}

// describe follows the routing of a publish. It returns nil if there is nothing to add.
func (r *router) describe() (d *Detail) {
	if len(r.queues) == 0 && !r.exist() {
		d = r.describeDeadEnd()
	}
	if r.via != nil {
		d = cmp.Or(d, &Detail{})
		d.Via, d.Held = r.via, len(r.holds) > 0
	}
	return d
}

// describeDeadEnd follows a routing that has reached no queue. It returns nil if there is nothing to add.
func (r *router) describeDeadEnd() *Detail {
	end := DeadEnd{Loop: r.deadEnd == nil}
	if x := r.deadEnd; x != nil {
		if end.Onward = x != r.targets[0].exchange; end.Onward {
			end.Exchange = x.Name
		}
		end.ByHeaders = x.RoutesAs() == exchange.Headers && x.Bound()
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

// Probe returns the queues that a key leads to, until the next routing. It is not
// sure if headers, a hash or chance could change that, or if the key is a reply address.
func (x *Exchange) Probe(key string) (queues []*Queue, sure bool) {
	r := &x.v.e.router
	queues = r.route(x, &message.Message{Exchange: x.Name, Key: key})
	return queues, !r.exist() && !slices.ContainsFunc(r.targets, func(t *target) bool {
		return t.exchange != nil && slices.Contains(notByKeyAlone, t.exchange.RoutesAs())
	})
}

var notByKeyAlone = []string{exchange.Headers, exchange.ConsistentHash, exchange.Random, exchange.LocalRandom}
