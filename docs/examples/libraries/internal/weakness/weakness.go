// Package weakness checks that a search fails, and how.
package weakness

import (
	"bufio"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Shows runs a test that must fail in a process of its own, and ends it once its output
// has matched each pattern. With SHOW=1 in the environment it fails here instead.
func Shows(t *testing.T, test func(*testing.T), patterns ...string) {
	t.Helper()
	if os.Getenv("SHOW") != "" {
		test(t)
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$", "-test.timeout", "2m")
	cmd.Env = append(os.Environ(), "SHOW=1")
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it by then

	var out []byte
	for lines := bufio.NewScanner(pipe); len(patterns) > 0 && lines.Scan(); {
		out = append(append(out, lines.Bytes()...), '\n')
		patterns = slices.DeleteFunc(patterns, func(pattern string) bool { return regexp.MustCompile(pattern).Match(out) })
	}
	require.Empty(t, patterns, "not found in:\n%s", out)
}
