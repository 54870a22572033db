//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// exploreProcess returns the command as a process of its own, and the folder that it takes for temporary files.
func exploreProcess(t *testing.T, args ...string) (*exec.Cmd, string) {
	words, temp := role(append([]string{"rabbitsim", "explore"}, args...)...), t.TempDir()
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Env = append(os.Environ(), "TMPDIR="+temp)
	return cmd, temp
}

func TestExploreLeavesNothingBehind(t *testing.T) {
	leaves := func(send syscall.Signal, testEnds string, want int, flags ...string) func(*testing.T) {
		return func(t *testing.T) {
			// The pipe ends only when the last process that holds it has.
			dir := t.TempDir()
			pipe := filepath.Join(dir, "pipe")
			require.NoError(t, syscall.Mkfifo(pipe, 0o600))
			holds := fmt.Sprintf(`exec 3>%q; touch "$RABBITSIM_DIR/file"; sleep 300 & `, pipe)
			if _, err := exec.LookPath("setsid"); err == nil && runtime.GOOS == "linux" {
				holds += "setsid sleep 300 & sleep 1; "
			}
			app := holds + strings.TrimPrefix(appFlag("w", "work"), "--app=w=")
			test := holds + fmt.Sprintf("touch %q; %s", dir+"/began", testEnds)
			cmd, temp := exploreProcess(t, slices.Concat(flags, []string{"--settle-time", "10ms", "--app", "worker=" + app, "--", "sh", "-c", test})...)
			require.NoError(t, cmd.Start())
			held, err := os.Open(pipe)
			require.NoError(t, err)
			defer func() { assert.NoError(t, held.Close()) }()
			if send != 0 {
				eventually(t, "the test begins", func() bool { _, err := os.Stat(dir + "/began"); return err == nil })
				require.NoError(t, cmd.Process.Signal(send))
			}
			_ = cmd.Wait()
			assert.Equal(t, want, cmd.ProcessState.ExitCode())
			ended := make(chan struct{})
			go func() {
				defer close(ended)
				_, _ = io.Copy(io.Discard, held)
			}()
			select {
			case <-ended:
			case <-time.After(time.Minute):
				t.Fatal("a process still runs")
			}
			eventually(t, "the folder goes", func() bool { left, err := os.ReadDir(temp); return err == nil && len(left) == 0 })
		}
	}
	atOnce(t, map[string]func(*testing.T){
		"interrupt":            leaves(syscall.SIGINT, "wait", 2),
		"SIGTERM":              leaves(syscall.SIGTERM, "wait", 2),
		"SIGKILL of rabbitsim": leaves(syscall.SIGKILL, "wait", -1),
		"time-out":             leaves(0, "wait", 2, "--timeout", "1500ms"),
		"crash of the test":    leaves(0, "kill -9 $$", 2),
	})
}

func TestAnInterruptedSearchReportsWhatItHas(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	dir := t.TempDir()
	junit := filepath.Join(dir, "report.xml")
	// Two clean runs and one with a fault, which fails and is tried twice, come before a fifth that never ends.
	script := `echo >>"$0"; [ $(wc -l <"$0") -lt 5 ] || sleep 300; "$@"`
	cmd, _ := exploreProcess(t, append([]string{"--junit", junit, "--only", "kind=cut,at=set-up", "--", "sh", "-c", script, dir + "/runs"}, role("send")...)...)
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	require.NoError(t, cmd.Start())
	eventually(t, "the fifth run begins", func() bool { runs, _ := os.ReadFile(dir + "/runs"); return len(runs) == 5 })
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	_ = cmd.Wait()
	assert.NotZero(t, cmd.ProcessState.ExitCode())
	assert.Regexp(t, `(?s)1 of 1 runs with faults failed.*the search was interrupted`, out.String())
	suite := readJUnit(t, junit)
	assert.Equal(t, []int{2, 1, 1}, []int{suite.Tests, suite.Failures, suite.Errors})
}
