package simtest_test

import (
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func Example() {
	t := &recorder{} // in a test, its *testing.T
	defer t.finish()

	b := simtest.New(t)
	conn, _ := amqp.Dial(b.URL())
	ch, _ := conn.Channel()
	_, _ = ch.QueueDeclare("expired", true, false, false, false, nil)
	_, _ = ch.QueueDeclare("orders", true, false, false, false, amqp.Table{
		"x-message-ttl": 3_600_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "expired",
	})
	_ = ch.Publish("", "orders", false, false, amqp.Publishing{Body: []byte("order-1")})

	b.Advance(time.Hour)
	fmt.Println(b.AssertBodies("expired", "order-1"))
	// Output: true
}
