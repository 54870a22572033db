package search

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/explore/app"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// A spec is what the clean runs have shown: the outcome that a run with a fault must reach.
type spec struct {
	options *Options
	names   *point.Patterns
	// stops has the outcome at each of the test's waits for idleness, and end that at the last.
	stops []outcome
	end   outcome
	// returned is when the first clean run's test did.
	returned time.Time
	// unjudged has the queues, and unjudgedEffects the effects, on which the clean runs disagree or that never come to rest.
	unjudged        map[engine.Place]bool
	unjudgedEffects map[string]bool
	// steadyKeys has the effects whose keys are the same in each run.
	steadyKeys map[string]bool
	chatter    app.Chatter
	// brief is the silence that shows applications to be idle once they have reached an outcome.
	brief time.Duration
	setUp *setUp
	// usual counts the messages that come to nothing even with no fault.
	usual map[harmKind]int
	// staysAway has as its keys the applications that have failed a run by not coming back. It and pace alone change during a search.
	staysAway sync.Map
	pace      app.Pace
}

// learn compares the clean runs, and gives their points the names that the runs with faults will.
func learn(cleans []*Result, options *Options) *spec {
	first := cleans[0]
	s := &spec{
		options: options, returned: first.returned, unjudged: map[engine.Place]bool{}, unjudgedEffects: map[string]bool{},
		steadyKeys: map[string]bool{}, chatter: app.Chatter{}, usual: map[harmKind]int{},
	}
	s.setUp = setUpOf(first.points)
	if len(cleans) > 1 {
		s.names = point.Learn(first.names(), cleans[1].names())
	}
	for _, stop := range first.stops {
		s.stops = append(s.stops, stop.steady(s.names))
	}
	s.end = first.end.steady(s.names)
	for name := range s.end.effects {
		s.steadyKeys[name] = true
	}
	for _, h := range first.harms {
		s.usual[s.kindOf(h)]++
	}
	for _, clean := range cleans {
		s.compare(clean.end.steady(s.names))
		s.rename(clean)
		s.brief = max(s.brief, 2*clean.longestGap+leastBrief)
	}
	return s
}

// leastBrief leaves an application the time to do once more what it has done.
const leastBrief = 250 * time.Millisecond

// names returns all that the run has called a queue, an exchange, a virtual host or an effect.
func (r *Result) names() map[string]bool {
	all := map[string]bool{}
	for _, p := range r.points {
		all[p.Subject], all[p.VHost] = true, true
	}
	for place := range r.end.queues {
		all[place.Name], all[place.VHost] = true, true
	}
	return all
}

func (s *spec) compare(other outcome) {
	for _, place := range places(s.end, other) {
		a, b := s.end.of(place).counts, other.of(place).counts
		a.duplicates, a.held = b.duplicates, b.held // these may go by the timing
		a.originals, a.publishes = min(a.originals, 1), min(a.publishes, 1)
		b.originals, b.publishes = min(b.originals, 1), min(b.publishes, 1)
		if a != b {
			s.unjudged[place] = true
		}
		if own := s.end.queues[place]; own != nil {
			own.originals = min(own.originals, other.of(place).originals)
			own.duplicates = max(own.duplicates, other.of(place).duplicates)
		}
	}
	for _, name := range effectNames(s.end, other) {
		if s.end.countOf(name) != other.countOf(name) {
			s.unjudgedEffects[name] = true
		} else if !maps.Equal(s.end.effects[name].keys, other.effects[name].keys) {
			s.steadyKeys[name] = false
		}
	}
}

func (s *spec) rename(clean *Result) {
	counter := point.Counter{Patterns: s.names}
	for _, p := range clean.points {
		isChatter := clean.chatter[p.Place()] != nil
		counter.Count(p)
		if !isChatter {
			continue
		}
		s.chatter[p.Place()] = p
		if p.Name == point.Effect {
			s.unjudgedEffects[s.names.Steady(p.Subject)] = true
		}
		if point.PhaseOf(p.Name) != point.Work {
			continue
		}
		for _, queue := range p.Queues {
			s.unjudged[steadyPlace(s.names, engine.Place{VHost: p.VHost, Name: queue})] = true
		}
	}
}

// notJudged names what the spec has left out.
func (s *spec) notJudged() (names []string) {
	for _, place := range places(s.end) {
		if s.unjudged[place] && place.Name != temporaryQueues {
			names = append(names, describeQueue(place))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.unjudgedEffects)) {
		names = append(names, fmt.Sprintf("effect %q", name))
	}
	return names
}

func describeQueue(place engine.Place) string {
	text := fmt.Sprintf("queue %q", place.Name)
	if place.Name == temporaryQueues {
		text = "the set of temporary queues"
	}
	if place.VHost != "/" {
		text += fmt.Sprintf(" of vhost %q", place.VHost)
	}
	return text
}

// A harm is a message that came to nothing, and that no other has made up for.
type harm struct {
	message *ledger.Message
	cause   ledger.Cause
	// queues are those that it was meant for or lost from. There are none if it had no route.
	queues []string
}

// isChatter reports whether the message explains no other loss: it is a worker's announcement, or one that comes to nothing in the clean run too.
func (s *spec) isChatter(h harm) bool {
	p := h.message.Point
	return p != nil && (s.setUp.announces(p) || app.IsBackground(p) && s.usual[s.kindOf(h)] > 0)
}

type harmKind struct {
	cause ledger.Cause
	place engine.Place
}

func (s *spec) kindOf(h harm) harmKind {
	place := engine.Place{VHost: h.message.VHost}
	if len(h.queues) > 0 {
		place.Name = h.queues[0]
	}
	return harmKind{h.cause, steadyPlace(s.names, place)}
}

// harmsOf lists those of a ledger, oldest first. A message is made up for by one with its key, or failing that with its body.
func harmsOf(l *ledger.Ledger) (harms []harm) {
	arrived := l.Arrivals()
	for _, m := range l.Messages() {
		cause, queue := m.Fate()
		if cause == "" {
			continue
		}
		h := harm{message: m, cause: cause}
		if queue != "" {
			h.queues = []string{queue}
		} else if m.Point != nil {
			h.queues = m.Point.Queues
		}
		hadRoute := len(h.queues) > 0
		h.queues = slices.DeleteFunc(slices.Clone(h.queues), func(q string) bool { return !m.FailedCopy() && arrived.Has(m, q) })
		if len(h.queues) > 0 || !hadRoute {
			harms = append(harms, h)
		}
	}
	return harms
}
