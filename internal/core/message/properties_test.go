package message

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

func TestFlagNonZeroAgreesWithTheTable(t *testing.T) {
	for i := range len(new(Properties).All()) {
		var p Properties
		property := p.All()[i]
		switch v := property.Value.(type) {
		case *string:
			*v = "a"
		case *uint8:
			*v = 1
		case *int64:
			*v = 1
		case *field.Table:
			*v = field.Table{"a": 1}
		}
		p.FlagNonZero()
		require.Equal(t, property.Flag, p.Flags, property.Name)
		require.Equal(t, HasContentType>>i, p.Flags, "in the order of a content header")
	}
}
