package scenario_test

import (
	"context"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/play/remote"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// recordings are the folders under testdata, whose result lines were all written
// by RabbitMQ. A file in a later folder replaces the one of its name in an earlier one.
var recordings = map[sim.Profile][]string{
	sim.RabbitMQ42:  {"4.2", "4.2-corners"},
	sim.RabbitMQ313: {"4.2", "4.2-corners", "3.13"},
	sim.RabbitMQ41:  {"4.2", "4.2-corners", "4.1"},
	sim.RabbitMQ43:  {"4.2", "4.3"}, // the corners were not played on it
}

// plugins are those that RabbitMQ had on for a folder of recordings.
var plugins = map[string][]sim.Plugin{
	"exchanges": {sim.ConsistentHashExchange, sim.RandomExchange},
	"delayed":   {sim.DelayedMessageExchange},
}

func eachRecording(t *testing.T, test func(t *testing.T, options []sim.Option, text string)) {
	for profile, folders := range recordings {
		files := map[string]string{}
		for _, folder := range folders {
			root := filepath.Join("testdata", folder)
			names, err := fs.Glob(os.DirFS(root), "*/*.scenario")
			require.NoError(t, err)
			require.NotEmpty(t, names)
			for _, name := range names {
				files[name] = filepath.Join(root, name)
			}
			skipped, _ := os.ReadFile(filepath.Join(root, "skipped.txt")) // not every folder has one
			for name := range strings.Lines(string(skipped)) {
				maps.DeleteFunc(files, func(file, _ string) bool {
					return file == strings.TrimSpace(name) || path.Dir(file) == strings.TrimSpace(name)
				})
			}
		}
		t.Run(profile.String(), func(t *testing.T) {
			t.Parallel()
			for _, name := range slices.Sorted(maps.Keys(files)) {
				t.Run(name, func(t *testing.T) {
					text, err := os.ReadFile(files[name])
					require.NoError(t, err)
					test(t, []sim.Option{sim.WithProfile(profile), sim.WithPlugins(plugins[path.Dir(name)]...)}, strings.ReplaceAll(string(text), "\r\n", "\n"))
				})
			}
		})
	}
}

func TestRecordings(t *testing.T) {
	eachRecording(t, func(t *testing.T, options []sim.Option, text string) {
		s := mustParse(t, text)
		require.NoError(t, s.Test(t.Context(), sim.New(options...)))
		require.Equal(t, text, s.String(), "it prints as it was written")
	})
}

// This is the player that records from RabbitMQ: amqp091-go and the management
// API. In a bubble its waits take no time, and always last long enough.
func TestRecordingsOverTheWire(t *testing.T) {
	eachRecording(t, func(t *testing.T, options []sim.Option, text string) {
		if (amqp.Table{"": uint16(0)}).Validate() != nil && (strings.Contains(text, "uint16(") || strings.Contains(text, "uint32(")) {
			t.Skip("this amqp091-go cannot send the type; .ci/newest runs it")
		}
		synctest.Test(t, func(t *testing.T) {
			b := simtest.New(t, options...)
			wire, err := remote.New(b.URL(), "http://localhost")
			require.NoError(t, err)
			wire.Dial = func(context.Context, string, string) (net.Conn, error) { return b.Dial("", "") }
			wire.Client.Transport = handlerTransport{b.Handler()}

			lines, err := script.Parse([]byte(text))
			require.NoError(t, err)
			lines, err = wire.Record(t.Context(), lines, time.Microsecond)
			require.NoError(t, err)
			require.Equal(t, text, script.Format(lines))
		})
	})
}

type handlerTransport struct{ http.Handler }

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w.Result(), nil
}
