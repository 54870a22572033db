//go:build !unix

package process

import (
	"os/exec"
	"strconv"
)

// CanShutDown says that a process can be asked to end, and not only killed.
const CanShutDown = false

func inGroup(*exec.Cmd) {}

// killGroup ends a process with those that it has started. It fails only if none is left.
func killGroup(p *exec.Cmd) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Process.Pid)).Run()
}

func terminate(p *exec.Cmd, _ bool) { killGroup(p) }

func shell(line string) (words []string, stays bool) { return []string{"cmd", "/C", line}, true }

// guardianCommand returns nil: there is no such process here.
func guardianCommand(string) *exec.Cmd { return nil }
