package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/lessons"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
	"github.com/rabbitsim/rabbitsim/internal/show/scene"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

// Each lesson is played again with no camera, and that engine is the judge of the page's frames.
func TestPagesAgreeWithTheEngine(t *testing.T) {
	for _, name := range lessons.Names {
		t.Run(name, func(t *testing.T) {
			s, err := scenario.Parse(name, []byte(lessons.Text(name)))
			require.NoError(t, err)
			profile, _ := s.Profile()
			var html bytes.Buffer
			require.NoError(t, s.WritePage(t.Context(), &html, sim.New(sim.WithProfile(profile))))
			var show scene.Show
			require.NoError(t, json.Unmarshal(regexp.MustCompile(`application/json">(.*)</script>`).FindSubmatch(html.Bytes())[1], &show))

			b, run, states := sim.New(sim.WithProfile(profile)), &show.Runs[0], map[int]scene.State{}
			player, frames := scenario.NewPlayer(b), run.Frames
			defer player.Close()
			h, vhost := host.Of(b)
			for _, step := range s.Steps() {
				_, err := player.Play(t.Context(), step)
				require.NoError(t, err)
				h.Frozen(func(e *engine.Engine) {
					for ; len(frames) > 0 && (frames[0].Line < 0 || show.Script[frames[0].Line].Number <= step.Line); frames = frames[1:] {
						for _, state := range frames[0].States {
							states[state.Node] = state
						}
						requireRoutes(t, e.VHost(vhost), run, frames[0].Events)
					}
					requireMessages(t, e.VHost(vhost), run, slices.Collect(maps.Values(states)))
				})
			}
		})
	}
}

// requireRoutes checks that the last exchange of each lit route leads its message to the queue after it.
func requireRoutes(t *testing.T, v *engine.VHost, run *scene.Run, events []scene.Event) {
	for _, ev := range events {
		for i := 1; i < len(ev.Path); i++ {
			from, to := run.Nodes[ev.Path[i-1]], run.Nodes[ev.Path[i]]
			if from.Kind != scene.Exchange || to.Kind != scene.Queue {
				continue
			}
			if from.Name == "(default)" {
				from.Name = ""
			}
			queues := v.Exchange(from.Name).Reaches(&message.Message{Key: run.Messages[ev.Message].Properties[1].Value})
			require.Contains(t, queues, v.Queue(to.Name), ev.Text)
		}
	}
}

// requireMessages checks that each ready or unacked message that is drawn has the headers that the engine would send.
func requireMessages(t *testing.T, v *engine.VHost, run *scene.Run, states []scene.State) {
	for _, state := range states {
		var held []engine.Delivery
		switch node := run.Nodes[state.Node]; {
		case state.Gone:
			continue
		case node.Kind == scene.Queue:
			held = slices.Collect(v.Queue(node.Name).Ready())
			require.Len(t, held, state.Count)
		case node.Kind == scene.Consumer && v.Queue(run.Nodes[node.Owner].Name) != nil:
			for _, d := range v.Queue(run.Nodes[node.Owner].Name).Unacked() {
				held = append(held, d)
			}
		default:
			continue
		}
		for _, chip := range slices.Concat(state.Head, state.Tail) {
			m := run.Messages[chip.Message]
			require.True(t, chip.Done || slices.ContainsFunc(held, func(d engine.Delivery) bool { return shows(m, &d) }), "%+v", m)
		}
	}
}

func shows(m scene.Message, d *engine.Delivery) bool {
	headers := d.Properties().Headers
	return m.Number == d.Msg.Number && d.Redelivered == slices.Contains(m.Properties, scene.Field{Name: "redelivered", Value: "true"}) &&
		slices.EqualFunc(m.Headers, field.Keys(headers), func(f scene.Field, key string) bool {
			return f.Name == key && (key == "x-death" || f.Value == script.Value(headers[key]))
		})
}
