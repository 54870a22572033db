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
func killGroup(pid int) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(pid)).Run()
}

func isGone(int) bool { return true }

func groupsBelow(int) []int { return nil }

func terminate(pid int, _ bool) { killGroup(pid) }

func shell(line string) (words []string, stays bool) { return []string{"cmd", "/C", line}, true }

// guardianCommand returns nil: there is no such process here.
func guardianCommand(string) *exec.Cmd { return nil }
