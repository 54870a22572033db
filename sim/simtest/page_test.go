package simtest_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func recordedPage(t *testing.T, name string, test func(*testing.T, *simtest.Broker)) string {
	path := filepath.Join(t.TempDir(), "page.html")
	t.Run(name, func(t *testing.T) {
		b := simtest.New(t)
		require.NoError(t, b.DeclareQueue("quotes", sim.Table{"x-message-ttl": 500}))
		b.RecordPage(path)
		test(t, b)
	})
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(page)
}

func TestRecordPageShowsWhatTheTestDid(t *testing.T) {
	page := recordedPage(t, "expiry", func(t *testing.T, b *simtest.Broker) {
		_, err := b.Publish("", "quotes", sim.Message{Body: []byte("bid")})
		require.NoError(t, err)
		b.Advance(time.Second)
	})
	assert.Contains(t, page, "<title>TestRecordPageShowsWhatTheTestDid/expiry")
	assert.Contains(t, page, `"head":[{"m":0,"due":500}]`)
	assert.Contains(t, page, `{"time":500,"text":"\"bid\" expired in \"quotes\"`)
}

func TestRecordPageKeepsTheBeginningOfALongTest(t *testing.T) {
	page := recordedPage(t, "long", func(t *testing.T, b *simtest.Broker) {
		for range 2001 {
			_, err := b.Publish("", "nowhere", sim.Message{})
			require.NoError(t, err)
		}
	})
	assert.Contains(t, page, "This page ends early, at 0s: a page holds at most 2,000 steps.")
	assert.Contains(t, page, `{"number":2000,"text"`)
}

func TestHandlerServesTheLivePage(t *testing.T) {
	b := simtest.New(t)
	_, err := b.Publish("", "nowhere", sim.Message{Body: []byte("bid")})
	require.NoError(t, err)
	for path, want := range map[string]string{"/": "<title>Live broker", "/sim/picture?search=bi": `"found":[0]`} {
		reply := httptest.NewRecorder()
		b.Handler().ServeHTTP(reply, httptest.NewRequest("GET", "http://localhost"+path, nil))
		assert.Contains(t, reply.Body.String(), want)
	}
}

func TestAStuckRunIsWrittenAsAPage(t *testing.T) {
	for name, why := range map[string]string{"deadlock": "chan receive in", "leak": "left goroutines behind", "mutex": "bubble is frozen"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "stuck.html")
			out, _ := runChild(t, name, "PAGE="+path)
			require.Contains(t, out, "Its page is in "+path)
			html, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Regexp(t, `"script":[^]]*"the fault strikes"[^]]* published `, string(html))
			assert.Regexp(t, `"kind":"stuck","text":"[^}]*`+why, string(html))
		})
	}
}
