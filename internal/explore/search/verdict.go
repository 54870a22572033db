package search

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
)

// A Verdict is a way in which a run falls short of the clean ones. Package simtest documents them.
type Verdict string

// The verdicts.
const (
	Lost       Verdict = "lost"
	Stranded   Verdict = "stranded"
	Repeated   Verdict = "repeated"
	Duplicated Verdict = "duplicated"
)

// A shortfall is one verdict on one queue or effect.
type shortfall struct {
	Verdict
	// effect is "" for a queue's.
	effect    string
	place     engine.Place
	got, want int
	// ofConsumers says that the numbers count those, and ofCopies that got counts failed copies.
	ofConsumers, ofCopies bool
	// message is the one harmed, or nil. cause says what became of it, if that is known.
	message *ledger.Message
	cause   ledger.Cause
	// key is that of an effect that is missing, or "".
	key string
}

func (f *shortfall) name() string {
	if f.effect != "" {
		return f.effect
	}
	return f.place.Name
}

// shortfalls compares two outcomes by their counts alone.
func (s *spec) shortfalls(want, got outcome) (all []shortfall) {
	for _, place := range places(want, got) {
		if !s.unjudged[place] {
			all = append(all, compareQueue(place, want.of(place), got.of(place))...)
		}
	}
	for _, name := range effectNames(want, got) {
		f := shortfall{Verdict: Lost, effect: name, got: got.countOf(name), want: want.countOf(name)}
		// An effect that no clean run has, such as an alert, is the application's answer to the fault.
		if f.got == f.want || f.want == 0 || s.unjudgedEffects[name] {
			continue
		}
		if f.got > f.want {
			f.Verdict = Repeated
		}
		all = append(all, f)
	}
	return all
}

func compareQueue(place engine.Place, want, got *tally) (all []shortfall) {
	add := func(f shortfall) {
		f.place = place
		all = append(all, f)
	}
	ends, reached := want.handled+want.waiting, got.handled+got.waiting+got.refused
	if !want.read { // nobody is meant to read it, so time may take its messages
		ends, reached = ends+want.aged, reached+got.aged+got.passed
	}
	// Messages that are alike in all have one key, and only their publishes tell how many there are.
	alike := want.originals > want.handled+want.waiting
	switch {
	case reached < ends:
		add(shortfall{Verdict: Lost, got: reached, want: ends})
	case alike && got.publishes < want.originals && (want.read || got.aged+got.passed == 0):
		add(shortfall{Verdict: Lost, got: got.publishes, want: want.originals})
	case got.failedCopies > want.failedCopies:
		add(shortfall{Verdict: Lost, got: got.failedCopies - want.failedCopies, ofCopies: true})
	}
	switch leftNone := want.waiting == 0 && (want.read || want.aged == 0); {
	case leftNone && got.unhandled > 0:
		add(shortfall{Verdict: Stranded, got: got.unhandled})
	case leftNone && alike && got.copies > 0 && got.publishes-got.copies < want.originals:
		add(shortfall{Verdict: Stranded, got: got.copies})
	case got.consumers < want.consumers:
		add(shortfall{Verdict: Stranded, got: got.consumers, want: want.consumers, ofConsumers: true})
	}
	return all
}

// reached reports whether a run has no more to do than the clean one had at that stop.
func (s *spec) reached(want, got outcome) bool {
	for place, t := range got.queues {
		if clean := want.of(place); clean.read && t.consumers > 0 && t.copies > clean.copies && !s.unjudged[place] {
			return false
		}
	}
	return !slices.ContainsFunc(s.shortfalls(want, got), func(f shortfall) bool { return f.Verdict != Repeated })
}

// A judgement is the spec's word on one run.
type judgement struct {
	// shortfalls has the one that best explains the rest first.
	shortfalls []shortfall
	// cutShort says that the test stopped its application before that could make up for the fault.
	cutShort bool
	// duplicated has the queues with more duplicates than in the clean runs.
	duplicated []engine.Place
}

