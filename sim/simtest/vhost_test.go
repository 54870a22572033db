package simtest_test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func TestVHostHasItsOwnURLAndAssertions(t *testing.T) {
	b := simtest.New(t)
	prod := b.VHost("eu/prod")
	conn, err := amqp.Dial(prod.URL())
	require.NoError(t, err)
	ch, err := conn.Channel()
	require.NoError(t, err)
	_, err = ch.QueueDeclare("orders", true, false, false, false, nil)
	require.NoError(t, err)

	prod.AssertReady("orders", 0)
	b.AssertNoQueue("orders")
}
