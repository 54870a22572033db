package simtest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/observe/ledger"
	"github.com/rabbitsim/rabbitsim/sim"
)

// How much a failure shows.
const (
	shownBodies  = 20
	shownStories = 5
	shownEvents  = 30 // of the trace, and of each story
)

// explain says what was seen instead of x, and tells of the messages concerned.
func (b *Broker) explain(x expectation, seen queueState) string {
	events := b.Trace().Events
	here := func(e sim.Event) bool { return e.VHost == b.vhost && e.Queue == x.queue }

	var out strings.Builder
	fmt.Fprintf(&out, "at %v, expected queue %q %s, but ", b.elapsed(), x.queue, x.want)
	if q := seen.info; seen.exists {
		fmt.Fprintf(&out, "it has ready=%d unacked=%d consumers=%d", q.Ready, q.Unacked, q.Consumers)
		if q.Held > 0 {
			fmt.Fprintf(&out, " held-dead-letters=%d", q.Held)
		}
	} else {
		out.WriteString(b.absence(events, here))
	}
	if len(seen.bodies) > 0 {
		out.WriteString(" and holds " + list(seen.bodies))
	}

	var concerned []uint64
	for _, body := range misplaced(x.bodies, seen.bodies) {
		found := latest(events, func(e sim.Event) bool { return e.Body == body })
		if len(found) == 0 {
			fmt.Fprintf(&out, "\nthe trace has no message with the body %.200q", body)
		}
		concerned = append(concerned, found...)
	}
	if len(concerned) == 0 {
		concerned = latest(events, here)
	}
	return out.String() + b.stories(concerned)
}

func (b *Broker) absence(events []sim.Event, here func(sim.Event) bool) string {
	for _, e := range slices.Backward(events) {
		if e.Kind == sim.EventQueueDeleted && here(e) {
			return fmt.Sprintf("it has gone: at %v, %s", e.At, e.Text)
		}
	}
	var names []string
	for _, q := range b.Queues() {
		names = append(names, q.Name)
	}
	return "there is no such queue; the queues are " + list(names)
}

// misplaced returns the first few bodies that are missing or surplus, or else
// the first two that are out of order.
func misplaced(want, got []string) (bodies []string) {
	if want == nil {
		return nil
	}
	balance := map[string]int{}
	for _, body := range want {
		balance[body]++
	}
	for _, body := range got {
		balance[body]--
	}
	for _, body := range slices.Concat(want, got) {
		if balance[body] != 0 && len(bodies) < shownStories {
			bodies, balance[body] = append(bodies, body), 0
		}
	}
	for i := 0; len(bodies) == 0 && i < len(want); i++ {
		if want[i] != got[i] {
			return []string{want[i], got[i]}
		}
	}
	return bodies
}

// latest returns the numbers of the last few messages that have a matching event.
func latest(events []sim.Event, matches func(sim.Event) bool) (messages []uint64) {
	for _, e := range slices.Backward(events) {
		if e.Message != 0 && len(messages) < shownStories && matches(e) && !slices.Contains(messages, e.Message) {
			messages = append(messages, e.Message)
		}
	}
	slices.Sort(messages)
	return messages
}

// stories tells of the first few of the messages with those numbers.
func (b *Broker) stories(numbers []uint64) string {
	b.host.Lock()
	defer b.host.Unlock()
	var messages []*ledger.Message
	l := host.ViewOf(b).Stories()
	for _, n := range numbers {
		if m := l.Message(n); m != nil && !slices.Contains(messages, m) {
			messages = append(messages, m)
		}
	}
	return tell(messages, explain.Tell)
}

func tell(messages []*ledger.Message, storyOf func(*ledger.Message) explain.Story) string {
	var out strings.Builder
	for _, m := range messages[:min(len(messages), shownStories)] {
		out.WriteString("\n\n" + strings.TrimSpace(storyOf(m).Abridged(shownEvents)))
	}
	return out.String()
}

// explainLosses returns "" if there are none.
func (b *Broker) explainLosses() string {
	first, total := b.Losses()
	var numbers []uint64
	for _, e := range first {
		numbers = append(numbers, e.Message)
	}
	told := b.stories(numbers)
	if total > 0 && told == "" { // there have been too many messages since
		told = "\n\n" + sim.Trace{Events: first[:min(len(first), shownStories)]}.String()
	}
	e := b.host.Lock()
	defer b.host.Unlock()
	if b.run == nil {
		inFlight := b.ledger.LostInFlight()
		total += len(inFlight)
		for _, m := range inFlight[:min(len(inFlight), shownStories)] {
			cause, _ := m.Fate()
			told += fmt.Sprintf("\n\nmessage %s was %s.", explain.Brief(m.Msg), cause) + tell([]*ledger.Message{m}, explain.TellByPoints)[1:]
		}
	}
	if total == 0 {
		return ""
	}
	return fmt.Sprintf("at %v, expected no message to be lost, but found lost=%d%s", e.Now(), total, told)
}

func (b *Broker) endOfTrace() string {
	trace := b.Trace()
	if n := len(trace.Events) - shownEvents; n > 0 {
		trace = sim.Trace{Events: trace.Events[n:], Dropped: trace.Dropped + n}
	}
	return fmt.Sprintf("rabbitsim trace at %v:\n%v", b.elapsed(), trace)
}

func (b *Broker) elapsed() time.Duration {
	defer b.host.Unlock()
	return b.host.Lock().Now()
}

// dialHint points out the likeliest reason for a time-out.
func (b *Broker) dialHint() string {
	e := b.host.Lock()
	defer b.host.Unlock()
	switch {
	case len(e.Connections()) > 0:
		return ""
	case b.bubble != nil && !b.hasFaults(): // a run with faults follows one in which it did connect
		return "\n\nNo client is connected. In a synctest bubble the application must dial with amqp.Config{Dial: b.Dial}, or in an app amqp.Config{Dial: app.Dial}. " +
			"If it takes only a URL, give Explore the option simtest.WithTCP(), or call New outside a bubble."
	}
	return "\n\nNo client is connected."
}

func list(texts []string) string {
	if n := len(texts) - shownBodies; n > 0 {
		return fmt.Sprintf("%.200q and %d more", texts[:shownBodies], n)
	}
	return fmt.Sprintf("%.200q", texts)
}
