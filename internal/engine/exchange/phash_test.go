package exchange

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The numbers are erlang:phash2(Keys, 134217728), from Erlang itself.
func TestHashListIsPhash2(t *testing.T) {
	for want, keys := range map[uint32][]string{
		38220213: {""},
		53691870: {"a"},
		69747275: {"exactly12byt"},
		84155353: {"a.much.longer.routing.key"},
		17498591: {"key", "cc", "", "bcc"},
		22588250: {"eleven byte"},
	} {
		assert.Equal(t, want, hashList(slices.Values(keys)), keys)
	}
}
