package engine

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// A Route is where one routing led a message, and by which exchanges.
type Route struct {
	Msg *message.Message
	// from has, for each stop but the first, the exchange that first passed the message there.
	from map[stop]string
}

type stop struct {
	name  string
	queue bool
}

// ReportRoutes has reports include each [Route], and each delivery as its consumer gets it.
func (e *Engine) ReportRoutes() { e.router.reporting = true }

// ToQueue returns the exchanges that the message passed on its way to a queue, in order.
func (r Route) ToQueue(name string) []string { return r.before(stop{name, true}) }

// ToExchange returns the exchanges that the message passed before the one named, in order.
func (r Route) ToExchange(name string) []string { return r.before(stop{name, false}) }

func (r Route) before(end stop) (way []string) {
	for name, ok := r.from[end]; ok; name, ok = r.from[stop{name: name}] {
		way = append(way, name)
	}
	slices.Reverse(way)
	return way
}

// reportHops notes that x, in a routing that began at first, passed a message to the targets.
func (e *Engine) reportHops(first, x *Exchange, m *message.Message, targets []*target) {
	if x == first {
		e.report.Routes = append(e.report.Routes, Route{m, map[stop]string{}})
	}
	from := e.report.Routes[len(e.report.Routes)-1].from
	for _, t := range targets {
		to := stop{queue: t.queue != nil}
		if to.queue {
			to.name = t.queue.Name
		} else {
			to.name = t.exchange.Name
		}
		if _, reached := from[to]; !reached && to != (stop{name: first.Name}) {
			from[to] = x.Name
		}
	}
}
