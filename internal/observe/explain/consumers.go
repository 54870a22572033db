package explain

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// checkConsumer looks at one that has just started.
func (w *Warnings) checkConsumer(c *engine.Consumer, types queue.Types) {
	if len(c.Args) > 0 {
		w.checkNames(consumerOwner(c.Queue), c.Args, types)
		w.checkOffset(c)
	}
	q := c.Queue
	yields := q.Type.Replicated && !q.Host().Rules().SuccessionByAge
	if active, _ := q.SingleActive(); active != nil && c.Priority > active.Priority && !yields {
		w.add(CodePriorityIgnored, *q.Place, "consumer",
			fmt.Sprintf("consumer %q of %s queue %q stands by, though its x-priority of %d is above the %d of %q: a priority does not displace the single active consumer",
				c.Tag, q.Type.Name, q.Name, c.Priority, active.Priority, active.Tag),
			"use a quorum queue of RabbitMQ 4, where it does, or start the preferred consumer first")
	}
}

// followCancel notes a queue with a single active consumer whose next delivery may overtake those of the one that has left.
func (w *Warnings) followCancel(q *engine.Queue) {
	if _, single := q.SingleActive(); single && q.UnackedCount() > 0 {
		put(&w.handovers, q, true)
	}
}

// checkHandover is for the first delivery after that.
func (w *Warnings) checkHandover(ev *engine.Event, ch *engine.Channel, q *engine.Queue) {
	delete(w.handovers, q)
	if c := ch.Consumer(ev.Consumer); c != nil && q.UnackedCount() > c.Held {
		w.add(CodeHandover, *q.Place, "",
			fmt.Sprintf("at %v, queue %q delivered message %s to its next single active consumer %q while the cancelled one still held %s, so they are handled out of order",
				ev.At, q.Name, Label(ev.Msg), c.Tag, count(q.UnackedCount()-c.Held, "earlier message")),
			"settle its deliveries before the cancel, or close its channel instead, which gives them back first")
	}
}
