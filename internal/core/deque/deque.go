// Package deque provides a list with two ends and indexed access.
package deque

// keep is the capacity below which a deque does not bother to shrink.
const keep = 1024

// A Deque is a ring buffer that grows and shrinks. The zero value is empty.
type Deque[T any] struct {
	items   []T // its length is a power of two
	head, n int
}

// Len returns the number of items.
func (d *Deque[T]) Len() int { return d.n }

// At returns the i'th item from the front. It is valid until the deque changes.
func (d *Deque[T]) At(i int) *T { return &d.items[(d.head+i)&(len(d.items)-1)] }

// Push adds an item at the back.
func (d *Deque[T]) Push(item T) { *d.Add() = item }

// Add adds a zero item at the back, to be filled in place.
func (d *Deque[T]) Add() *T {
	if d.n == len(d.items) {
		d.resize(max(4, 2*d.n))
	}
	d.n++
	return d.At(d.n - 1)
}

// PushFront adds an item at the front.
func (d *Deque[T]) PushFront(item T) {
	if d.n == len(d.items) {
		d.resize(max(4, 2*d.n))
	}
	d.head = (d.head - 1) & (len(d.items) - 1)
	d.items[d.head] = item
	d.n++
}

// DropBack removes the item at the back, which must exist.
func (d *Deque[T]) DropBack() {
	var zero T
	d.n--
	*d.At(d.n) = zero
}

// Pop removes the item at the front, which must exist, and returns it.
func (d *Deque[T]) Pop() T {
	item := d.items[d.head]
	d.Drop()
	return item
}

// Drop is Pop for an item that is no longer needed.
func (d *Deque[T]) Drop() {
	var zero T
	d.items[d.head] = zero
	d.head = (d.head + 1) & (len(d.items) - 1)
	d.n--
	if len(d.items) > keep && d.n < len(d.items)/8 {
		d.resize(len(d.items) / 4)
	}
}

func (d *Deque[T]) resize(size int) {
	items := make([]T, size)
	n := copy(items[:d.n], d.items[d.head:])
	copy(items[n:d.n], d.items)
	d.items, d.head = items, 0
}
