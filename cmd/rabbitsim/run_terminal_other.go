//go:build !linux && !darwin

package main

import "os"

// terminal returns the width of the terminal that f is, or 0, and whether it can
// show colour. The old Windows console, which cannot, sets neither variable.
func terminal(f *os.File) (width int, color bool) {
	info, err := f.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return 0, false
	}
	return 80, os.Getenv("TERM") != "" || os.Getenv("WT_SESSION") != ""
}
