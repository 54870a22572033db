package explain

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// An unusedPrefetch is one that was set after the channel's last consumer started.
type unusedPrefetch struct {
	prefetch int
	// excess has what each consumer has been sent beyond it, and where that is counted.
	excess map[*engine.Consumer]excess
}

type excess struct {
	deliveries int
	tally      *tally
	// raised says that the new prefetch is the larger, so that nothing is sent beyond it.
	raised bool
}

// followPrefetch counts what the channel's consumers hold beyond a new prefetch.
func (w *Warnings) followPrefetch(ch *engine.Channel) {
	w.forgetUnusedPrefetch(ch)
	p := &unusedPrefetch{prefetch: ch.Stats().Prefetch}
	for _, c := range ch.Consumers() {
		put(&w.prefetches, ch, p)
		if c.Prefetch > 0 && !c.AutoAck && (p.prefetch == 0 || p.prefetch > c.Prefetch) {
			w.countRaise(p, c)
		} else {
			w.countExcess(p, c, c.Held-p.prefetch)
		}
	}
}

func (w *Warnings) countRaise(p *unusedPrefetch, c *engine.Consumer) {
	t := w.tallies.of(CodePrefetchLate, c.Queue)
	if t.count == 0 {
		cause := fmt.Sprintf("consumer %q of queue %q keeps its prefetch of %d, though its channel has set %d since: a prefetch applies only to consumers that start after it",
			c.Tag, c.Queue.Name, c.Prefetch, p.prefetch)
		t.words = func(int) (string, string) { return cause, "cancel the consumer and start it again" }
	}
	t.count++
	put(&p.excess, c, excess{1, t, true})
}

// followDelivery is for one that needs an answer, which its channel is about to hold.
func (w *Warnings) followDelivery(ev *engine.Event, ch *engine.Channel) {
	if ch.UnackedCount() == 0 && ch.Conn() != nil {
		w.clients.of(ch.Conn()).holder = ch
	}
	if len(w.prefetches) == 0 {
		return
	}
	if p, c := w.prefetches[ch], ch.Consumer(ev.Consumer); p != nil && c != nil && c.Held >= p.prefetch {
		w.countExcess(p, c, 1)
	}
}

func (w *Warnings) countExcess(p *unusedPrefetch, c *engine.Consumer, deliveries int) {
	if deliveries <= 0 || p.prefetch == 0 {
		return
	}
	t := w.tallies.of(CodePrefetchLate, c.Queue)
	if t.count == 0 {
		tag, name, prefetch := c.Tag, c.Queue.Name, p.prefetch // the consumer would keep its connection alive
		t.words = func(n int) (cause, fix string) {
			return fmt.Sprintf("consumer %q of queue %q got %s beyond the prefetch of %d: a prefetch applies only to consumers that start after it",
				tag, name, count(n, "message"), prefetch), "set the prefetch before the consumer starts"
		}
	}
	t.count += deliveries
	put(&p.excess, c, excess{p.excess[c].deliveries + deliveries, t, false})
}

// forgetUnusedPrefetch withdraws those counts: the prefetch was meant for a consumer yet to come, or has been replaced.
func (w *Warnings) forgetUnusedPrefetch(ch *engine.Channel) {
	p := w.prefetches[ch]
	if p == nil {
		return
	}
	for c, e := range p.excess {
		if e.raised || !c.Cancelled || c.Held > 0 {
			e.tally.count = max(e.tally.count-e.deliveries, 0)
		}
	}
	delete(w.prefetches, ch)
}
