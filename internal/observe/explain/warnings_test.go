package explain_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

func TestWarningsAreBounded(t *testing.T) {
	var w explain.Warnings
	for i := range explain.MaxWarnings + 1 {
		w.Raise(explain.Warning{Code: explain.CodeNotSimulated, Cause: strconv.Itoa(i)})
	}
	require.Len(t, w.All(engine.New(engine.Options{Profile: profile.RabbitMQ42})), explain.MaxWarnings)
}
