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
	replies   []string
	postponed []postponement
}

func (d *detours) hasDetours() bool { return len(d.replies)+len(d.postponed) > 0 }

// take sends a message on its detours.
func (d *detours) take(v *VHost, m *message.Message) {
	v.e.postpone(d.postponed, m)
	for _, address := range d.replies {
		v.deliverReply(address, m)
	}
}

// route returns the queues that a message reaches, each once, in declaration
// order. The result is valid until the next call.
func (r *router) route(x *Exchange, m *message.Message) []*Queue {
	x.v.routings++
	visit := x.v.routings
	r.queues, r.missed, r.deadEnd, r.diverted = r.queues[:0], r.missed[:0], nil, false
	if r.via != nil || r.replies != nil {
		r.via, r.detours = nil, detours{}
	}
	r.targets = append(r.targets[:0], &x.target)
	for i := 0; i < len(r.targets); i++ {
		t := r.targets[i]
		if t.visit == visit {
			continue
		}
		t.visit = visit
		if t.queue != nil {
			r.queues = append(r.queues, t.queue)
			continue
		}
		before := len(r.targets)
		r.targets = r.match(t.exchange, r.targets, m)
		if len(r.targets) == before && r.deadEnd == nil {
			r.deadEnd = t.exchange
		}
		if r.reporting {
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
			} else if x.v.e.isReplyAddress(key) && !slices.Contains(r.replies, key) {
				r.replies = append(r.replies, key)
			}
		}
		return out
	}
	before := len(out)
	held := x.unusual && r.pass(x, m)
	if !held && x.router != nil {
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
		r.postponed = append(r.postponed, postponement{x, delay})
	}
	return delay > 0
}

// describe follows the routing of a publish. It returns nil if there is nothing to add.
func (r *router) describe() (d *Detail) {
	if len(r.queues) == 0 && !r.hasDetours() {
		d = r.describeDeadEnd()
	}
	if r.via != nil {
		d = cmp.Or(d, &Detail{})
		d.Via, d.Held = r.via, len(r.postponed) > 0
	}
	return d
}

// describeDeadEnd follows a routing that has reached no queue. It returns nil if there is nothing to add.
func (r *router) describeDeadEnd() *Detail {
	end := DeadEnd{Loop: r.deadEnd == nil}
	if x := r.deadEnd; x != nil {
		end.Onward = x != r.targets[0].exchange
		if end.Onward {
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

// withMiss adds to the detail of a routing that has just reached no queue.
func (e *Engine) withMiss(d *Detail) *Detail {
	if r := &e.router; len(r.missed) > 0 && !r.hasDetours() {
		d = cmp.Or(d, &Detail{})
		d.Miss = Miss{slices.Clone(r.missed), e.serial}
	}
	return d
}

// diversion is the detail of a publish that an alternate exchange has just saved.
// A run of them shares one, so that they allocate nothing.
func (e *Engine) diversion() *Detail {
	r := &e.router
	if d := r.lastMiss; d == nil || d.Miss.serial != e.serial || !slices.Equal(d.Miss.Exchanges, r.missed) {
		r.lastMiss = e.withMiss(nil)
	}
	return r.lastMiss
}

// A Probe is where a message would be routed. It is valid until the next one.
type Probe struct {
	Queues []*Queue
	// Detours says that it would go to a reply address, or wait in a delayed-message exchange.
	Detours bool
	// ByKey says that neither headers, a hash nor chance had a part in it.
	ByKey bool
	Miss  Miss
}

// Probe routes a message without sending it.
func (x *Exchange) Probe(m *message.Message) Probe {
	e := x.v.e
	if e.prober == nil {
		e.prober = new(router)
	}
	r := e.prober
	queues := r.route(x, m)
	byMore := slices.ContainsFunc(r.targets, func(t *target) bool {
		return t.exchange != nil && slices.Contains(notByKeyAlone, t.exchange.RoutesAs())
	})
	return Probe{queues, r.hasDetours(), !byMore, Miss{r.missed, e.serial}}
}

// Reaches returns the Queues of a Probe.
func (x *Exchange) Reaches(m *message.Message) []*Queue { return x.Probe(m).Queues }

var notByKeyAlone = []string{exchange.Headers, exchange.ConsistentHash, exchange.Random, exchange.LocalRandom}
