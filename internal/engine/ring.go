package engine

// A ring holds the latest events. Unlike a deque it grows no larger than its limit,
// and then overwrites the oldest in place, as every operation records several.
type ring struct {
	slots      []Event
	first, len int
}

func (r *ring) at(i int) *Event {
	if i += r.first; i >= len(r.slots) {
		i -= len(r.slots)
	}
	return &r.slots[i]
}

// next returns the slot of a new event, and whether the oldest is still in it.
func (r *ring) next(limit int) (slot *Event, overwrites bool) {
	if r.len == limit {
		slot = &r.slots[r.first]
		r.skip()
		return slot, true
	}
	if r.len == len(r.slots) {
		slots := make([]Event, min(max(4, 2*r.len), limit))
		copy(slots[copy(slots, r.slots[r.first:]):], r.slots[:r.first])
		r.slots, r.first = slots, 0
	}
	r.len++
	return r.at(r.len - 1), false
}

// drop lets go of the oldest.
func (r *ring) drop() {
	r.slots[r.first] = Event{}
	r.len--
	r.skip()
}

func (r *ring) skip() {
	if r.first++; r.first == len(r.slots) {
		r.first = 0
	}
}
