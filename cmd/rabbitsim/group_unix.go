//go:build unix

package main

import (
	"os/exec"
	"syscall"
)

// inGroup has a process start in a group of its own, and returns the way to end all of that group.
func inGroup(process *exec.Cmd) (endAll func() error) {
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
}
