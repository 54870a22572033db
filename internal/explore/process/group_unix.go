//go:build unix

package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// CanShutDown says that a process can be asked to end, and not only killed.
const CanShutDown = true

// inGroup has a process start in a group of its own.
func inGroup(p *exec.Cmd) { p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// killGroup ends a process with those that it has started. It fails only if none is left.
func killGroup(group int) { _ = syscall.Kill(-group, syscall.SIGKILL) }

func isGone(group int) bool { return syscall.Kill(-group, 0) != nil }

// groupsBelow returns the groups that descendants of a process lead. Only Linux lists a process's children.
func groupsBelow(pid int) (groups []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is sound
	for _, list := range lists {
		text, _ := os.ReadFile(list) // it may have ended
		for word := range strings.FieldsSeq(string(text)) {
			child, err := strconv.Atoi(word)
			if err != nil {
				continue
			}
			if group, err := syscall.Getpgid(child); err == nil && group == child {
				groups = append(groups, group)
			}
			groups = append(groups, groupsBelow(child)...)
		}
	}
	return groups
}

// terminate asks a process to end. As an orchestrator does it tells only the first of the group, unless that is a shell, which would tell nobody.
func terminate(pid int, isShell bool) {
	if isShell {
		pid = -pid
	}
	_ = syscall.Kill(pid, syscall.SIGTERM)
}

// shell returns the words that run a command line, and whether the shell stays as the parent of what it runs.
func shell(line string) (words []string, stays bool) {
	if replaced, ok := withExec(line); ok {
		return []string{"sh", "-c", replaced}, false
	}
	return []string{"sh", "-c", "trap : TERM; " + line}, true
}

// guardianCommand reads the groups that are running, a line for each change, and
// cleans up when its input ends. The search may be killed before it can do that itself.
func guardianCommand(dir string) *exec.Cmd {
	const script = `while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups 2>/dev/null; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }`
	return exec.Command("sh", "-c", script, dir)
}
