package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/play/differential"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

// standIn serves a simulator in the place of a real broker, and returns the
// flags that name it. When the test ends, no virtual host may be left on it.
func standIn(t *testing.T, options ...sim.Option) []string {
	b := sim.New(options...)
	s := server.New(b, server.WithUser("guest", "secret"))
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = s.Serve(l) }()
	api := httptest.NewServer(s.Handler())
	t.Cleanup(func() {
		api.Close()
		require.NoError(t, s.Close())
		require.Equal(t, []string{"/"}, b.VHosts())
	})
	return []string{"--amqp", "amqp://guest:secret@" + l.Addr().String(), "--http", api.URL, "--settle", "3ms"}
}

const everyKindOfStep = `# A comment stays.
exchange x topic
exchange y fanout
queue q x-max-length=2 x-overflow=reject-publish
bind-exchange y x #
bind q y ""
publish k a b c exchange=x timestamp=60 headers={t={d=decimal(1.5),l=[uint8(1)]}}
> ack ack nack
get q full=true
> a exchange=x key=k timestamp=60 t={d=decimal(1.5),l=[uint8(1)]}
republish q a
> ack
nack
unbind q y ""
unbind-exchange y x #
publish k d exchange=x mandatory=true
> returned
delete-exchange y

w: tx-select
w: prefetch 1
w: get q
> b t={d=decimal(1.5),l=[uint8(1)]}
w: ack
w: tx-rollback
w: reject tag=1 requeue=true
w: tx-commit
w: recover
w: disconnect
policy p ^q$ max-length=9
delete-operator-policy p
> error 404
advance 1ms
inspect q
> ready=2 consumers=0
purge q
> purged 2
consume c q
cancel c
close-channel
queues
> q
delete-queue q
> deleted with 0
publish k e exchange=y
> error 404 NOT_FOUND - no exchange 'y' in vhost '/'
`

func TestRecordFillsInResults(t *testing.T) {
	flags := append([]string{"record"}, standIn(t)...)
	stale := strings.ReplaceAll(everyKindOfStep, "> ack\n", "> nack\n> nack\n")

	out, status := shown(t, strings.NewReader(stale), append(flags, "-")...)
	require.Zero(t, status, out)
	require.Equal(t, "profile 4.2\n"+everyKindOfStep, out)

	saveScenarios(t, map[string]string{"b.scenario": "queue q\nconsume c q\npublish q a"})
	out, status = shown(t, nil, append(flags, "--settle", "100ms", "-w", "b.scenario")...)
	require.Zero(t, status, out)
	require.Equal(t, "1 recorded from RabbitMQ 4.2.5\n", out)
	text, err := os.ReadFile("b.scenario")
	require.NoError(t, err)
	require.Equal(t, "profile 4.2\nqueue q\nconsume c q\npublish q a\n> ack\n> c <- a\n", string(text))
}

func TestRecordKeepsHowAFileWasSaved(t *testing.T) {
	flags := standIn(t)
	saveScenarios(t, map[string]string{"a.scenario": "\ufeff# 订\r\nqueues\r\n"})
	out, status := shown(t, nil, append([]string{"record", "--profile", "4.3", "-w", "a.scenario", "."}, flags...)...)
	require.Zero(t, status, out)
	require.Contains(t, out, "1 recorded", "a file that is named twice is recorded once")
	text, err := os.ReadFile("a.scenario")
	require.NoError(t, err)
	require.Equal(t, "\ufeffprofile 4.3\r\n# 订\r\nqueues\r\n> none\r\n", string(text))
}

