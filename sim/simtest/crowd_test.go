package simtest_test

import (
	"flag"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

var crowd = flag.Int("crowd", 4, "how many bubble tests, and how many searches, TestCrowd runs")

// With -race -crowd 64, compare the CPU time under -parallel 64 with that under -parallel 1.
func TestCrowd(t *testing.T) {
	test := func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		go consumer{queue: "q"}.run(t.Context(), b)
		produce(t.Context(), b, "q", durable, "a")
		b.Advance(time.Minute)
		b.AssertBodies("q")
	}
	for range *crowd {
		t.Run("bubble", func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { test(t, simtest.New(t)) })
		})
		t.Run("search", func(t *testing.T) {
			t.Parallel()
			simtest.Explore(t, test)
		})
	}
}

var held = flag.Duration("held", 300*time.Millisecond, "how long a mutex is held outside a bubble that waits for it")

func TestABubbleMayWaitForAMutexThatIsHeldOutsideIt(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	test := func(t *testing.T, b *simtest.Broker) {
		declare(t, b, "q")
		go produce(t.Context(), b, "q", durable, "a")
		mu.Lock()
		defer mu.Unlock()
		b.AwaitReady("q", 1)
	}
	for _, run := range []func(){
		func() { synctest.Test(t, func(t *testing.T) { test(t, simtest.New(t, simtest.WithLockStep())) }) },
		func() { simtest.Explore(t, test, simtest.WithFaults(simtest.Fault{Kind: simtest.Nack})) },
	} {
		mu.Lock()
		time.AfterFunc(*held, mu.Unlock)
		run()
	}
}
