package dlx_test

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/dlx"
)

// Build the headers of a message on its second retry, and read them as a worker would.
func Example() {
	var h dlx.History
	for range 2 {
		h = h.Add(dlx.Death{Queue: "work", Reason: dlx.Rejected})
		h = h.Add(dlx.Death{Queue: "wait", Reason: dlx.Expired})
	}
	fmt.Println(dlx.Count(h.Headers(), "work", dlx.Rejected))
	// Output: 2
}

func TestDeathsReadsAClientsOwnTables(t *testing.T) {
	headers := amqp.Table{"x-death": []any{amqp.Table{
		"queue": "work", "reason": "expired", "count": int32(3), "routing-keys": []any{"a"}, "original-expiration": "5",
	}}}
	deaths, err := dlx.Deaths(headers)
	require.NoError(t, err)
	require.Equal(t, []dlx.Death{{Queue: "work", Reason: dlx.Expired, Count: 3, RoutingKeys: []string{"a"}, OriginalExpiration: "5"}}, deaths)
	require.Zero(t, dlx.Count(headers, "work", dlx.Rejected))
}

func TestForgedHeaderIsAnError(t *testing.T) {
	for _, forged := range []any{"text", []any{"one"}, []any{amqp.Table{"queue": "work"}}} {
		_, err := dlx.Deaths(amqp.Table{"x-death": forged})
		require.ErrorContains(t, err, "x-death")
	}
	deaths, err := dlx.Deaths(dlx.History{}.Headers())
	require.NoError(t, err)
	require.Empty(t, deaths)
}

func TestARejectionExcusesOnlyItsOwnLap(t *testing.T) {
	rejected := dlx.History{}.Add(dlx.Death{Queue: "work", Reason: dlx.Rejected}).Add(dlx.Death{Queue: "wait", Reason: dlx.Expired})
	expired := rejected.Add(dlx.Death{Queue: "work", Reason: dlx.Expired})
	require.True(t, expired.Cycles("wait"))
	require.False(t, expired.Cycles("elsewhere"))
	require.False(t, rejected.Cycles("work"), "and a history is not changed by what grows from it")
}
