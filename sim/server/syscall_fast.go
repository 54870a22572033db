//go:build linux && (amd64 || arm64) && !race

package server

import (
	"syscall"
	"unsafe"
)

// These calls cannot block, so the scheduler need not hear of them. Telling it
// wakes its monitor thread on each request, which is a quarter of the cost of a
// round trip. The race detector needs package syscall's own, which tell it that
// a read follows the write.

func sysRead(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_RECVFROM, fd, p) }

func sysWrite(fd uintptr, p []byte) (int, error) { return transfer(syscall.SYS_SENDTO, fd, p) }

func transfer(call, fd uintptr, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)),
		syscall.MSG_DONTWAIT|syscall.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
