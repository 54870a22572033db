package quorum

import (
	"iter"
	"math/bits"

	"github.com/rabbitsim/rabbitsim/clock"
	"github.com/rabbitsim/rabbitsim/internal/core/deque"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
)

// The lanes of a readyList. With strict priorities, those after returned are the levels from the highest down.
const (
	returned = iota
	high
	normal
)

const (
	highestNormal = 4 // priority, and that of a message with none
	highestStrict = 31
	normalsTurn   = 2 // every third dequeue
)

// readyList serves returned messages first, and then the others as the broker's Priorities say.
type readyList struct {
	priorities queue.Priorities
	properties bool // count as bytes
	lanes      []deque.Deque[queue.Entry]
	used       uint64 // has a bit for each lane that is not empty
	turn       int
	len        int
	bytes      int64
}

func newReadyList(rules *queue.Rules) readyList {
	lanes := normal + 1
	if rules.Priorities == queue.StrictPriorities {
		lanes = high + highestStrict + 1
	}
	return readyList{priorities: rules.Priorities, properties: rules.PropertiesCount, lanes: make([]deque.Deque[queue.Entry], lanes)}
}

func (r *readyList) strict() bool { return r.priorities == queue.StrictPriorities }

// size is what a message counts towards a byte limit.
func (r *readyList) size(m *message.Message) int64 {
	if r.properties {
		return int64(len(m.Body) + m.PropertySize())
	}
	return int64(len(m.Body))
}

func (r *readyList) laneOf(m *message.Message) int {
	switch {
	case r.strict() && m.Flags&message.HasPriority == 0:
		return high + highestStrict - highestNormal
	case r.strict():
		return high + highestStrict - min(int(m.Priority), highestStrict)
	case r.priorities == queue.TwoPriorities && m.Priority > highestNormal:
		return high
	}
	return normal
}

// Rank implements queue.Ranker.
func (q *machine) Rank(priority uint8) int {
	return -q.ready.laneOf(&message.Message{Priority: priority, Flags: message.HasPriority})
}

// LowestRank implements queue.Ranker.
func (q *machine) LowestRank() int { return 1 - bits.Len64(q.ready.used) }

func (r *readyList) push(lane int, e queue.Entry) {
	r.lanes[lane].Push(e)
	r.used |= 1 << lane
	r.len++
	r.bytes += r.size(e.Msg)
}

// choose returns the lane of the next entry and the turn after it, if only the
// used lanes were left, and so many had been taken from the high and the normal one.
func (r *readyList) choose(used uint64, highs, normals, turn int) (lane, nextTurn int) {
	lane = bits.TrailingZeros64(used)
	if lane == returned || r.strict() {
		return lane, turn
	}
	// Even on the normal lane's turn, a high-priority message that is older goes first.
	if lane == high && turn == normalsTurn && used&(1<<normal) != 0 && r.lanes[normal].At(normals).Seq < r.lanes[high].At(highs).Seq {
		lane = normal
	}
	return lane, (turn + 1) % (normalsTurn + 1)
}

// head returns the next entry to leave; the list must not be empty.
func (r *readyList) head() *queue.Entry {
	lane, _ := r.choose(r.used, 0, 0, r.turn)
	return r.lanes[lane].At(0)
}

func (r *readyList) pop() queue.Entry {
	var lane int
	lane, r.turn = r.choose(r.used, 0, 0, r.turn)
	return r.take(lane)
}

func (r *readyList) take(lane int) queue.Entry {
	e := r.lanes[lane].Pop()
	if r.lanes[lane].Len() == 0 {
		r.used &^= 1 << lane
	}
	r.len--
	r.bytes -= r.size(e.Msg)
	return e
}

// popOverdue takes the next entry that expires: the head, or with strict
// priorities the head of any lane. Those that have been kept waiting go lane by
// lane. Those due just now go by arrival, as in RabbitMQ they are moments apart.
func (r *readyList) popOverdue(now queue.Time) queue.Entry {
	if !r.strict() {
		return r.pop()
	}
	oldest := -1
	for used := r.used; used != 0; used &= used - 1 {
		lane := bits.TrailingZeros64(used)
		if e := r.lanes[lane].At(0); e.Deadline < now {
			return r.take(lane)
		} else if e.Deadline == now && (oldest < 0 || e.Seq < r.lanes[oldest].At(0).Seq) {
			oldest = lane
		}
	}
	return r.take(oldest)
}

// deadline is when popOverdue next has an entry.
func (r *readyList) deadline() queue.Time {
	if r.len > 0 && !r.strict() {
		return r.head().Deadline
	}
	first := clock.Never
	for used := r.used; used != 0; used &= used - 1 {
		first = min(first, r.lanes[bits.TrailingZeros64(used)].At(0).Deadline)
	}
	return first
}

// ahead returns an entry that a new one in the lane could not expire before, or nil.
func (r *readyList) ahead(lane int) *queue.Entry {
	for ; lane >= returned; lane-- {
		if l := &r.lanes[lane]; l.Len() > 0 {
			return l.At(l.Len() - 1)
		} else if r.strict() {
			break
		}
	}
	return nil
}

// overtaken returns the first entry that a new one in the lane may keep from expiring, or nil.
func (r *readyList) overtaken(lane int) *queue.Entry {
	if lane == high && !r.strict() && r.lanes[normal].Len() > 0 {
		return r.lanes[normal].At(0)
	}
	return nil
}

func (r *readyList) all() iter.Seq[queue.Entry] {
	return func(yield func(queue.Entry) bool) {
		var taken [high + highestStrict + 1]int
		for lane, turn, used := 0, r.turn, r.used; used != 0; {
			lane, turn = r.choose(used, taken[high], taken[normal], turn)
			if !yield(*r.lanes[lane].At(taken[lane])) {
				return
			}
			taken[lane]++
			if taken[lane] == r.lanes[lane].Len() {
				used &^= 1 << lane
			}
		}
	}
}
