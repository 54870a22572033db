package engine

import (
	"cmp"

	"github.com/rabbitsim/rabbitsim/internal/core/heap"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// A stall is a consumer that its queue passes over until the channel can receive again.
type stall struct {
	queue    *Queue
	consumer *queue.Consumer
	// serial is the queue's, so that comparing stalls follows no pointer.
	lap, serial, number uint64
}

// stalls are a channel's. Its queues take turns, in the order of their declaration, where RabbitMQ draws lots.
type stalls struct {
	waiting []stall // a heap
	count   uint64
	// served is the serial number of the queue that last delivered, in that lap round the queues.
	served, lap uint64
}

func byTurn(a, b stall) int {
	return cmp.Or(cmp.Compare(a.lap, b.lap), cmp.Compare(a.serial, b.serial), cmp.Compare(a.number, b.number))
}

func (s *stalls) serve(q *Queue) {
	if q.serial < s.served {
		s.lap++
	}
	s.served = q.serial
}

func (s *stalls) add(q *Queue, c *queue.Consumer) {
	s.count++
	next := stall{q, c, s.lap, q.serial, s.count}
	if q.serial <= s.served {
		next.lap++
	}
	heap.Push(&s.waiting, next, byTurn)
}

// resumeBatch is how many queues can hear together that a channel has room, as all do in RabbitMQ.
// If more wait, they hear in turn while the room lasts, or each ack would cost as much as the channel has queues.
const resumeBatch = 32

// resume gives the stalled consumers back to their queues, while the channel can receive.
func (ch *Channel) resume() {
	for s := &ch.stalls; len(s.waiting) > 0 && !ch.forQueues.Window.Full(); {
		var queues [resumeBatch]*Queue
		var groups [resumeBatch][]*queue.Consumer
		n, batch := 0, resumeBatch
		if len(s.waiting) > resumeBatch {
			batch = 1
		}
		for ; n < batch && len(s.waiting) > 0; n++ {
			for queues[n] = s.waiting[0].queue; len(s.waiting) > 0 && s.waiting[0].queue == queues[n]; {
				groups[n] = append(groups[n], heap.Pop(&s.waiting, byTurn).consumer)
			}
		}
		for i, q := range queues[:n] {
			if q.machine != nil {
				q.machine.Resume(ch.e.Now(), groups[i], q.effects())
				q.collect()
			}
		}
		if ch.forQueues.AtLimit() {
			return
		}
	}
}
