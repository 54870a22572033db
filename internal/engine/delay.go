package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/heap"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// A postponement is a delayed-message exchange keeping a message back, as routing has found it.
type postponement struct {
	x     *Exchange
	delay time.Duration
}

// A Waiting message is in a delayed-message exchange until it is due.
type Waiting struct {
	Msg *message.Message
	Due Time

	numbered
	x *Exchange // as it was then: the message outlives it
}

func byDue(a, b Waiting) int {
	return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.serial, b.serial))
}

// A waitingRoom is a heap of the messages that wait under one exchange's name. It goes with the last.
type waitingRoom struct {
	place    Place
	messages []Waiting
	timer    clock.Timer[task]
}

// Waiting returns the first messages that wait under an exchange's name, the soonest first, and how many there are in all.
func (v *VHost) Waiting(exchange string, most int) (first []Waiting, total int) {
	r := v.e.waiting[Place{v.Name, exchange}]
	if r == nil {
		return nil, 0
	}
	first = slices.SortedFunc(slices.Values(r.messages[:min(len(r.messages), 1<<min(most, 30))]), byDue) // they lie within as many levels of the heap
	return first[:min(len(first), most)], len(r.messages)
}

// postpone starts the delays that routing has found for a message.
func (e *Engine) postpone(postponed []postponement, m *message.Message) {
	for _, h := range postponed {
		place := Place{h.x.v.Name, h.x.Name}
		r := e.waiting[place]
		if r == nil {
			r = &waitingRoom{place: place}
			r.timer.Value = r
			put(&e.waiting, place, r)
		}
		due := e.Now() + h.delay
		heap.Push(&r.messages, Waiting{m, due, numbered{e.nextSerial()}, h.x}, byDue)
		e.countCopy(m, 1)
		r.schedule(e)
		e.record(&Event{Kind: Postponed, Place: &h.x.v.place, Msg: m, Deadline: due, Detail: &Detail{Via: h.x}})
	}
}

func (r *waitingRoom) schedule(e *Engine) {
	if len(r.messages) == 0 {
		delete(e.waiting, r.place)
		return
	}
	r.timer.Rank = rankDelay + r.messages[0].serial
	e.clock.Set(&r.timer, r.messages[0].Due)
}

// fire routes the first message. Its publisher had its confirm long ago, and hears of no refusal.
func (r *waitingRoom) fire(e *Engine) bool {
	w := heap.Pop(&r.messages, byDue)
	e.countCopy(w.Msg, -1)
	r.schedule(e)
	m := exchange.AfterDelay(w.Msg)
	queues := e.router.route(w.x.withPresentBindings(), m)
	event := Event{Kind: Released, Place: &w.x.v.place, Msg: m, Fate: Routed, Detail: &Detail{}}
	if len(queues) == 0 {
		event.Fate, event.Lost, event.Detail = Unroutable, true, cmp.Or(e.router.describeDeadEnd(), event.Detail)
	}
	event.Detail.Via = w.x
	if w.x.v.exchanges[w.x.Name] == nil {
		event.Why = ExchangeGone
	}
	e.recordRouted(&event, nil, queues)
	for _, q := range queues {
		q.enqueue(queue.Publisher{}, m, false)
	}
	return true
}

// withPresentBindings returns the exchange, or if it has been deleted a copy with the bindings of whichever now has its name.
func (x *Exchange) withPresentBindings() *Exchange {
	present := x.v.exchanges[x.Name]
	if present == x || present == nil {
		return x
	}
	old := &Exchange{Name: x.Name, Kind: x.Kind, Args: x.Args, Policy: x.Policy, v: x.v, bindings: present.bindings}
	old.exchange, old.router = old, x.newRouter()
	for _, b := range present.Bindings() {
		own := b.Binding
		old.router.Bind(&own)
	}
	return old
}
