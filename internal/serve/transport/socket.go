package transport

import (
	"net"
	"sync"
	"syscall"
	"time"
)

const (
	// linger is how long a client has, after we hang up, to read what was sent.
	// Closing at once would reset the connection and could destroy the error.
	linger = 3 * time.Second
	// maxDrain is more than a kernel buffers for one connection. It keeps a
	// publisher that never pauses from holding up an inspection for ever.
	maxDrain = 16 << 20
	// smallRead is too little to have kept anything waiting on the client's side.
	// What follows it is new, perhaps the answer to a reply, and not for drain.
	smallRead = 4 << 10
)

type readBuffer [64 << 10]byte

var readBuffers = sync.Pool{New: func() any { return new(readBuffer) }}

// socket carries a connection over the network, with a goroutine each way.
type socket struct {
	c   *Conn
	net net.Conn
	raw syscall.RawConn // nil if it cannot be used without blocking

	reading sync.Mutex // keeps bytes in order between the reader and drain
	writing bool       // the writer has a batch; guarded by c.out.mu
	wrapped wrapped    // used if raw is nil
}

// run returns when the connection is over and closed.
func (s *socket) run() {
	var writer sync.WaitGroup
	writer.Go(s.write)
	for s.read() {
		s.c.awaitRoom()
	}
	s.c.lost()
	writer.Wait()
	_ = s.net.Close()
}

// read passes input on until the connection holds too much of it, or, reporting
// false, until there will be no more.
func (s *socket) read() (open bool) {
	if s.raw == nil {
		return s.readWrapped()
	}
	for !s.c.full.Load() {
		var n int
		// Read waits, between calls, for the socket to become readable.
		err := s.raw.Read(func(fd uintptr) bool {
			n, open = s.readOnce(fd)
			return n > 0 || !open
		})
		if err != nil || !open {
			return false
		}
	}
	return true
}

// readOnce passes on input that has already arrived, and sends the replies from
// this goroutine, which saves waking the writer.
func (s *socket) readOnce(fd uintptr) (n int, open bool) {
	s.reading.Lock()
	defer s.reading.Unlock()
	buf := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buf)
	if n, open = readNow(fd, buf[:]); n > 0 {
		s.c.out.cork()
		_ = s.c.receive(buf[:n])
		s.c.sent(s.flush())
	}
	return n, open
}

// drain passes on all that the client has written so far, without waiting.
func (s *socket) drain() {
	if s.raw == nil {
		s.drainWrapped()
		return
	}
	_ = s.raw.Control(func(fd uintptr) { // it fails only once the socket is closed
		for total := 0; total < maxDrain && !s.c.full.Load(); {
			n, open := s.readOnce(fd)
			if !open {
				s.c.lost()
			}
			// One more read tells whether the client has closed since.
			if n == 0 || n < smallRead && total > 0 {
				return
			}
			total += n
		}
	})
}

// flush writes as much as the socket takes at once, and leaves the rest to the writer.
func (s *socket) flush() (n int) {
	out := &s.c.out
	out.mu.Lock()
	defer out.mu.Unlock()
	out.corked = false
	if s.writing || len(out.waiting) == 0 {
		return 0
	}
	s.writing = true
	batch := out.take()
	out.mu.Unlock()
	_ = s.raw.Control(func(fd uintptr) { n = writeNow(fd, batch) })
	out.mu.Lock()
	s.writing = false
	if n < len(batch) {
		out.waiting = append(batch[n:], out.waiting...)
	} else {
		out.recycle(batch)
	}
	if len(out.waiting) > 0 || out.ended {
		out.changed.Signal()
	}
	return n
}

func (s *socket) write() {
	for batch := s.next(nil); batch != nil; batch = s.next(batch) {
		if _, err := s.net.Write(batch); err != nil {
			s.c.lost()
			break
		}
		s.c.sent(len(batch))
	}
	if half, ok := s.net.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		_ = s.net.Close()
	}
}

// next waits for the batch after the one just written. It returns nil at the end.
func (s *socket) next(written []byte) []byte {
	out := &s.c.out
	out.mu.Lock()
	defer out.mu.Unlock()
	if written != nil {
		s.writing = false
		out.recycle(written)
	}
	for s.writing || len(out.waiting) == 0 && !out.ended {
		out.changed.Wait()
	}
	if len(out.waiting) == 0 {
		return nil
	}
	s.writing = true
	return out.take()
}

// expire ends reading and writing after so long.
func (s *socket) expire(reading, writing time.Duration) {
	s.wrapped.mu.Lock()
	defer s.wrapped.mu.Unlock()
	s.wrapped.expired = true
	_ = s.net.SetReadDeadline(time.Now().Add(reading))
	_ = s.net.SetWriteDeadline(time.Now().Add(writing))
}
