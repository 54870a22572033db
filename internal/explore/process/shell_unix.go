//go:build unix

package process

import (
	"os/exec"
	"regexp"
	"strings"
)

// quoted matches what a shell takes as text, and redirections that have an ampersand.
var quoted = regexp.MustCompile(`'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[<>]&`)

// program finds the first word of a simple command that is no assignment.
var program = regexp.MustCompile(`^\s*((?:\w+=\S*\s+)*)(\S+)`)

// withExec has the last command of a line take the shell's place, so that a signal reaches it. It reports false if that would change the line's meaning.
func withExec(line string) (string, bool) {
	bare := quoted.ReplaceAllStringFunc(line, func(text string) string { return strings.Repeat("_", len(text)) })
	start := strings.LastIndexAny(bare, ";\n") + 1
	if i := strings.LastIndex(bare, "&&"); i >= start {
		start = i + 2
	}
	found := program.FindStringSubmatchIndex(bare[start:])
	if found == nil || strings.ContainsAny(bare[start:], "|&()`") {
		return "", false
	}
	at, name := start+found[4], line[start+found[4]:start+found[5]]
	if name == "exec" {
		return line, true
	}
	if _, err := exec.LookPath(name); err != nil && !strings.ContainsAny(name, `/$'"`) { // a keyword, or one of the shell's own
		return "", false
	}
	if found[3] > found[2] {
		return line[:start] + " exec env " + line[start:], true
	}
	return line[:at] + "exec " + line[at:], true
}
