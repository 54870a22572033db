package scenario_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/play/remote"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// eachRecording visits the files under testdata, whose result lines were all written by RabbitMQ 4.2.5.
func eachRecording(t *testing.T, test func(t *testing.T, text string)) {
	for _, folder := range []string{"4.2", "4.2-corners"} {
		paths, err := filepath.Glob(filepath.Join("testdata", folder, "*", "*.scenario"))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			t.Run(strings.TrimPrefix(filepath.ToSlash(path), "testdata/"), func(t *testing.T) {
				text, err := os.ReadFile(path)
				require.NoError(t, err)
				test(t, strings.ReplaceAll(string(text), "\r\n", "\n"))
			})
		}
	}
}

func TestRecordings(t *testing.T) {
	eachRecording(t, func(t *testing.T, text string) {
		s := mustParse(t, text)
		require.NoError(t, s.Test(t.Context(), sim.New()))
		require.Equal(t, text, s.String(), "it prints as it was written")
	})
}

// This is the player that records from RabbitMQ: amqp091-go and the management
// API. In a bubble its waits take no time, and always last long enough.
func TestRecordingsOverTheWire(t *testing.T) {
	eachRecording(t, func(t *testing.T, text string) {
		synctest.Test(t, func(t *testing.T) {
			b := simtest.New(t)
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
