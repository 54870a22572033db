package internal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/play/player"
	"github.com/rabbitsim/rabbitsim/internal/show/camera"
)

// Other tests lower these limits to reach them. docs/reference/limits.md gives the real ones.
func TestLimitsThatTestsLowerAreAsTheManualSays(t *testing.T) {
	assert.Equal(t, 256<<20, engine.LeastCeiling)
	assert.Equal(t, 128<<20, engine.TraceBytes)
	assert.Equal(t, 512<<20, player.MaxResults)
	assert.Equal(t, 200_000, camera.MaxEvents)
	assert.Equal(t, 20<<20, camera.MaxBytes)
	assert.Equal(t, 8<<20, camera.MaxExtraBytes)
}
