package simtest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/sim"
)

// How much a failure shows.
const (
	shownBodies  = 20
	shownStories = 5
	shownEvents  = 30 // of the trace, and of each story
)

// explain says what was seen instead of x, and tells of the messages concerned.
func (b *Broker) explain(x expectation, seen sighting) string {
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
	return out.String() + stories(concerned, events, nil)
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

// stories tells of the first few messages. If the trace has none of a message's
// losses any more, they come from kept.
func stories(messages []uint64, events, kept []sim.Event) string {
	var out strings.Builder
	var told []uint64
	for _, n := range messages {
		if len(told) == shownStories || slices.Contains(told, n) {
			continue
		}
		told = append(told, n)
		other := func(e sim.Event) bool { return e.Message != n }
		own := slices.DeleteFunc(slices.Clone(events), other)
		if !slices.ContainsFunc(own, func(e sim.Event) bool { return e.Lost }) {
			own = append(slices.DeleteFunc(slices.Clone(kept), other), own...)
		}
		own = own[max(0, len(own)-shownEvents):]
		out.WriteString("\n\n" + strings.TrimSpace(sim.Story{Events: own, Partial: own[0].Kind != sim.EventPublished}.String()))
	}
	return out.String()
}

func (b *Broker) explainLosses(first []sim.Event, total int) string {
	var messages []uint64
	for _, e := range first {
		messages = append(messages, e.Message)
	}
	return fmt.Sprintf("at %v, expected no message to be lost, but found lost=%d", b.elapsed(), total) +
		stories(messages, b.Trace().Events, first)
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
	case b.bubble != nil:
		return "\n\nNo client is connected. In a synctest bubble the application must dial with amqp.Config{Dial: b.Dial}."
	}
	return "\n\nNo client is connected."
}

func list(texts []string) string {
	if n := len(texts) - shownBodies; n > 0 {
		return fmt.Sprintf("%.200q and %d more", texts[:shownBodies], n)
	}
	return fmt.Sprintf("%.200q", texts)
}
