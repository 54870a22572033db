// Package weakness checks that a search fails, and how.
package weakness

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Shows runs a test that must fail in a process of its own, and checks that its
// output matches each pattern. With SHOW=1 in the environment it fails here instead.
func Shows(t *testing.T, test func(*testing.T), patterns ...string) {
	t.Helper()
	if os.Getenv("SHOW") != "" {
		test(t)
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$", "-test.timeout", "2m")
	cmd.Env = append(os.Environ(), "SHOW=1")
	out, err := cmd.CombinedOutput()
	require.Error(t, err, "nothing was found")
	for _, pattern := range patterns {
		assert.Regexp(t, pattern, string(out))
	}
}
