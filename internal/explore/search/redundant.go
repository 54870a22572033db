package search

import (
	"github.com/rabbitsim/rabbitsim/internal/explore/app"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A setUp is what a run's points show of how its clients get ready and take turns. It knows which faults add nothing to another.
type setUp struct {
	// goesOn has the points after which their client at once makes another request of set-up or closing.
	goesOn map[*point.Point]bool
	// answers has the confirms that come straight after their publish, and answered what the broker
	// sends that its client's next message or ack follows at once. Neither has the first of a place.
	answers, answered map[*point.Point]bool
	// temporary has the names of such queues.
	temporary map[string]bool
	// announcements has the exchanges through which a worker tells its peers of itself before it has
	// subscribed to its work. Celery's mingle and gossip are such. No verdict concerns those messages.
	announcements map[exchangeIn]bool
}

type exchangeIn struct{ exchange, app string }

func setUpOf(points []*point.Point) *setUp {
	s := &setUp{goesOn: map[*point.Point]bool{}, temporary: map[string]bool{}, announcements: map[exchangeIn]bool{}}
	last, working := map[string]*point.Point{}, map[string]bool{}
	early := map[string][]exchangeIn{}
	s.answers, s.answered = map[*point.Point]bool{}, map[*point.Point]bool{}
	for _, p := range points {
		if before := last[p.Connection]; before != nil && before.At == p.At && p.App == "" {
			s.answers[p] = p.Nth > 1 && p.Name == point.Confirm && before.Name == point.Publish && before.Msg == p.Msg
			s.answered[before] = before.Nth > 1 && !before.FromClient && p.FromClient && point.PhaseOf(p.Name) == point.Work
		}
		if before := last[p.Connection]; before != nil && !before.FromClient && p.FromClient && point.PhaseOf(p.Name) != point.Work {
			s.goesOn[before] = true
		}
		last[p.Connection] = p
		switch {
		case p.Name == point.Subscribed && p.Temporary:
			s.temporary[p.Subject] = true
		case working[p.App]:
		case p.Name == point.Subscribed:
			for _, exchange := range early[p.App] {
				s.announcements[exchange] = true
			}
		case !app.IsBackground(p):
			working[p.App] = p.Name == point.Delivery
		case p.Name == point.Publish && p.Exchange != "":
			early[p.App] = append(early[p.App], exchangeIn{p.Exchange, p.App})
		}
	}
	return s
}

// announces also takes a publish that came after its connection's end, and so has no queues.
func (s *setUp) announces(p *point.Point) bool {
	return s.announcements[exchangeIn{p.Exchange, p.App}] && point.PhaseOf(p.Name) == point.Work && (app.IsBackground(p) || len(p.Queues) == 0)
}

// isRedundant reports whether a fault does to the client what another does. A delay of heartbeats too is a silent
// network if the client gives up on it, and otherwise a plain delay. During set-up the client waits for each reply, so a
// request that fails is one case, wherever the cut falls. Only a subscription can have had messages sent to it meanwhile.
func (s *setUp) isRedundant(f *fault.Fault) bool {
	p := f.Point
	switch {
	case f.Kind == fault.Delay:
		return !f.Slow
	case f.Kind != fault.Cut || point.PhaseOf(p.Name) == point.Work || p.Name == point.Subscribed:
		return false
	case p.FromClient:
		return f.After || p.Name == point.Tuned
	case f.After:
		return s.goesOn[p] || p.Connection == "" || point.PhaseOf(p.Name) == point.Closing
	}
	return p.Name != point.Greeting
}

// hasTwin reports whether the same fault at the neighbouring point finds the broker in the same state.
func (s *setUp) hasTwin(f *fault.Fault) bool {
	return f.Kind == fault.Cut && !f.After && s.answers[f.Point] || f.Kind == fault.Restart && f.After && s.answered[f.Point]
}

// addsLittle is for runs that take real time. An announcement is tried as any step of set-up is, by a cut before it.
// A temporary queue goes with its connection, so at its subscription a restart, or a lost reply, is one more cut.
func (s *setUp) addsLittle(f *fault.Fault) bool {
	p := f.Point
	switch {
	case s.announces(p):
		return f.Kind != fault.Cut || f.After
	case (p.Name == point.Subscribe || p.Name == point.Subscribed) && s.temporary[p.Subject]:
		return f.Kind == fault.Restart || f.Kind == fault.Cut && p.Name == point.Subscribed && !f.After
	}
	return false
}
