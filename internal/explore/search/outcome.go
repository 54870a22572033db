package search

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
	"github.com/rabbitsim/rabbitsim/internal/observe/point"
)

// An outcome is what a run has come to, in counts, so that random ids and timestamps do no harm.
type outcome struct {
	queues  map[engine.Place]*tally
	effects map[string]*effects
	// connections and the applications still running are not judged. They show that a client has yet to recover.
	connections, running int
}

// A tally is what has become of the messages of one queue. Those that have one key count once.
type tally struct {
	counts
	// read says that a consumer has had a message of it.
	read bool
	// left has the consumers that went of their own accord, and were not replaced.
	left []leaving
	ledger.Queue
}

// counts are the part of a tally that two clean runs must agree on.
type counts struct {
	// Each message is the first of these that holds: handled, still there, gone by a TTL or a limit, or so gone into another queue.
	handled, waiting, aged, passed int
	// refused are those that were rejected once they had been received before, as a consumer may do with a duplicate.
	refused int
	// unhandled are the waiting ones that are no copy of one that was handled elsewhere, and held are those of them that a consumer has had.
	unhandled, held int
	// originals counts publishes that are handled or waiting and that are no consumer's copies. publishes counts those too.
	originals, publishes int
	// copies counts all that is still there, duplicates too.
	copies     int
	duplicates int
	// failedCopies counts consumers' copies for this queue that came to nothing.
	failedCopies int
	consumers    int
}

// effects are those of one name.
type effects struct {
	keys map[string]bool
	// count is of the distinct keys, and of each call with none.
	count int
}

// A standing is how far one message has come in one queue, over all the times that it was sent.
type standing struct {
	handled, waiting, unhandled, aged, passed, refused bool
	entered, received                                  int
}

type keyIn struct {
	key   ledger.Key
	place engine.Place
}

// outcomeOf needs the lock.
func outcomeOf(e *engine.Engine, l *ledger.Ledger, left map[engine.Place][]leaving) outcome {
	o := outcome{queues: map[engine.Place]*tally{}, effects: map[string]*effects{}}
	at := func(place engine.Place) *tally {
		if o.queues[place] == nil {
			o.queues[place] = &tally{Queue: l.Queue(place), left: slices.Clone(left[place])}
		}
		return o.queues[place]
	}
	for _, v := range e.VHosts() {
		for _, q := range v.Queues() {
			at(*q.Place).consumers = q.ConsumerCount()
		}
	}
	for place := range left {
		at(place)
	}
	for in, s := range standings(l, at) {
		at(in.place).add(s)
	}
	for _, p := range l.Effects() {
		o.effectsOf(p.Subject).add(p.Key)
	}
	return o
}

// standings also counts what goes by publishes and not by keys.
func standings(l *ledger.Ledger, at func(engine.Place) *tally) map[keyIn]standing {
	all := make(map[keyIn]standing, len(l.Messages()))
	for _, m := range l.Messages() {
		if m.FailedCopy() {
			at(engine.Place{VHost: m.VHost, Name: meantFor(m)}).failedCopies++
		}
		for _, stay := range m.Stays {
			in := keyIn{m.Key, engine.Place{VHost: m.VHost, Name: stay.Queue}}
			s, t := all[in], at(in.place)
			handled, waits := stay.Handled || stay.Answered, stay.Waiting > 0
			s.handled, s.waiting = s.handled || handled, s.waiting || waits
			s.unhandled = s.unhandled || waits && !isSpare(m)
			s.aged, s.passed = s.aged || stay.Aged && !stay.PassedOn, s.passed || stay.Aged && stay.PassedOn
			s.refused = s.refused || refusedAgain(&stay)
			s.entered, s.received = s.entered+stay.Entered, s.received+stay.Received
			all[in] = s
			t.copies += stay.Waiting
			if handled || waits {
				t.publishes++
			}
			if (handled || waits) && m.CopyOf == nil {
				t.originals++
			}
		}
	}
	return all
}

func refusedAgain(s *ledger.Stay) bool { return s.Cause == ledger.Rejected && s.Received > 1 }

// isSpare reports whether a waiting message is a duplicate that has been put aside: in a queue
// that it has come through, it was handled as another publish or in an earlier delivery.
func isSpare(m *ledger.Message) bool {
	for from := m; from != nil; from = from.CopyOf {
		for i := range from.Stays {
			s := &from.Stays[i]
			if s.Waiting > 0 {
				continue
			}
			if s.Cause == ledger.Rejected && (s.Answered || refusedAgain(s)) || m.HandledAsAnother(s.Queue) {
				return true
			}
		}
	}
	return false
}

// meantFor returns the first queue that a message was routed to, or "".
func meantFor(m *ledger.Message) string {
	switch {
	case len(m.Stays) > 0:
		return m.Stays[0].Queue
	case m.Point != nil && len(m.Point.Queues) > 0:
		return m.Point.Queues[0]
	}
	return ""
}

