package main

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

var cost = flag.Bool("cost", false, "compare the searches of few and many orders")

// TestCost is a benchmark, which has to be a test as synctest takes nothing else: go test -run Cost -cost
func TestCost(t *testing.T) {
	if !*cost {
		t.Skip("it needs -cost")
	}
	took := map[int]time.Duration{}
	for _, orders := range []int{3, 100, 1000} {
		test, runs, began := happyPathOf(Shop{}, orders), 0, time.Now()
		simtest.Explore(t, func(t *testing.T, b *simtest.Broker) { runs++; test(t, b) })
		took[orders] = time.Since(began)
		fmt.Printf("%d orders: %d runs in %v\n", orders, runs, took[orders].Round(time.Millisecond))
	}
	fmt.Printf("1,000 orders take %.1f times as long as 100\n", float64(took[1000])/float64(took[100]))
}
