package engine

// A ring holds the latest events. Unlike a deque it grows no larger than its limit,
// and then overwrites the oldest in place, as every operation records several.
type ring struct {
	slots      []Event
	first, len int
}

func (r *ring) at(i int) *Event {
	i += r.first
	if i >= len(r.slots) {
		i -= len(r.slots)
	}
	return &r.slots[i]
}

// overwrite returns the slot of a new event in a full ring, which still has the oldest in it.
func (r *ring) overwrite() *Event {
	slot := &r.slots[r.first]
	r.skip()
	return slot
}

// add returns the slot of a new event in a ring that is below the limit.
func (r *ring) add(limit int) *Event {
	if r.len == len(r.slots) {
		slots := make([]Event, min(max(4, 2*r.len, min(4*r.len, 64)), limit)) // most tests fit in 64
		copy(slots[copy(slots, r.slots[r.first:]):], r.slots[:r.first])
		r.slots, r.first = slots, 0
	}
	r.len++
	return r.at(r.len - 1)
}

// drop lets go of the oldest.
func (r *ring) drop() {
	r.slots[r.first] = Event{}
	r.len--
	r.skip()
}

func (r *ring) skip() {
	r.first++
	if r.first == len(r.slots) {
		r.first = 0
	}
}
