package quorum

import (
	"iter"

	"github.com/rabbitsim/rabbitsim/internal/core/deque"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// The lanes of a readyList.
const (
	returned = iota
	high
	normal
	lanes
)

const (
	highestNormal = 4 // priority
	normalsTurn   = 2 // every third dequeue
)

// readyList serves returned messages first, then two of high priority for each normal one.
type readyList struct {
	lanes [lanes]deque.Deque[queue.Entry]
	turn  int
	len   int
	bytes int64
}

func laneOf(e *queue.Entry) int {
	if e.Msg.Priority > highestNormal {
		return high
	}
	return normal
}

func (r *readyList) push(lane int, e queue.Entry) {
	r.lanes[lane].Push(e)
	r.len++
	r.bytes += e.Size()
}

// choose returns the lane of the next entry, had so many been taken from each
// already, and the turn after it.
func (r *readyList) choose(taken [lanes]int, turn int) (lane, nextTurn int) {
	has := func(lane int) bool { return taken[lane] < r.lanes[lane].Len() }
	if has(returned) {
		return returned, turn
	}
	nextTurn = (turn + 1) % (normalsTurn + 1)
	// Even on the normal lane's turn, a high-priority message that is older goes first.
	if !has(high) || turn == normalsTurn && has(normal) &&
		r.lanes[normal].At(taken[normal]).Seq < r.lanes[high].At(taken[high]).Seq {
		return normal, nextTurn
	}
	return high, nextTurn
}

// head returns the next entry to leave; the list must not be empty.
func (r *readyList) head() *queue.Entry {
	lane, _ := r.choose([lanes]int{}, r.turn)
	return r.lanes[lane].At(0)
}

func (r *readyList) pop() queue.Entry {
	var lane int
	lane, r.turn = r.choose([lanes]int{}, r.turn)
	e := r.lanes[lane].Pop()
	r.len--
	r.bytes -= e.Size()
	return e
}

// ahead returns an entry that a new one in the lane would wait behind, or nil.
func (r *readyList) ahead(lane int) *queue.Entry {
	for ; lane >= returned; lane-- {
		if l := &r.lanes[lane]; l.Len() > 0 {
			return l.At(l.Len() - 1)
		}
	}
	return nil
}

// overtaken returns the first entry that a new one in the lane may go ahead of, or nil.
func (r *readyList) overtaken(lane int) *queue.Entry {
	if lane == high && r.lanes[normal].Len() > 0 {
		return r.lanes[normal].At(0)
	}
	return nil
}

func (r *readyList) all() iter.Seq[queue.Delivery] {
	return func(yield func(queue.Delivery) bool) {
		var taken [lanes]int
		lane, turn := 0, r.turn
		for range r.len {
			lane, turn = r.choose(taken, turn)
			if !yield(delivery(*r.lanes[lane].At(taken[lane]))) {
				return
			}
			taken[lane]++
		}
	}
}
