package transport

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"reflect"
	"sync"
	"syscall"
	"time"
)

// A wrapper such as TLS has its own idea of the bytes, so only its blocking Read
// can take them. To drain one is to wait until the socket under it is empty, and
// then to interrupt the reader: a Read that times out has nothing left to give.

// wrappedPatience bounds the draining of a client that never pauses.
const wrappedPatience = time.Second

type wrapped struct {
	under syscall.RawConn // nil if the wrapper does not show it

	mu sync.Mutex
	// begun says that a TLS handshake, which an interruption would end, is over.
	begun bool
	// expired says that a time-out is no interruption.
	expired bool
	// interrupted is closed by the reader when it has timed out; it is nil unless that is awaited.
	interrupted chan struct{}
}

// unwrap finds the plain socket under c, through NetConn methods and embedded connections.
func unwrap(c net.Conn) syscall.RawConn {
	for range 8 { // a wrapper that holds itself must not hang us
		if raw := rawConn(c); raw != nil {
			return raw
		}
		if wrapper, ok := c.(interface{ NetConn() net.Conn }); ok {
			c = wrapper.NetConn()
		} else {
			c = embedded(c)
		}
	}
	return nil
}

func embedded(c net.Conn) net.Conn {
	v := reflect.Indirect(reflect.ValueOf(c))
	for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
		if f := v.Type().Field(i); f.Anonymous && f.IsExported() {
			if inner, ok := v.Field(i).Interface().(net.Conn); ok && !v.Field(i).IsZero() {
				return inner
			}
		}
	}
	return nil
}

func (s *socket) readWrapped() (open bool) {
	buf := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buf)
	for w := &s.wrapped; !s.c.full.Load(); {
		n, err := s.net.Read(buf[:])
		if n > 0 {
			_ = s.c.receive(buf[:n])
		}
		w.mu.Lock()
		w.begun = w.begun || n > 0
		if errors.Is(err, os.ErrDeadlineExceeded) && w.interrupted != nil && !w.expired {
			err = s.net.SetReadDeadline(time.Time{})
			close(w.interrupted)
			w.interrupted = nil
		}
		if w.mu.Unlock(); err != nil {
			return false
		}
	}
	return true
}

func (s *socket) drainWrapped() {
	w := &s.wrapped
	for limit := time.Now().Add(wrappedPatience); w.under != nil && !s.c.full.Load() && !passed(limit); {
		var unread bool
		err := w.under.Control(func(fd uintptr) { unread = readable(fd) })
		w.mu.Lock()
		if err != nil || w.expired || !w.begun {
			w.mu.Unlock()
			return
		}
		if !unread {
			if w.interrupted == nil {
				w.interrupted = make(chan struct{})
			}
			_ = s.net.SetReadDeadline(time.Unix(1, 0)) // again each time, as a wrapper may put it back
		}
		interrupted := w.interrupted
		w.mu.Unlock()
		select {
		case <-interrupted:
			if !unread {
				return
			}
		case <-time.After(50 * time.Microsecond):
		}
	}
}

// TLS returns the state of a connection's TLS, or nil. It must not be called before a frame has come.
func (c *Conn) TLS() *tls.ConnectionState {
	if c.socket != nil {
		if secure, ok := c.socket.net.(interface{ ConnectionState() tls.ConnectionState }); ok {
			state := secure.ConnectionState()
			return &state
		}
	}
	return nil
}
