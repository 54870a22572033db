package transport

import (
	"sync"
	"sync/atomic"
)

// maxSpare is the largest buffer that a connection keeps for reuse.
const maxSpare = 4 * Window

// output holds the bytes on their way to a client. Frames are added under the
// broker's lock and taken without it, so that a slow client delays nobody.
type output struct {
	mu      sync.Mutex
	changed sync.Cond
	waiting []byte
	spare   []byte
	corked  bool // whoever is adding will flush, so the writer need not wake
	ended   bool // nothing more will be added

	unsent atomic.Int64 // waiting, or taken and not yet written
}

// begin returns the buffer to append frames to; end takes it back.
func (o *output) begin() []byte {
	o.mu.Lock()
	return o.waiting
}

func (o *output) end(buf []byte) {
	if !o.ended {
		o.unsent.Add(int64(len(buf) - len(o.waiting)))
		o.waiting = buf
	}
	wake := !o.corked
	o.mu.Unlock()
	if wake {
		o.changed.Signal()
	}
}

func (o *output) cork() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.corked = true
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ended = true
	o.changed.Broadcast()
}

// take removes all that is waiting. The caller holds mu.
func (o *output) take() []byte {
	batch := o.waiting
	o.waiting, o.spare = o.spare, nil
	return batch
}

// recycle keeps a batch that has been written. The caller holds mu.
func (o *output) recycle(batch []byte) {
	if cap(batch) <= maxSpare {
		o.spare = batch[:0]
	}
}
