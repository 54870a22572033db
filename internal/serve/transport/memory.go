package transport

import (
	"io"
	"net"
	"os"
	"time"
)

// memoryConn is the client's end of a connection with no socket. Write runs the
// broker before it returns, so nothing is ever in flight towards the broker, and
// Read waits on a sync.Cond, which testing/synctest counts as durably blocked.
type memoryConn struct {
	c        *Conn
	inBubble bool

	// Guarded by c.out.mu.
	batch         []byte
	read          int // how much of batch the client has had
	closed        bool
	sawEOF        bool
	readDeadline  time.Time
	expired       bool // the read deadline is known to have passed
	writeDeadline time.Time
	alarm         *time.Timer
	alarmAt       time.Time // zero unless the alarm is set
}

func (m *memoryConn) Read(p []byte) (int, error) {
	n, err := m.await(p)
	m.c.sent(n)
	return n, err
}

func (m *memoryConn) await(p []byte) (int, error) {
	out := &m.c.out
	out.mu.Lock()
	defer out.mu.Unlock()
	for {
		switch {
		case m.closed:
			return 0, m.failure("read", net.ErrClosed)
		case m.expired, m.inBubble && passed(m.readDeadline): // there the alarm could race with what comes at the same instant
			return 0, m.failure("read", os.ErrDeadlineExceeded)
		case m.read < len(m.batch) || len(p) == 0:
			n := copy(p, m.batch[m.read:])
			m.read += n
			return n, nil
		case len(out.waiting) > 0:
			out.recycle(m.batch)
			m.batch, m.read = out.take(), 0
		case out.ended:
			m.sawEOF = true
			return 0, io.EOF
		default:
			out.changed.Wait()
		}
	}
}

// watchDeadline spares each read a look at the clock. Clients put the deadline
// back after every frame, so an alarm that is early is left alone.
func (m *memoryConn) watchDeadline() {
	if m.expired = false; m.closed || m.readDeadline.IsZero() || !m.alarmAt.IsZero() && !m.alarmAt.After(m.readDeadline) {
		return
	}
	m.stopAlarm()
	if m.expired = passed(m.readDeadline); m.expired {
		m.c.out.changed.Broadcast()
		return
	}
	m.alarmAt = m.readDeadline
	m.alarm = time.AfterFunc(time.Until(m.alarmAt), func() {
		m.c.out.mu.Lock()
		defer m.c.out.mu.Unlock()
		m.stopAlarm()
		m.watchDeadline()
	})
}

func (m *memoryConn) stopAlarm() {
	if m.alarm != nil {
		m.alarm.Stop()
	}
	m.alarm, m.alarmAt = nil, time.Time{}
}

// Write never blocks, not even for a blocked publisher: the client holds
// mutexes meanwhile, and whoever waited for those would freeze a synctest bubble.
func (m *memoryConn) Write(p []byte) (int, error) {
	out := &m.c.out
	out.mu.Lock()
	closed, sawEOF, deadline := m.closed, m.sawEOF, m.writeDeadline
	out.mu.Unlock()
	switch {
	case closed:
		return 0, m.failure("write", net.ErrClosed)
	case sawEOF || m.c.dropped.Load(): // otherwise the client may still be answering our last words
		return 0, m.failure("write", io.ErrClosedPipe)
	case passed(deadline):
		return 0, m.failure("write", os.ErrDeadlineExceeded)
	}
	if err := m.c.receive(p); err != nil {
		return 0, m.failure("write", err)
	}
	return len(p), nil
}

func (m *memoryConn) Close() error {
	m.c.out.mu.Lock()
	m.closed = true
	m.stopAlarm()
	m.c.out.mu.Unlock()
	m.c.lost()
	return nil
}

func (m *memoryConn) SetDeadline(t time.Time) error {
	_ = m.SetWriteDeadline(t)
	return m.SetReadDeadline(t)
}

func (m *memoryConn) SetReadDeadline(t time.Time) error {
	m.c.out.mu.Lock()
	defer m.c.out.mu.Unlock()
	m.readDeadline = t
	m.watchDeadline()
	return nil
}

func (m *memoryConn) SetWriteDeadline(t time.Time) error {
	m.c.out.mu.Lock()
	defer m.c.out.mu.Unlock()
	m.writeDeadline = t
	return nil
}

func (m *memoryConn) LocalAddr() net.Addr  { return m.c.Client }
func (m *memoryConn) RemoteAddr() net.Addr { return m.c.Local }

func (m *memoryConn) failure(op string, err error) error {
	return &net.OpError{Op: op, Net: memoryNetwork, Addr: m.RemoteAddr(), Err: err}
}

func passed(deadline time.Time) bool { return !deadline.IsZero() && time.Until(deadline) <= 0 }

const memoryNetwork = "memory"

type memoryAddr string

func (memoryAddr) Network() string  { return memoryNetwork }
func (a memoryAddr) String() string { return string(a) }
