package engine

import (
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A Transit says how long a consumer's settlement of a message takes to reach the queue.
// Meanwhile the channel no longer holds the delivery, and the queue counts it as unsettled.
type Transit func(ch *Channel, q *Queue, m *message.Message, how queue.Settlement) time.Duration

// A transit is a settlement that has yet to reach its queue.
type transit struct {
	numbered
	ch    *Channel
	timer clock.Timer[task]
	pending
	how queue.Settlement
}

// sendSettlement settles a batch, apart from the deliveries that take time on the way.
func (ch *Channel) sendSettlement(batch []pending, how queue.Settlement) {
	if ch.e.options.Transit != nil {
		batch = slices.DeleteFunc(batch, func(p pending) bool { return ch.startTransit(&p, how) })
	}
	ch.settle(batch, how)
}

func (ch *Channel) startTransit(p *pending, how queue.Settlement) (started bool) {
	e := ch.e
	if p.Consumer == nil {
		return false
	}
	takes := e.options.Transit(ch, p.queue, p.Msg, how)
	if takes == 0 {
		return false
	}
	t := &transit{numbered: numbered{e.nextSerial()}, ch: ch, pending: *p, how: how}
	t.timer = clock.Timer[task]{Value: t, Rank: rankTimeout + t.serial}
	ch.inTransit.add(t)
	e.clock.Set(&t.timer, e.Now()+takes)
	return true
}

func (t *transit) fire(e *Engine) bool {
	e.clock.Set(&t.timer, clock.Never)
	delete(t.ch.inTransit, t)
	t.ch.settle([]pending{t.pending}, t.how)
	return true
}
