//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUntidyFolders(t *testing.T) {
	const appleDouble = "\x00\x05\x16\x07"
	saveScenarios(t, map[string]string{
		"s/a.scenario": "queue q", "s/.hidden.scenario": "queue q", "s/._a.scenario": appleDouble, "elsewhere/b.scenario": "queue q",
		"tidy/rabbitmq.conf": "load_definitions = defs", "tidy/defs/._a.json": appleDouble, "elsewhere/a.json": `{"queues": [{"name": "q", "vhost": "/"}], "vhosts": [{"name": "/"}]}`,
		"piped/rabbitmq.conf": "load_definitions = .", "broken/notes.txt": "",
	})
	for link, to := range map[string]string{
		"s/b.scenario": "../elsewhere/b.scenario", "s/.#a.scenario": "me@host.1", "s/more": "..", "s/to-pipe.scenario": "pipe.scenario",
		"tidy/defs/a.json": "../../elsewhere/a.json", "tidy/defs/.#a.json": "me@host.1", "broken/a.scenario": "gone",
	} {
		require.NoError(t, os.Symlink(to, link))
	}
	for _, pipe := range []string{"s/pipe.scenario", "tidy/enabled_plugins", "piped/a.json"} {
		require.NoError(t, syscall.Mkfifo(pipe, 0o666))
	}
	for _, tc := range []struct {
		args   string
		status int
		shows  []string
	}{
		{"test s", 0, []string{"3 passed, 0 failed", "s/more: passed over", "s/pipe.scenario: passed over", "s/to-pipe.scenario: passed over"}},
		{"test broken", 2, []string{"broken/a.scenario: it is a link to gone, which is missing"}},
		{"record -w s/pipe.scenario", 2, []string{"--write needs a regular file"}},
		{"check tidy/rabbitmq.conf", 0, []string{"queues: 1"}},
		{"check piped/rabbitmq.conf", 2, []string{"piped/a.json: it is not a regular file"}},
	} {
		out, status := shown(t, nil, strings.Fields(tc.args)...)
		assert.Equal(t, tc.status, status, "%s\n%s", tc.args, out)
		for _, text := range tc.shows {
			assert.Contains(t, out, text, tc.args)
		}
	}

	go func() { _ = os.WriteFile("s/pipe.scenario", []byte("queue q"), 0) }()
	out, _ := shown(t, nil, "test", "s/pipe.scenario")
	assert.Equal(t, "1 passed, 0 failed\n", out, "a pipe that is named is read")
}
