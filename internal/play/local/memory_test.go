package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/play/differential"
	"github.com/rabbitsim/rabbitsim/internal/play/local"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

// A copy that the memory limit counts and never lets go of would block publishers for good.
func TestEveryCopyIsCountedOutAgain(t *testing.T) {
	texts := map[string][]byte{}
	recordings, err := filepath.Glob("../../../sim/scenario/testdata/4.[23]*/*/*.scenario")
	require.NoError(t, err)
	require.NotEmpty(t, recordings)
	for _, path := range recordings {
		texts[path], err = os.ReadFile(path)
		require.NoError(t, err)
	}
	for seed := range uint64(100) {
		texts[fmt.Sprint("seed ", seed)] = []byte(differential.Generate(seed, 1))
	}
	for name, text := range texts {
		lines, err := script.Parse(text)
		require.NoError(t, err)
		for _, p := range profile.All {
			h := host.New(engine.Options{Profile: *p, Plugins: exchange.Plugins}, nil)
			e := h.Lock()
			h.Observe(func(*engine.Report) {
				messages := 0
				for _, v := range e.VHosts() {
					for _, q := range v.Queues() {
						messages += q.Stats().Ready
					}
				}
				if e.HeldBytes() < 160*messages {
					t.Fatalf("%s, %s: %d bytes for %d messages", name, p.Name, e.HeldBytes(), messages)
				}
			})
			h.Unlock()
			_, _ = player.Record(t.Context(), local.New(h, "/"), lines) // a recording may be for another profile
			_, err := h.Admin(h.Lock().VHost("/"), op.DeleteVHost{})
			h.Unlock()
			require.NoError(t, err)
			require.NoError(t, h.Advance(t.Context(), engine.Horizon-e.Now())) // delayed messages outlive their exchanges
			require.Zero(t, e.HeldBytes(), "%s, %s", name, p.Name)
		}
	}
}
