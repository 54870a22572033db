//go:build !unix

package transport

import (
	"net"
	"syscall"
)

// rawConn returns nil: here a socket cannot be read without blocking, so the rest
// is never called, and an inspection does not wait for bytes in flight.
func rawConn(net.Conn) syscall.RawConn { return nil }

func readNow(uintptr, []byte) (n int, open bool) { return 0, false }

func writeNow(uintptr, []byte) int { return 0 }

func readable(uintptr) bool { return false }
