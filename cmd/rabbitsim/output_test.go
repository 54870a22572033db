package main

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) {
	return 0, &fs.PathError{Op: "write", Path: "/dev/stdout", Err: errors.New("no space left")}
}

func TestOutputThatIsLostFailsTheCommand(t *testing.T) {
	saveScenarios(t, map[string]string{"ok.scenario": "queue q", "fails.scenario": "queues", "a.json": `{"queues": []}`})
	broker := " " + strings.Join(standIn(t), " ")
	for _, args := range []string{
		"--version", "--help", "demo", "demo ttl", "demo ttl --source", "demo ttl --html -", "demo ttl --html a.html",
		"run ok.scenario", "test ok.scenario", "test fails.scenario", "check a.json", "check --sarif a.json",
		"play", "serve --amqp 127.0.0.1:0 --http 127.0.0.1:0", "record ok.scenario" + broker, "diff" + broker,
	} {
		var errs strings.Builder
		root := newRootCommand()
		root.SetArgs(strings.Fields(args))
		root.SetOut(fullDisk{})
		root.SetErr(&errs)
		assert.Equal(t, 2, execute(t.Context(), root), args)
		assert.Regexp(t, `(?m)^rabbitsim: cannot write to standard output: no space left$`, errs.String(), args)
	}
}

// As in "--html /dev/stdout > a.html".
func TestAPageOnStandardOutputHasNothingElseInIt(t *testing.T) {
	want, _ := shown(t, nil, "demo", "ttl", "--html", "-")
	out, err := os.CreateTemp(t.TempDir(), "")
	require.NoError(t, err)
	root := newRootCommand()
	root.SetArgs([]string{"demo", "ttl", "--html", out.Name()})
	root.SetOut(out)
	assert.Zero(t, execute(t.Context(), root))
	_, err = out.WriteString("more")
	require.NoError(t, errors.Join(err, out.Close()))
	got, err := os.ReadFile(out.Name())
	require.NoError(t, err)
	assert.True(t, want+"more" == string(got))
}
