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

func roundTrip(t testing.TB, options ...sim.Option) func() {
	b := newRig(t, options...)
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
	for name, option := range map[string]sim.Option{
		"default": nil, "4.3": sim.WithProfile(sim.RabbitMQ43), "strict-auth": sim.WithStrictAuth(),
	} {
		b.Run(name, func(b *testing.B) {
			q, body, trip := &baseline{}, make([]byte, 128), roundTrip(b, option)
			ratio(b, "x-baseline", trip, func() {
				q.put(body)
				sink = q.take()
			})
			b.ReportMetric(testing.AllocsPerRun(1000, trip), "allocs/trip")
		})
	}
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
	b := sim.New()
	require.Zero(t, testing.AllocsPerRun(100, func() { check(b.Advance(time.Second)) }))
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
