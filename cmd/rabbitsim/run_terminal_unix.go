//go:build linux || darwin

package main

import (
	"os"
	"syscall"
	"unsafe"
)

// terminal returns the width of the terminal that f is, or 0, and whether it can show colour.
func terminal(f *os.File) (width int, color bool) {
	var size struct{ rows, columns, _, _ uint16 }
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, f.Fd(), syscall.TIOCGWINSZ, uintptr(unsafe.Pointer(&size)))
	return int(size.columns), errno == 0
}