func TestRecordLeavesAFileThatIsEditedMeanwhile(t *testing.T) {
	flags := standIn(t)
	saveScenarios(t, map[string]string{"a.scenario": "queues", "b.scenario": "queues"})
	api, err := url.Parse(flags[3])
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(api)
	edit := sync.OnceValue(func() error { return os.WriteFile("a.scenario", []byte("edited"), 0o666) })
	editing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, edit())
		proxy.ServeHTTP(w, r)
	}))
	defer editing.Close()

	out, status := shown(t, nil, slices.Concat([]string{"record", "-w", "."}, flags, []string{"--http", editing.URL})...)
	require.Equal(t, 2, status, out)
	const recorded = "profile 4.2\nqueues\n> none\n"
	require.Contains(t, out, "# The recording of \"a.scenario\"\n"+recorded+"rabbitsim: a.scenario: the file has changed")
	for name, want := range map[string]string{"a.scenario": "edited", "b.scenario": recorded} {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		require.Equal(t, want, string(text))
	}
}

func TestRecordRefusals(t *testing.T) {
	flags := standIn(t)
	const failing = "queue q\nrepublish q a\n"
	saveScenarios(t, map[string]string{"ok.scenario": "queues", "fault.scenario": "queue q\nrestart", "fails.scenario": failing})
	for args, cause := range map[string]string{
		"ok.scenario --amqp=":           "name your RabbitMQ with --amqp",
		"ok.scenario --amqp amqp://":    "the AMQP URL must look like",
		"ok.scenario --http localhost":  "the management URL must look like",
		"ok.scenario --jobs 0":          "--jobs must be from 1",
		"ok.scenario fails.scenario":    "add --write",
		"-w -":                          "not standard input",
		"-w ok.scenario fault.scenario": "fault.scenario:2: restart is a fault step",
		"-w fails.scenario":             "fails.scenario:2: the client holds no unsettled delivery",
		"ok.scenario --amqp " + strings.Replace(flags[1], "secret", "secret2", 1): "401 Unauthorized",
	} {
		out, status := shown(t, nil, append(append([]string{"record"}, flags...), strings.Fields(args)...)...)
		require.Equal(t, 2, status, args)
		require.Contains(t, out, cause, args)
		require.NotContains(t, out, "secret", args)
	}
	for name, want := range map[string]string{"ok.scenario": "queues", "fails.scenario": failing} {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		require.Equal(t, want, string(text), "a refusal changes no file")
	}
}

// An interrupt ends the context of a command in the same way.
func TestAnInterruptedRecordRemovesItsVirtualHost(t *testing.T) {
	root := newRootCommand()
	root.SetArgs(append([]string{"record", "-"}, standIn(t)...))
	root.SetIn(strings.NewReader("queue q\nadvance 1h"))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond) // wherever it is by then
	defer cancel()
	require.ErrorIs(t, root.ExecuteContext(ctx), context.DeadlineExceeded)
}

// seedWhere finds a scenario that takes no real time, and whose first queue is or is not
// one that the textbook profile refuses.
func seedWhere(refused bool) string {
	for seed := uint64(0); ; seed++ {
		text := differential.Generate(seed, 1)
		first := strings.Split(text, "\n")[1]
		if !strings.Contains(text, "advance") && !strings.Contains(text, "consume") &&
			refused == (strings.Contains(first, "quorum") && strings.Contains(first, "reject-publish-dlx")) {
			return fmt.Sprint(seed)
		}
	}
}

func TestDiff(t *testing.T) {
	t.Chdir(t.TempDir())
	out, status := shown(t, nil, append([]string{"diff", "--count", "1", "--seed", seedWhere(false)}, standIn(t)...)...)
	require.Zero(t, status, out)
	require.Contains(t, out, "1 the same, 0 the same when played more slowly, 0 different\n")
	require.NoDirExists(t, "differences")

	seed := seedWhere(true)
	out, status = shown(t, nil, append([]string{"diff", "--count", "1", "--seed", seed}, standIn(t, sim.WithProfile(sim.Textbook))...)...)
	require.Equal(t, 1, status, out)
	text, err := os.ReadFile(filepath.Join("differences", "seed-"+seed+".scenario"))
	require.NoError(t, err)
	require.Regexp(t, `^profile 4.2\n#.*\nqueue \S+ x-queue-type=quorum x-overflow=reject-publish-dlx\n> error 406 .*\n$`, string(text))
}
