package sim_test

import (
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

var sink []byte

// baseline is the least that any broker does: a locked slice that copies a body in and out.
type baseline struct {
	mu     sync.Mutex
	bodies [][]byte
}

func (q *baseline) put(body []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.bodies = append(q.bodies, append([]byte(nil), body...))
}

func (q *baseline) take() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	body := append([]byte(nil), q.bodies[0]...)
	q.bodies = q.bodies[:copy(q.bodies, q.bodies[1:])]
	return body
}

func roundTrip(t testing.TB) func() {
	b := newRig(t)
	b.declare("q", nil)
	ch, c := b.consume("q", 0, nil)
	m := sim.Message{Body: make([]byte, 128)}
	return func() {
		_, err := ch.Publish("", "q", m)
		d, _ := c.Next()
		if sink = d.Body; err != nil || ch.Ack(d.Tag) != nil {
			t.Fatal("the round trip failed")
		}
	}
}

func firstPublish() {
	b := sim.New()
	check(b.DeclareQueue("q", sim.Table{"x-max-length": 10}))
	_, err := b.Publish("", "q", sim.Message{Body: []byte("a")})
	check(err)
}

// ratio runs the two in turns, so that a change in the machine's load falls on both.
func ratio(b *testing.B, unit string, work, base func()) {
	var spent [2]time.Duration
	for b.Loop() {
		for i, f := range []func(){work, base} {
			start := time.Now()
			for range 50_000 {
				f()
			}
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent[0].Nanoseconds())/float64(b.N)/50_000, "ns/op")
	b.ReportMetric(float64(spent[0])/float64(spent[1]), unit)
}

func BenchmarkRoundTrip(b *testing.B) {
	q, body, trip := &baseline{}, make([]byte, 128), roundTrip(b)
	ratio(b, "x-baseline", trip, func() {
		q.put(body)
		sink = q.take()
	})
	b.ReportMetric(testing.AllocsPerRun(1000, trip), "allocs/trip")
}

func BenchmarkFirstPublish(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		firstPublish()
	}
}

func BenchmarkAdvanceByAYear(b *testing.B) {
	const year = 365 * 24 * time.Hour
	advance := func(d time.Duration) func() {
		var r rig
		calls := 0
		return func() {
			if calls%200 == 0 { // the clock stops at 250 years
				r = rig{sim.New(), b}
				r.declare("q", nil)
				r.policy("q", sim.Table{"expires": (240 * year).Milliseconds()})
			}
			calls++
			check(r.Advance(d))
		}
	}
	ratio(b, "x-millisecond", advance(year), advance(ms))
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkMemoryPerMessage(b *testing.B) {
	const n, size = 1_000_000, 128
	for name, vary := range map[string]func(m *sim.Message, i int){
		"plain": func(*sim.Message, int) {},
		"ttl-priority-type": func(m *sim.Message, i int) {
			m.Expiration, m.Priority, m.ContentType = strconv.Itoa(1000+i%997), uint8(i%10), "application/json"
		},
		"own-id": func(m *sim.Message, i int) { m.MessageID = strconv.Itoa(i) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				before, r, m := liveBytes(), rig{sim.New(), b}, sim.Message{Body: make([]byte, size)}
				r.declare("q", sim.Table{"x-max-priority": 9})
				for i := range n {
					vary(&m, i)
					_, err := r.Publish("", "q", m)
					check(err)
				}
				b.ReportMetric((liveBytes()-before)/n-size, "B/message")
				runtime.KeepAlive(r)
			}
		})
	}
}

func TestAllocations(t *testing.T) {
	goroutines := runtime.NumGoroutine()
	require.LessOrEqual(t, testing.AllocsPerRun(100, firstPublish), 60.0)
	require.LessOrEqual(t, runtime.NumGoroutine(), goroutines)
	require.LessOrEqual(t, testing.AllocsPerRun(20_000, roundTrip(t)), 5.0)
}

func BenchmarkTenMillionThroughAnEmptyQueue(b *testing.B) {
	for b.Loop() {
		trip := roundTrip(b)
		var live []float64
		for i := range 10_000_000 {
			if trip(); i%5_000_000 == 100_000 || i == 9_999_999 {
				live = append(live, liveBytes())
			}
		}
		b.ReportMetric(live[2]/live[0], "x-memory")
	}
}

