package exchange

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// The numbers are erlang:phash2 of the term that RabbitMQ hashes, from Erlang itself.
func TestSeedIsPhash2(t *testing.T) {
	for _, tc := range []struct {
		value any
		want  uint64
	}{
		{nil, 45914356}, {true, 506293}, {false, 7111573},
		{"k1", 57409138}, {[]byte("k1"), 57409138}, {"", 13708901},
		{1.5, 10380315}, {float32(1.5), 10380315}, {0.0, 20875736}, {math.Copysign(0, -1), 20875736}, {-7.25, 1159009},
		{field.Decimal{Scale: 2, Value: 314}, 28881931},
		{[]any{"a", "ignored"}, 65711459}, {[]any{int64(5)}, 129380108}, {[]any{int64(-5)}, 54650909},
		{[]any{int64(5_000_000_000)}, 19715522}, {[]any{true}, 32030443}, {[]any{[]any{int64(1)}}, 124627807},
		{field.Table{"k": "v"}, 37084577},
	} {
		assert.Equal(t, tc.want, seedOf(tc.value), "%#v", tc.value)
	}
}

func TestIntegersAndTimestampsAreTheirOwnSeed(t *testing.T) {
	assert.EqualValues(t, 7, seedOf(int8(7)))
	assert.EqualValues(t, 5000, seedOf(time.Unix(5, 0)))
}

func TestJump(t *testing.T) {
	assert.EqualValues(t, 120, jump(seedOf("k1"), 130))
	assert.Zero(t, jump(seedOf("k1"), 1))
}

func TestTimestampPropertyIsHashedAsText(t *testing.T) {
	args := field.Table{HashProperty: "timestamp"}
	assert.Equal(t, "1700000000", Hashed(args, &message.Message{Flags: message.HasTimestamp, Rest: &message.Rest{Timestamp: 1700000000}}))
	assert.Nil(t, Hashed(args, &message.Message{Rest: &message.Rest{}}))
}
