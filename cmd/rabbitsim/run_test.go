package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shown runs a command line, and returns all that it wrote and its exit status.
func shown(t *testing.T, stdin io.Reader, args ...string) (string, int) {
	t.Helper()
	var out strings.Builder
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(&out)
	root.SetErr(&out)
	status := execute(t.Context(), root)
	return out.String(), status
}

func TestRunPlaysStandardInputWithoutColor(t *testing.T) {
	out, status := shown(t, strings.NewReader("queue q x-max-length=1\npublish q a b"), "run", "-")
	assert.Zero(t, status)
	assert.Contains(t, out, "q [b] 1/1")
	assert.NotContains(t, out, "\x1b")
}

func TestRunSaysThatAScenarioIsEmpty(t *testing.T) {
	for text, empty := range map[string]bool{"": true, "# a comment\n": true, "queues": false} {
		out, status := shown(t, strings.NewReader(text), "run", "-")
		assert.Zero(t, status)
		assert.Equal(t, empty, strings.Contains(out, "the scenario has no steps"), out)
	}
}

func TestRunEndsWithWarnings(t *testing.T) {
	out, status := shown(t, strings.NewReader("queue q x-maxlength=1"), "run", "-")
	assert.Zero(t, status)
	assert.Regexp(t, `Warnings\n +unknown-argument: .*x-max-length`, out)
}

func TestRunSaysWhyAPolicyWasRefused(t *testing.T) {
	out, _ := shown(t, strings.NewReader("policy p .* x-max-length=1"), "run", "-")
	assert.Contains(t, out, `did you mean "max-length"?`)
	assert.Contains(t, out, "> error 400")
}

func TestRunDoesNotOverwriteItsInput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my.scenario")
	require.NoError(t, os.WriteFile(path, []byte("queue q"), 0o600))
	out, status := shown(t, nil, "run", path, "--html", path)
	assert.Equal(t, 2, status)
	assert.Contains(t, out, "would overwrite")
}

func TestAPageReplacesOnlyAPage(t *testing.T) {
	saveScenarios(t, map[string]string{"a.scenario": "queue a", "b.scenario": "queue b"})
	for _, args := range []string{"run --html a.scenario b.scenario", "demo ttl --html a.scenario", "explore --html a.scenario -- go version"} {
		out, status := shown(t, nil, strings.Fields(args)...)
		assert.Equal(t, 2, status, args)
		assert.Contains(t, out, "a.scenario: this file is not an HTML page", args)
		kept, err := os.ReadFile("a.scenario")
		require.NoError(t, err)
		assert.Equal(t, "queue a", string(kept), args)
	}
	for range 2 {
		_, status := shown(t, nil, "run", "--html", "b.html", "b.scenario")
		assert.Zero(t, status)
	}
}

func TestRunRefusals(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.html")
	for _, tc := range []struct {
		stdin, want string
		args        []string
	}{
		{"queue q\npublsh q a", `<stdin>:2: unknown verb "publsh"; did you mean "publish"?`, []string{"run", "-"}},
		{"", "run takes one scenario file", []string{"run"}},
		{"", "standard input", []string{"run", "-", "--step"}},
		{"", "--html needs the name of a file", []string{"run", "-", "--html", ""}},
		{"", `there is no vhost "shop"`, []string{"run", "-", "--vhost", "shop"}},
		{"", "missing.json", []string{"run", "-", "--definitions", "missing.json"}},
		{"publish q m{1..10001}", "<stdin>:1: a page holds at most", []string{"run", "-", "--html", page}},
		{"", "cannot go with --html", []string{"demo", "ttl", "--step", "--html", page}},
		{"", `did you mean "overflow"?`, []string{"demo", "overflo"}},
		{"", "name a lesson", []string{"demo", "--html", page}},
	} {
		out, status := shown(t, strings.NewReader(tc.stdin), tc.args...)
		assert.Equal(t, 2, status, tc.args)
		assert.Contains(t, out, tc.want)
	}
	assert.NoFileExists(t, page)
}

func TestRunStartsFromDefinitions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "definitions.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"vhosts": [{"name": "shop"}], "queues": [
		{"name": "orders", "vhost": "shop", "durable": true, "auto_delete": false, "arguments": {"x-max-length": 1}}]}`), 0o600))
	out, status := shown(t, strings.NewReader("publish orders a b"), "run", "-", "--definitions", path, "--vhost", "shop")
	assert.Zero(t, status)
	assert.Contains(t, out, "orders [b] 1/1")
}

// enterKey gives one line for each read.
type enterKey struct{ presses int }

func (k *enterKey) Read(p []byte) (int, error) {
	k.presses++
	return copy(p, "\n"), nil
}

func TestStepWaitsForEnterAtEachStep(t *testing.T) {
	path := filepath.Join(t.TempDir(), "three.scenario")
	require.NoError(t, os.WriteFile(path, []byte("# Three steps.\nqueue q\npublish q a\ndrain q"), 0o600))
	var key enterKey
	_, status := shown(t, &key, "run", path, "--step")
	assert.Zero(t, status)
	assert.Equal(t, 3, key.presses)
}