// growth reports time and live memory at size n against a tenth of it. work calls
// peak when it holds the most, which is not timed.
func growth(b *testing.B, n int, work func(r rig, n int, peak func())) {
	var spent [2]time.Duration
	var held [2]float64
	for b.Loop() {
		// The small size runs ten times, so that both allocate, and collect, as much.
		for i, size := range []int{n, n / 10} {
			for range n / size {
				before, start := liveBytes(), time.Now()
				work(rig{sim.New(), b}, size, func() {
					paused := time.Now()
					held[i] = liveBytes() - before
					start = start.Add(time.Since(paused))
				})
				spent[i] += time.Since(start)
			}
		}
	}
	b.ReportMetric(10*float64(spent[0])/float64(spent[1]), "x-time")
	b.ReportMetric(held[0]/held[1], "x-memory")
}

func fill(r rig, queue string, n int, vary func(m *sim.Message, i int)) {
	m := sim.Message{Body: make([]byte, 16)}
	for i := range n {
		if vary != nil {
			vary(&m, i)
		}
		_, err := r.Publish("", queue, m)
		check(err)
	}
}

func BenchmarkGrowth(b *testing.B) {
	b.Run("expire-into-a-second-queue", func(b *testing.B) {
		growth(b, 1_000_000, func(r rig, n int, peak func()) {
			r.declare("dead", nil)
			r.declare("q", to("dead", sim.Table{"x-message-ttl": 1000}))
			fill(r, "q", n, nil)
			r.advance(time.Second)
			peak()
			require.Equal(b, n, r.info("dead").Ready)
		})
	})
	for _, args := range []sim.Table{{"x-queue-type": "classic", "x-max-priority": 9}, {"x-queue-type": "quorum"}} {
		kind := args["x-queue-type"].(string)
		b.Run("mixed-ttls-and-priorities/"+kind, func(b *testing.B) {
			growth(b, 1_000_000, func(r rig, n int, peak func()) {
				r.declare("q", args)
				fill(r, "q", n, func(m *sim.Message, i int) { m.Expiration, m.Priority = strconv.Itoa(1+i%997), uint8(i%10) })
				peak()
				r.advance(time.Second)
				require.Zero(b, r.info("q").Ready)
			})
		})
		b.Run("settle-in-any-order/"+kind, func(b *testing.B) {
			growth(b, 1_000_000, func(r rig, n int, peak func()) {
				r.declare("q", args)
				fill(r, "q", n, nil)
				ch := r.channel()
				for range n {
					_, _, err := ch.Get("q")
					check(err)
				}
				peak()
				for i := range n {
					if tag := uint64(i*7919%n + 1); i%2 == 0 {
						check(ch.Ack(tag))
					} else {
						check(ch.Nack(tag, sim.Requeue))
					}
				}
				require.Equal(b, n/2, r.info("q").Ready)
			})
		})
		b.Run("consumers/"+kind, func(b *testing.B) {
			growth(b, 100_000, func(r rig, n int, peak func()) {
				r.declare("q", args)
				ch, consumers := r.channel(), make([]*sim.Consumer, n)
				for i := range consumers {
					var err error
					consumers[i], err = ch.Consume("q", "", nil)
					check(err)
				}
				fill(r, "q", n, nil)
				peak()
				for _, c := range consumers {
					d, _ := c.Next()
					check(ch.Ack(d.Tag))
					check(c.Cancel())
				}
			})
		})
	}
	b.Run("queues-with-deadlines", func(b *testing.B) {
		growth(b, 100_000, func(r rig, n int, peak func()) {
			for i := range n {
				name := strconv.Itoa(i)
				check(r.DeclareQueue(name, sim.Table{"x-message-ttl": 1 + i*7919%n, "x-expires": n + 1 + i}))
				fill(r, name, 1, nil)
			}
			peak()
			r.advance(time.Hour)
			require.Empty(b, r.Queues())
		})
	})
}

func BenchmarkUnmatchedBindings(b *testing.B) {
	for _, exchange := range []string{"amq.direct", "amq.topic"} {
		b.Run(exchange, func(b *testing.B) {
			publisher := func(bindings int) func() {
				r := rig{sim.New(), b}
				r.declare("q", sim.Table{"x-max-length": 1})
				for i := range bindings {
					check(r.Bind("q", exchange, fmt.Sprintf("order.%d.eu", i), nil))
				}
				return func() {
					if o, _ := r.Publish(exchange, "order.7.eu", sim.Message{}); o.Queues != 1 {
						b.Fatal("not routed")
					}
				}
			}
			ratio(b, "x-ten-bindings", publisher(100_000), publisher(10))
		})
	}
}