// judge needs the lock. recovery is the time that an application is owed after a fault.
func (s *spec) judge(r *Result, l *ledger.Ledger, recovery time.Duration) (j judgement) {
	got := r.end.steady(s.names)
	early := s.allowForStops(r, got, recovery)
	all := s.shortfalls(s.end, got)
	for _, place := range places(got) {
		extra := got.of(place).duplicates - s.end.of(place).duplicates
		if extra <= 0 || s.unjudged[place] {
			continue
		}
		j.duplicated = append(j.duplicated, place)
		if slices.Contains(s.options.NoDuplicates, place.Name) {
			all = append(all, shortfall{Verdict: Duplicated, place: place, got: extra})
		}
	}
	if len(all) == 0 {
		return j
	}
	s.findHarmed(all, l, got)

	// A message that waits, with leave or not, explains what is missing after it.
	waiting := 0
	for _, f := range all {
		if f.Verdict == Stranded && !f.ofConsumers {
			waiting += f.got
		}
	}
	all = slices.DeleteFunc(all, func(f shortfall) bool {
		explained := f.Verdict == Lost && waiting > 0 && f.want-f.got <= waiting*s.perInput(f.want) && (f.mayYetBeMadeUp() || f.message.LivesOn())
		return explained || slices.Contains(s.options.Accept[f.Verdict], f.name()) || f.cause != "" && s.acceptsUpstream(f)
	})
	if early {
		before := len(all)
		all = slices.DeleteFunc(all, func(f shortfall) bool { return f.mayYetBeMadeUp() })
		j.cutShort = len(all) < before
	}
	slices.SortStableFunc(all, func(a, b shortfall) int { return a.rank() - b.rank() })
	// What follows from the loss of one message is told once.
	j.shortfalls = slices.CompactFunc(all, func(a, b shortfall) bool { return a.message != nil && a.message == b.message && a.effect == b.effect })
	return j
}

// perInput returns the most of so many results that one message of the clean run can have led to.
func (s *spec) perInput(results int) int {
	inputs := max(results, 1)
	for _, t := range s.end.queues {
		if t.handled > 0 {
			inputs = min(inputs, t.handled)
		}
	}
	return (results + inputs - 1) / inputs
}

// acceptsUpstream reports whether the harmed message was lost from a queue whose losses are accepted.
func (s *spec) acceptsUpstream(f shortfall) bool {
	if f.message == nil {
		return false
	}
	_, queue := f.message.Fate()
	if queue == "" {
		queue = meantFor(f.message)
	}
	return slices.Contains(s.options.Accept[Lost], s.names.Steady(queue))
}

// mayYetBeMadeUp is false for what no more time would mend.
func (f *shortfall) mayYetBeMadeUp() bool {
	told := f.message != nil && f.message.Point != nil && f.message.Point.Confirmed && (f.cause == ledger.NeverStored || f.cause == ledger.Nacked)
	return f.Verdict == Stranded || f.Verdict == Lost && (f.cause == "" || told)
}

func (f *shortfall) rank() int {
	switch {
	case f.Verdict == Stranded && !f.ofConsumers:
		return 0
	case f.cause != "" && f.effect == "":
		return 1
	case f.Verdict == Stranded:
		return 2
	}
	return 3
}

// allowForStops counts the consumers that the test has stopped as still there. It reports whether
// the test stopped one so soon after the fault that the application may have been recovering.
func (s *spec) allowForStops(r *Result, got outcome, recovery time.Duration) (early bool) {
	for place, clean := range s.end.queues {
		if clean.consumers > 0 || len(clean.left) == 0 || place.Name == temporaryQueues {
			continue
		}
		t, last := got.of(place), clean.left[len(clean.left)-1]
		stop := r.returned
		if last.wasIdle { // it had nothing to do, so it was the test that ended it
			stop = stop.Add(-max(s.returned.Sub(last.at), 0))
		} else if len(t.left) > 0 {
			stop = t.left[len(t.left)-1].at
		}
		if stop.Sub(r.faults.Last) < recovery {
			early = true
			t.unhandled -= t.held
			t.held = 0
			continue
		}
		const slack = time.Second
		stayed := slices.ContainsFunc(t.left, func(l leaving) bool { return !l.at.Before(stop.Add(-slack)) })
		if last.wasIdle && !stayed && t.consumers == 0 && got.queues[place] != nil {
			t.consumers = -1 // fewer than the none that the clean run ends with
		}
	}
	return early
}

