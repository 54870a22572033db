//go:build !unix

package main

import (
	"os/exec"
	"strconv"
)

// inGroup returns the way to end a process that still runs, with those that it has started.
func inGroup(process *exec.Cmd) (endAll func() error) {
	return func() error {
		if process.ProcessState != nil { // its id may be another's by now
			return nil
		}
		return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(process.Process.Pid)).Run()
	}
}
