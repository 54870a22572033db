package sim_test

import (
	"fmt"
	"time"

	"github.com/rabbitsim/rabbitsim/sim"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func Example() {
	b := sim.New()
	check(b.DeclareQueue("dead", nil))
	check(b.DeclareQueue("orders", sim.Table{
		"x-max-length": 2, "x-message-ttl": 60000,
		"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead",
	}))
	for _, body := range []string{"a", "b", "c"} {
		_, err := b.Publish("", "orders", sim.Message{Body: []byte(body)})
		check(err)
	}
	check(b.Advance(time.Minute))

	dead, err := b.Peek("dead")
	check(err)
	for _, d := range dead {
		fmt.Println(string(d.Body), d.Headers["x-first-death-reason"])
	}
	// Output:
	// a maxlen
	// b expired
	// c expired
}

func ExampleChannel_Consume() {
	b := sim.New()
	check(b.DeclareQueue("jobs", nil))
	ch, err := b.Channel()
	check(err)
	worker, err := ch.Consume("jobs", "worker", nil)
	check(err)
	_, err = b.Publish("", "jobs", sim.Message{Body: []byte("resize")})
	check(err)

	first, _ := worker.Next()
	check(ch.Nack(first.Tag, sim.Requeue))
	second, _ := worker.Next()
	check(ch.Ack(second.Tag))
	fmt.Println(string(second.Body), first.Redelivered, second.Redelivered)
	// Output: resize false true
}

func ExampleBroker_Stories() {
	b := sim.New()
	check(b.DeclareExchange("dlx", "direct", nil))
	check(b.DeclareQueue("orders", sim.Table{"x-dead-letter-exchange": "dlx"}))
	check(b.SetPolicy(sim.Policy{Name: "ttl", Pattern: "^orders$", Definition: sim.Table{"message-ttl": 60000}}))
	_, err := b.Publish("", "orders", sim.Message{MessageID: "order-1"})
	check(err)
	check(b.Advance(time.Hour))

	fmt.Print(b.Stories("order-1")[0])
	// Output:
	// message "order-1" (publish 1):
	//   0s  published to the default exchange with key "orders"
	//   0s  entered "orders", to expire at 1m0s (x-message-ttl=60000, from policy "ttl")
	//   1m0s  expired in "orders" (x-message-ttl=60000, from policy "ttl"); dead-lettered to "dlx" with key "orders", which nothing binds: lost
}
