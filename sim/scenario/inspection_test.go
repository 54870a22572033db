package scenario_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/internal/play/differential"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

func inspections(b *sim.Broker, api http.Handler) (all []func()) {
	all = []func(){
		func() { b.Queues() }, func() { b.Exchanges() }, func() { b.VHosts() }, func() { b.Now() }, func() { b.Trace() },
		func() { b.Warnings() }, func() { b.Losses() }, func() { b.Stories("m1") }, func() { b.Definitions() },
		func() { _ = scenario.Transcribe(b).String() },
	}
	paths := strings.Fields("api/overview api/definitions api/vhosts api/queues api/consumers api/exchanges api/bindings api/policies " +
		"api/operator-policies api/connections api/aliveness-test/%2F api/health/checks/alarms sim/clock sim/warnings")
	for _, name := range []string{"q1", "q2", "q1-dead1", "log"} {
		all = append(all, func() { _, _ = b.Peek(name) }, func() { _, _ = b.Queue(name) })
		paths = append(paths, "api/queues/%2F/"+name, "api/queues/%2F/"+name+"/bindings")
	}
	for _, path := range paths {
		all = append(all, func() {
			api.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "http://localhost/"+path, nil))
		})
	}
	return all
}

func TestInspectionsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const naming = "n: queue \"\"\nn: publish log a\n"
		text := "queue log x-queue-type=stream\n" + naming + differential.Generate(rapid.Uint64().Draw(t, "seed"), 1) + naming
		s, err := scenario.Parse("generated", []byte(text))
		require.NoError(t, err)

		plain, inspected := sim.New(), sim.New()
		api := server.New(inspected)
		defer func() { require.NoError(t, api.Close()) }()
		some := rapid.SliceOfN(rapid.SampledFrom(inspections(inspected, api.Handler())), 0, 2)
		a, b := scenario.NewPlayer(plain), scenario.NewPlayer(inspected)
		for _, step := range s.Steps() {
			for _, inspect := range some.Draw(t, "inspections") {
				inspect()
			}
			want, err := a.Play(t.Context(), step)
			require.NoError(t, err)
			got, err := b.Play(t.Context(), step)
			require.NoError(t, err)
			require.Equal(t, want, got, step.Text)
		}
		require.Equal(t, plain.Trace().String(), inspected.Trace().String())
		require.Equal(t, plain.Warnings(), inspected.Warnings())
	})
}

// Users have these names in their tests.
func TestGeneratedNamesStay(t *testing.T) {
	b := sim.New()
	require.NoError(t, b.SetPolicy(sim.Policy{Name: "p", Pattern: "x", Definition: sim.Table{"max-length": 1}}))
	ch, err := b.Channel()
	require.NoError(t, err)
	first, err := ch.DeclareQueue("", nil)
	require.NoError(t, err)
	require.NoError(t, b.DeclareQueue("q", nil))
	second, err := ch.DeclareQueue("", nil)
	require.NoError(t, err)
	require.Equal(t, []string{"amq.gen-LwB0T6cmp5xkjFQXjlAXz1", "amq.gen-ci197oS0X9qyPo0AtPDQlW"}, []string{first, second})
}
