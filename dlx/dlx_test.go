package dlx_test

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/dlx"
)

// A worker counts its failed attempts from the headers of a delivery.
func Example() {
	headers := amqp.Table{"x-death": []any{
		amqp.Table{"queue": "wait", "reason": "expired", "count": int64(2)},
		amqp.Table{"queue": "work", "reason": "rejected", "count": int64(2)},
	}}
	fmt.Println(dlx.Count(headers, "work", dlx.Rejected))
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
	deaths, err := dlx.Deaths(amqp.Table{})
	require.NoError(t, err)
	require.Empty(t, deaths)
}
