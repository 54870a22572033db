package explain

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// followHeld counts the at-least-once dead letters that reach no queue, each once.
func (w *Warnings) followHeld(ev *engine.Event, q *engine.Queue) {
	t, letter := w.tallies.find(CodeHeldLetter, q), ev.Msg
	switch {
	case ev.Fate != engine.Held:
		if t != nil {
			delete(t.held, letter.Number)
		}
		return
	case ev.Detail != nil: // it has been tried, and has no route
		t = w.tallies.of(CodeHeldLetter, q)
	case t == nil || hasRoute(q, letter): // it may wait its turn behind those, untried
		return
	}
	if t.count == 0 {
		t.words = func(n int) (cause, fix string) { return heldWords(q, letter, n) }
	}
	if !t.held[letter.Number] {
		put(&t.held, letter.Number, true)
		t.count++
	}
}

// hasRoute reports whether a message would get anywhere as the queue's dead letter.
func hasRoute(q *engine.Queue, m *message.Message) bool {
	x := deadLetterExchange(q)
	if x == nil {
		return false
	}
	p := x.Probe(asLetter(q, m))
	return len(p.Queues) > 0 || p.Detours
}

// asLetter returns the message with the key that the queue would dead-letter it by.
func asLetter(q *engine.Queue, m *message.Message) *message.Message {
	key := q.Config.Get(queue.DeadLetterRoutingKey)
	if key == nil {
		return m
	}
	letter := *m
	letter.Key, letter.Path = key.Text(), nil
	return &letter
}

func heldWords(q *engine.Queue, first *message.Message, n int) (cause, fix string) {
	if q.HeldCount() == 0 && !q.Deleted() { // they have found a route since
		return "", ""
	}
	return fmt.Sprintf("queue %q has held %s with no route, first %s for %s: under at-least-once a letter waits, not counted as ready, until something binds it",
			q.Name, count(n, "dead letter"), Label(first), address(first)),
		"bind a queue that the key reaches, and declare the exchange if it is missing; the letters go at the next retry"
}