// findHarmed gives each shortfall its message.
func (s *spec) findHarmed(all []shortfall, l *ledger.Ledger, got outcome) {
	harms, seen := harmsOf(l), map[harmKind]int{}
	harms = slices.DeleteFunc(harms, func(h harm) bool {
		kind := s.kindOf(h)
		seen[kind]++
		return seen[kind] <= s.usual[kind] || s.unjudged[kind.place]
	})
	for i := range all {
		f := &all[i]
		is := func(m *ledger.Message, queue string) bool {
			return steadyPlace(s.names, engine.Place{VHost: m.VHost, Name: queue}) == f.place
		}
		switch f.Verdict {
		case Lost:
			own := slices.IndexFunc(harms, func(h harm) bool {
				return slices.ContainsFunc(h.queues, func(q string) bool { return is(h.message, q) })
			})
			if own < 0 {
				own = slices.IndexFunc(harms, func(h harm) bool { return !s.isChatter(h) })
			}
			if own >= 0 {
				f.message, f.cause = harms[own].message, harms[own].cause
			}
			f.key = s.missingKey(f.effect, got)
		case Stranded:
			f.message = first(l, func(m *ledger.Message, stay ledger.Stay) bool {
				return !f.ofConsumers && stay.Waiting > 0 && !stay.Handled && !stay.Answered && is(m, stay.Queue)
			})
		case Duplicated:
			keys := map[ledger.Key]bool{}
			f.message = first(l, func(m *ledger.Message, stay ledger.Stay) bool {
				again := is(m, stay.Queue) && stay.Entered > 0 && (keys[m.Key] || stay.Received > 1)
				keys[m.Key] = keys[m.Key] || is(m, stay.Queue) && stay.Entered > 0
				return again
			})
		}
	}
}

func first(l *ledger.Ledger, matches func(*ledger.Message, ledger.Stay) bool) *ledger.Message {
	for _, m := range l.Messages() {
		if slices.ContainsFunc(m.Stays, func(s ledger.Stay) bool { return matches(m, s) }) {
			return m
		}
	}
	return nil
}

func (s *spec) missingKey(effect string, got outcome) string {
	if !s.steadyKeys[effect] {
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(s.end.effects[effect].keys)) {
		if e := got.effects[effect]; e == nil || !e.keys[key] {
			return key
		}
	}
	return ""
}

// String says what is wrong in a sentence or two, which begin with the verdict.
func (f *shortfall) String() string {
	text, queue := string(f.Verdict)+": ", describeQueue(f.place)
	switch {
	case f.effect != "":
		text += fmt.Sprintf("effect %q took place %s, but %s in the clean run.", f.effect, times(f.got), times(f.want))
		if f.key != "" {
			text += fmt.Sprintf(" The one for %.60q is missing.", f.key)
		}
	case f.Verdict == Duplicated:
		text += fmt.Sprintf("%s had %s more than in the clean run.", queue, count(f.got, "duplicate"))
	case f.ofConsumers:
		shift := max(-f.got, 0) // see allowForStops
		text += fmt.Sprintf("%s ends with %s, but with %d in the clean run.", queue, count(f.got+shift, "consumer"), f.want+shift)
	case f.Verdict == Stranded:
		text += fmt.Sprintf("%s is left with %s never handled, where the clean run left none.", queue, count(f.got, "message"))
	case f.ofCopies:
		text += fmt.Sprintf("a consumer's copy of a message never reached its end in %s, and the original is gone.", queue)
	case f.want == 1:
		text += fmt.Sprintf("the one message for %s never reached its end there.", queue)
	default:
		text += fmt.Sprintf("%d of %d messages reached their end in %s.", f.got, f.want, queue)
	}
	switch {
	case f.message == nil && f.Verdict == Lost && f.effect == "":
		text += " What is missing never reached the broker."
	case f.message == nil:
	case f.cause != "":
		text += fmt.Sprintf(" Message %s was %s.", explain.Brief(f.message.Msg), f.cause)
	case f.Verdict == Stranded:
		text += fmt.Sprintf(" Message %s still waits.", explain.Brief(f.message.Msg))
	}
	return text
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