func (t *tally) add(s standing) {
	switch {
	case s.handled:
		t.handled++
	case s.waiting:
		t.waiting++
	case s.refused:
		t.refused++
	case s.aged:
		t.aged++
	case s.passed:
		t.passed++
	}
	if s.unhandled && !s.handled {
		t.unhandled++
		t.held += min(s.received, 1)
	}
	t.read = t.read || s.received > 0
	t.duplicates += max(s.entered, s.received, 1) - 1
}

func (o outcome) effectsOf(name string) *effects {
	if o.effects[name] == nil {
		o.effects[name] = &effects{keys: map[string]bool{}}
	}
	return o.effects[name]
}

func (e *effects) add(key string) {
	if key == "" || !e.keys[key] {
		e.count++
	}
	e.keys[key] = true
}

// temporaryQueues stands for all those of a virtual host that belong to one connection, or have made-up names.
// What such a queue holds is meant to go with it, so only their consumers are judged.
const temporaryQueues = "(temporary)"

// steady returns the outcome under names that are the same in every run. It leaves out reply queues.
func (o outcome) steady(names *point.Patterns) outcome {
	merged := outcome{queues: map[engine.Place]*tally{}, effects: map[string]*effects{}, connections: o.connections, running: o.running}
	for raw, t := range o.queues {
		place := steadyPlace(names, raw)
		if t.Reply || strings.HasPrefix(raw.Name, "amq.rabbitmq.reply-to") {
			continue
		}
		if t.Flags.Has(op.Exclusive) || t.Flags.Has(op.AutoDelete) && place.Name != raw.Name {
			place.Name, t = temporaryQueues, &tally{counts: counts{consumers: t.consumers}, left: t.left}
		}
		sum := cmp.Or(merged.queues[place], &tally{})
		sum.merge(t)
		merged.queues[place] = sum
	}
	for name, e := range o.effects {
		sum := merged.effectsOf(names.Steady(name))
		sum.count += e.count
		maps.Copy(sum.keys, e.keys)
	}
	return merged
}

func steadyPlace(names *point.Patterns, raw engine.Place) engine.Place {
	return engine.Place{VHost: names.Steady(raw.VHost), Name: names.Steady(raw.Name)}
}

func (t *tally) merge(other *tally) {
	a, b := &t.counts, &other.counts
	a.handled, a.waiting, a.aged, a.passed = a.handled+b.handled, a.waiting+b.waiting, a.aged+b.aged, a.passed+b.passed
	a.refused, a.unhandled, a.held = a.refused+b.refused, a.unhandled+b.unhandled, a.held+b.held
	a.originals, a.publishes, a.copies = a.originals+b.originals, a.publishes+b.publishes, a.copies+b.copies
	a.duplicates, a.failedCopies, a.consumers = a.duplicates+b.duplicates, a.failedCopies+b.failedCopies, a.consumers+b.consumers
	t.read, t.left = t.read || other.read, append(t.left, other.left...)
}

// of returns the tally of a queue, which is empty if there never was one.
func (o outcome) of(place engine.Place) *tally { return cmp.Or(o.queues[place], &tally{}) }

func (o outcome) countOf(effect string) int {
	if e := o.effects[effect]; e != nil {
		return e.count
	}
	return 0
}

// covers compares two outcomes by their sums, for runs whose names cannot yet be matched.
func (o outcome) covers(other outcome) bool {
	sums := func(o outcome) (messages, effects int) {
		for _, t := range o.queues {
			messages += t.handled + t.aged
		}
		for _, e := range o.effects {
			effects += e.count
		}
		return messages, effects
	}
	messages, effects := sums(o)
	otherMessages, otherEffects := sums(other)
	return messages >= otherMessages && effects >= otherEffects && o.consumers() >= other.consumers()
}

// towards counts the messages and effects that it has of those that are wanted.
func (o outcome) towards(want outcome) (n int) {
	for place, t := range want.queues {
		got := o.of(place)
		n += min(got.handled+got.waiting, t.handled+t.waiting) + min(got.handled, t.handled)
	}
	for name, e := range want.effects {
		n += min(o.countOf(name), e.count)
	}
	return n
}

func (o outcome) consumers() (n int) {
	for _, t := range o.queues {
		n += t.consumers
	}
	return n
}

// places lists the queues of all the outcomes, in order.
func places(all ...outcome) (list []engine.Place) {
	for _, o := range all {
		list = slices.AppendSeq(list, maps.Keys(o.queues))
	}
	slices.SortFunc(list, func(a, b engine.Place) int { return cmp.Or(cmp.Compare(a.VHost, b.VHost), cmp.Compare(a.Name, b.Name)) })
	return slices.Compact(list)
}

func effectNames(all ...outcome) (list []string) {
	for _, o := range all {
		list = slices.AppendSeq(list, maps.Keys(o.effects))
	}
	slices.Sort(list)
	return slices.Compact(list)
}
