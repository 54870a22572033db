package scenario_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/testlimit"
	"github.com/rabbitsim/rabbitsim/internal/show/camera"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func writePage(t *testing.T, text string) (string, error) {
	t.Helper()
	s, err := scenario.Parse("test", []byte(text))
	require.NoError(t, err)
	var out strings.Builder
	err = s.WritePage(t.Context(), &out, sim.New())
	return out.String(), err
}

func filmed(t *testing.T, text string) scene.Run {
	t.Helper()
	page, err := writePage(t, text)
	require.NoError(t, err)
	_, data, _ := strings.Cut(page, `type="application/json">`)
	data, _, _ = strings.Cut(data, "</script>")
	var show scene.Show
	require.NoError(t, json.Unmarshal([]byte(data), &show))
	return show.Runs[0]
}

// moves lists each move of a message as "body: node node...".
func moves(run scene.Run) (all []string) {
	for _, frame := range run.Frames {
		for _, e := range frame.Events {
			if len(e.Path) > 1 {
				move := run.Messages[e.Message].Label + ":"
				for _, node := range e.Path {
					move += " " + run.Nodes[node].Name
				}
				all = append(all, move)
			}
		}
	}
	return all
}

func TestPageFollowsMessagesAlongTheirRoutes(t *testing.T) {
	run := filmed(t, `
exchange front direct alternate-exchange=spare
exchange spare fanout
exchange dlx direct
queue work x-dead-letter-exchange=dlx
queue dead x-max-length=0
bind work spare ""
bind dead dlx k
consume worker work
publish k a exchange=front
nack a requeue=true
reject a
publish nowhere b mandatory=true
`)
	assert.Equal(t, []string{
		"a: publisher front spare work", "a: work worker", "a: worker work", "a: work worker",
		"a: worker work dlx dead", "a: dead lost", "b: publisher (default) returned",
	}, moves(run))
}

// The camera looks only at what may have changed, so this checks that it misses
// nothing: a page agrees with what inspect reports in the recordings.
func TestPageAgreesWithTheRecordings(t *testing.T) {
	files, err := filepath.Glob("testdata/4.2/*/*.scenario")
	require.NoError(t, err)
	inspect, checked := regexp.MustCompile(`^(?:\w+: )?inspect (\w+)$`), 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		if !strings.Contains(string(text), "> ready=") {
			continue
		}
		var lines []string
		for _, p := range plugins[filepath.Base(filepath.Dir(file))] {
			lines = append(lines, string(p))
		}
		if lines != nil {
			lines = []string{"plugins " + strings.Join(lines, " ")}
		}
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line != "" && !strings.ContainsAny(line[:1], "#>") {
				lines = append(lines, line)
			}
		}
		run, counts := filmed(t, strings.Join(lines, "\n")), map[string]scene.State{}
		for _, frame := range run.Frames {
			for _, s := range frame.States {
				if run.Nodes[s.Node].Kind == scene.Queue {
					counts[run.Nodes[s.Node].Name] = s
				}
			}
			if len(frame.Results) == 0 || !strings.HasPrefix(frame.Results[0], "ready=") {
				continue
			}
			// A stream's reply does not count its messages.
			if m := inspect.FindStringSubmatch(lines[frame.Line]); m != nil && counts[m[1]].Detail != "stream" {
				assert.Contains(t, frame.Results[0], fmt.Sprintf("ready=%d ", counts[m[1]].Count), file)
				checked++
			}
		}
	}
	assert.Greater(t, checked, 50)
}

func TestPageLimits(t *testing.T) {
	testlimit.Set(t, &camera.MaxEvents, 5000)
	testlimit.Set(t, &camera.MaxBytes, 2<<20)
	fanout := func(queues int) (text string) {
		for i := range queues {
			text += fmt.Sprintf("queue q%d\nbind q%[1]d amq.fanout k\n", i)
		}
		return text
	}
	var headers string
	for i := range 50 {
		headers += fmt.Sprintf(" header.h%d=%s", i, strings.Repeat("x", 1000))
	}
	for limit, tc := range map[string]struct {
		text string
		line int
	}{
		"2,000 steps":                         {strings.Repeat("queues\n", 2001), 2001},
		"10,000 published messages":           {"publish q m{1..10000}\npublish q more", 2},
		"64 MiB of bodies":                    {"publish q m{1..5} size=16000000", 1},
		"5,000 events":                        {fanout(30) + "publish k m{1..200} exchange=amq.fanout", 61},
		"500 queues, exchanges and consumers": {strings.Repeat(`queue ""`+"\n", 600), 501},
		"2 MiB of frames":                     {strings.Repeat("publish q m{1..12}"+headers+"\n", 40), 4},
	} {
		t.Run(limit, func(t *testing.T) {
			page, err := writePage(t, tc.text)
			assert.EqualError(t, err, fmt.Sprintf("test:%d: a page holds at most %s", tc.line, limit))
			assert.Empty(t, page)
		})
	}
}

func TestMessagesThatAreNotDrawnGiveWayToTheLimit(t *testing.T) {
	testlimit.Set(t, &camera.MaxExtraBytes, 8<<20/20)
	run := filmed(t, "queue q\npublish q m{1..500} header.h="+strings.Repeat("x", 1000)+" header.i="+strings.Repeat("x", 1000))
	states := run.Frames[len(run.Frames)-1].States
	last := states[len(states)-1]
	assert.Equal(t, 500, last.Count)
	assert.InDelta(t, 200, len(last.Middle), 25)
	assert.Positive(t, run.Untold)
	assert.Equal(t, 500, len(run.Stories)+run.Untold)
}

func TestPageLeavesOutAStoryRatherThanMixItsCopies(t *testing.T) {
	testlimit.Set(t, &camera.MaxExtraBytes, 20_000)
	run := filmed(t, "queue a\nqueue b\nbind a amq.fanout k\nbind b amq.fanout k\npublish k m{1..100} exchange=amq.fanout")
	assert.Positive(t, run.Untold)
	assert.Equal(t, 100, len(run.Stories)+run.Untold)
	assert.Contains(t, run.Stories, uint64(100), "those that are drawn come first")
	for number, story := range run.Stories {
		assert.Len(t, story.Copies, 3, number)
	}
}

func TestPageDoesNotCountTraysAsQueues(t *testing.T) {
	testlimit.Set(t, &camera.MaxNodes, 3) // with the default exchange
	run := filmed(t, "queue a x-max-length=0\nqueue b x-max-length=0\npublish a m\npublish b m")
	assert.Len(t, run.Nodes, 6)
}
