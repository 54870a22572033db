package queue

import (
	"cmp"
	"slices"
)

// A Ring serves consumers by priority, and in turn within one priority. The
// zero value is empty.
type Ring struct {
	// fronts has the front of a circular list for each priority in use, the highest last.
	fronts []*Consumer
	turns  uint64
}

// Front returns the consumer whose turn it is, or nil.
func (r *Ring) Front() *Consumer {
	if len(r.fronts) == 0 {
		return nil
	}
	return r.fronts[len(r.fronts)-1]
}

// Has reports whether c has a place.
func (r *Ring) Has(c *Consumer) bool { return c.next != nil }

func (r *Ring) level(c *Consumer) (i int, found bool) {
	return slices.BinarySearchFunc(r.fronts, c, func(a, b *Consumer) int { return cmp.Compare(a.Priority, b.Priority) })
}

// Join adds c at the back, unless it has a place already.
func (r *Ring) Join(c *Consumer) {
	if r.Has(c) {
		return
	}
	r.turns++
	c.turn = r.turns
	if i, found := r.level(c); found {
		c.next, c.previous = r.fronts[i], r.fronts[i].previous
		c.next.previous, c.previous.next = c, c
	} else {
		c.next, c.previous = c, c
		r.fronts = slices.Insert(r.fronts, i, c)
	}
}

// Leave removes c if it is there.
func (r *Ring) Leave(c *Consumer) {
	if !r.Has(c) {
		return
	}
	if i, _ := r.level(c); c.next == c {
		r.fronts = slices.Delete(r.fronts, i, i+1)
	} else if r.fronts[i] == c {
		r.fronts[i] = c.next
	}
	c.next.previous, c.previous.next = c.previous, c.next
	c.next, c.previous = nil, nil
}

// Rotate moves the front consumer to the back.
func (r *Ring) Rotate() {
	c := r.Front()
	r.turns++
	c.turn = r.turns
	r.fronts[len(r.fronts)-1] = c.next
}

// Turns counts the places that the ring has given out.
func (r *Ring) Turns() uint64 { return r.turns }

// Turn is that count when the consumer last went to the back of a ring.
func (c *Consumer) Turn() uint64 { return c.turn }
