package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// saveScenarios writes files into a new folder, and makes that the working directory.
func saveScenarios(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o666))
	}
}

func TestTestCommand(t *testing.T) {
	saveScenarios(t, map[string]string{
		"good/deep/a.scenario": "\ufeffqueue q\r\nget q\r\n> empty\r\n",
		"good/b.scenario":      "queue q x-queue-type=quorum x-overflow=reject-publish-dlx",
		"good/notes.txt":       "not a scenario",
		"other/notes.txt":      "not a scenario",
		"wrong.scenario":       "queue q\npublish q \"\\x1b[2J\"\n> ack\nget q\n> b",
		"typo.scenario":        "queue q\ngte q",
		"blank.scenario":       "# nothing",
	})
	for _, tc := range []struct {
		args   string
		status int
		shows  []string
	}{
		{"good", 0, []string{"2 passed, 0 failed\n"}},
		{"-", 0, []string{"1 passed, 0 failed\n"}},
		{"--profile textbook good", 1, []string{"b.scenario:1: ", "error 406", "1 passed, 1 failed\n"}},
		{"good wrong.scenario", 1, []string{"FAIL wrong.scenario:4: get q\n  want > b\n  got  > \\x1b[2J\n", "2 passed, 1 failed\n"}},
		{"typo.scenario good", 2, []string{`typo.scenario:2: unknown verb "gte"; did you mean "get"?`, "2 passed, 1 failed\n"}},
		{"blank.scenario", 2, []string{"blank.scenario: the scenario has no steps"}},
		{"missing.scenario", 2, []string{"missing.scenario: "}},
		{"other", 2, []string{"other: no *.scenario file"}},
		{"", 2, []string{"test needs a scenario file"}},
		{"--profile 3.12 good", 2, []string{`unknown profile "3.12"`, "the nearest is 3.13"}},
	} {
		out, status := shown(t, strings.NewReader("queues\n> none"), strings.Fields("test "+tc.args)...)
		require.Equal(t, tc.status, status, "%s\n%s", tc.args, out)
		for _, text := range tc.shows {
			require.Contains(t, out, text, tc.args)
		}
	}
}

func TestVersion(t *testing.T) {
	out, status := shown(t, nil, "--version")
	require.Zero(t, status)
	require.Regexp(t, `^rabbitsim version \S+\n$`, out)
}
