//go:build unix

package transport

import (
	"errors"
	"net"
	"syscall"
)

// rawConn returns the descriptor of a plain socket. A wrapper, such as TLS, has
// its own idea of the bytes, even if it lets the descriptor show.
func rawConn(c net.Conn) (raw syscall.RawConn) {
	switch c := c.(type) {
	case *net.TCPConn:
		raw, _ = c.SyscallConn()
	case *net.UnixConn:
		raw, _ = c.SyscallConn()
	}
	return raw
}

// readNow reads what has arrived, which may be nothing.
func readNow(fd uintptr, p []byte) (n int, open bool) {
	for {
		n, err := syscall.Read(int(fd), p)
		if err == nil {
			return n, n > 0
		}
		if !errors.Is(err, syscall.EINTR) {
			return 0, errors.Is(err, syscall.EAGAIN)
		}
	}
}

// writeNow writes what fits. The writer meets any error again, and deals with it.
func writeNow(fd uintptr, p []byte) int {
	n, _ := syscall.Write(int(fd), p)
	return max(n, 0)
}

// readable reports whether bytes, or the end of them, wait to be read.
func readable(fd uintptr) bool {
	_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
	return !errors.Is(err, syscall.EAGAIN)
}
