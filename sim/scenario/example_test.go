package scenario_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func Example() {
	s, err := scenario.Parse("overflow", []byte(`
		queue orders x-max-length=2
		publish orders a b c
		drain orders`))
	if err != nil {
		log.Fatal(err)
	}
	recorded, err := s.Record(context.Background(), sim.New())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(recorded)
	// Output:
	// queue orders x-max-length=2
	// publish orders a b c
	// > ack ack ack
	// drain orders
	// > b
	// > c
}

func ExampleScenario_Test() {
	s, err := scenario.Parse("full.scenario", []byte("queue orders x-max-length=1\npublish orders a b\n> ack nack"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Test(context.Background(), sim.New()))
	// Output:
	// full.scenario:2: publish orders a b
	//   want > ack nack
	//   got  > ack ack
}

func ExamplePlayer() {
	s, err := scenario.Parse("ttl", []byte("queue quotes x-message-ttl=500\npublish quotes bid\nadvance 500ms"))
	if err != nil {
		log.Fatal(err)
	}
	b := sim.New()
	p := scenario.NewPlayer(b)
	defer p.Close()
	for _, step := range s.Steps() {
		results, err := p.Play(context.Background(), step)
		if err != nil {
			log.Fatal(err)
		}
		ready, _ := b.Peek("quotes")
		fmt.Println(step.Text, results, len(ready))
	}
	// Output:
	// queue quotes x-message-ttl=500 [] 0
	// publish quotes bid [ack] 1
	// advance 500ms [] 0
}
