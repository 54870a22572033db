package simtest_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

// session runs use on a new connection, and returns the first error.
func session(b *simtest.Broker, use func(*amqp.Channel) error) error {
	conn, err := amqp.DialConfig(b.URL(), amqp.Config{Dial: b.Dial})
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	ch, err := conn.Channel()
	if err == nil {
		err = ch.Confirm(false)
	}
	if err == nil {
		err = use(ch)
	}
	return err
}

// send publishes until it has an ack, and returns how many connections that took.
func send(b *simtest.Broker, queue, body string) (tries int) {
	for tries = 1; session(b, func(ch *amqp.Channel) error {
		if !confirmed(ch, "", queue, body) {
			return errors.New("no ack")
		}
		return nil
	}) != nil; tries++ {
		time.Sleep(time.Second)
	}
	return tries
}

var atPublish = simtest.WithFaults(simtest.Fault{At: "publish"})

// afterFault explores a test that calls f once it has had to connect again.
func afterFault(f func()) func(*testing.T) {
	return func(t *testing.T) {
		simtest.Explore(t, func(_ *testing.T, b *simtest.Broker) {
			if send(b, "q", "a") > 1 {
				f()
			}
		}, simtest.WithFaults(simtest.Fault{At: "publish", Kind: simtest.CloseChannel}, simtest.Fault{At: "confirm", Kind: simtest.Delay}),
			simtest.WithFailurePage(os.Getenv("PAGE")))
	}
}

func sleepUnderAMutex() {
	var mu sync.Mutex
	mu.Lock()
	go func() { time.Sleep(time.Second); mu.Unlock() }()
	mu.Lock()
}

var runs int

// These tests fail, or are read from outside, so each gets a process of its own.
var children = map[string]func(*testing.T){
	"duplicate": func(t *testing.T) {
		simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
			require.NoError(t, b.DeclareQueue("orders", nil))
			var want []string
			for i := range 20 {
				want = append(want, fmt.Sprint("order-", i+1))
				send(b, "orders", want[i])
			}
			b.AssertBodies("orders", want...)
		}, simtest.WithFaults(simtest.Fault{Queue: "orders"}))
	},
	"page": func(t *testing.T) {
		simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
			require.NoError(t, b.DeclareQueue("orders", nil))
			send(b, "orders", "a")
			b.AssertBodies("orders", "a")
		}, simtest.WithFaults(simtest.Fault{At: "confirm", Kind: simtest.Cut}), simtest.WithFailurePage(os.Getenv("PAGE")))
	},
	"deadlock": afterFault(func() { <-make(chan int) }),
	"leak":     afterFault(func() { go func() { <-make(chan int) }() }),
	"ticking": afterFault(func() {
		for {
			time.Sleep(time.Second)
		}
	}),
	"mutex": afterFault(sleepUnderAMutex),
	"panic": afterFault(func() { panic("out of stock") }),
	"clean run fails": func(t *testing.T) {
		simtest.Explore(t, func(_ *testing.T, b *simtest.Broker) { send(b, "q", "a"); b.AssertReady("q", 1) })
	},
	"no connection": func(t *testing.T) { simtest.Explore(t, func(*testing.T, *simtest.Broker) {}) },
	"nothing selected": func(t *testing.T) {
		simtest.Explore(t, func(_ *testing.T, b *simtest.Broker) { send(b, "q", "a") }, simtest.WithFaults(simtest.Fault{Queue: "other"}))
	},
	"not repeatable": func(t *testing.T) {
		simtest.Explore(t, func(_ *testing.T, b *simtest.Broker) {
			runs++
			send(b, fmt.Sprint("q", runs > 2), "a")
		}, atPublish)
	},
	"no time": func(t *testing.T) {
		simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
			require.NoError(t, b.DeclareQueue("q", nil))
			go func() { _ = session(b, func(ch *amqp.Channel) error { confirmed(ch, "", "q", "a"); return nil }) }()
			time.Sleep(2 * time.Second)
			q, _ := b.Queue("q")
			assert.Equal(t, 1, q.Ready)
		}, simtest.WithFaults(simtest.Fault{Kind: simtest.Alarm}))
	},
	"by chance": afterFault(func() {
		if runs++; runs == 1 {
			panic("only once")
		}
	}),
	"dies": afterFault(func() {
		go panic("out of stock")
		time.Sleep(time.Second)
	}),
	"janitor": func(t *testing.T) {
		simtest.Explore(t, func(_ *testing.T, b *simtest.Broker) {
			go func() {
				for range time.Tick(time.Minute) {
				}
			}()
			send(b, "q", "a")
		}, atPublish)
	},
	"named": func(t *testing.T) {
		simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
			declare(t, b, t.Name()+".q")
			persist(t.Context(), b, func(ch *amqp.Channel) error { return ch.Publish("", t.Name()+".q", false, false, durable("a")) })
		})
	},
	"socket": func(t *testing.T) {
		simtest.Explore(t, func(_ *testing.T, b *simtest.Broker) {
			defer httptest.NewServer(nil).Close()
			send(b, "q", "a")
			b.AwaitIdle()
		})
	},
	"endless retries": func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			b := simtest.New(t)
			require.NoError(t, b.DeclareQueue("later", sim.Table{"x-message-ttl": 1000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "q"}))
			require.NoError(t, b.DeclareQueue("q", sim.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "later"}))
			give(t, b, "q", "a")
			go consumer{queue: "q", handle: func(_ *amqp.Channel, d amqp.Delivery) error { return d.Reject(false) }}.run(t.Context(), b)
			b.AwaitIdle()
		})
	},
	"page in a vhost": func(t *testing.T) {
		simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
			b = b.VHost("shop")
			fireAndForget("order-1", "order-2")(t, b)
			if q, _ := b.Queue("q"); q.Ready != 2 {
				t.Errorf("my own words: %d orders", q.Ready)
			}
		}, simtest.WithFaults(simtest.Fault{At: "publish", Kind: simtest.Cut, Nth: 2}), simtest.WithFailurePage(os.Getenv("PAGE")))
	},
	"leak at each failure": leaksAtEachFailure,
	"no such frame":        func(t *testing.T) { simtest.New(t).Inject(simtest.Fault{Kind: simtest.Nack, At: "ack"}) },
	"race": func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { fmt.Println(race(t, simtest.New(t, simtest.WithLockStep()))) })
	},
}

func TestChild(t *testing.T) {
	child := children[os.Getenv("SIMTEST_CHILD")]
	if child == nil {
		t.Skip("another test runs it")
	}
	if d, err := time.ParseDuration(os.Getenv("SILENCE")); err == nil {
		simtest.SetSilence(d)
	}
	child(t)
}

func runChild(t *testing.T, name string, env ...string) (output string, passed bool) {
	return runChildWith(t, name, "-test.run=^TestChild$ -test.v", env...)
}

func runChildWith(t *testing.T, name, flags string, env ...string) (output string, passed bool) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], append(strings.Fields(flags), "-test.timeout=2m")...)
	cmd.Env = append(append(os.Environ(), "SIMTEST_CHILD="+name), env...)
	if name == "mutex" {
		cmd.Env = append(cmd.Env, "SILENCE=300ms")
	}
	out, err := cmd.CombinedOutput()
	require.NotContains(t, string(out), "DATA RACE")
	return string(out), err == nil
}

func TestAFailureIsWrittenAsAPage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "failure.html")
	out, passed := runChild(t, "page", "PAGE="+path)
	require.False(t, passed, out)
	require.Contains(t, out, "Its page is in "+path)
	html, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Regexp(t, `"script":[^]]* published [^]]*"the fault strikes"[^]]* published `, string(html))
	assert.Regexp(t, `"kind":"fault","text":"[^}]*confirm`, string(html))
}

func TestThePageHasTheVerdictTheMessageAndTheTestsOwnFailure(t *testing.T) {
	path := filepath.Join(t.TempDir(), "failure.html")
	out, _ := runChild(t, "page in a vhost", "PAGE="+path)
	html, err := os.ReadFile(path)
	require.NoError(t, err, out)
	assert.Regexp(t, `"kind":"verdict","text":"lost: 1 of 2 messages [^}]*of vhost \\"shop`, string(html))
	assert.Regexp(t, `"kind":"harmed","text":"message \\"order-2\\" \(publish 2 to q\)`, string(html))
	assert.Regexp(t, `"kind":"test","text":"[^}]*my own words: 1 orders`, string(html))
	assert.Regexp(t, `"script":[^]]*order-1\\" published [^]]*"the fault strikes"[^]]* it was dropped`, string(html))
	assert.Equal(t, 1, strings.Count(string(html), "the connection was cut"))
}

func TestAFailureExplainsItself(t *testing.T) {
	const stuck = "--- FAIL: TestChild/close-channel_before_publish_1_to_q"
	const othersRan = "--- PASS: TestChild/delay_confirm_1_to_q"
	for name, wants := range map[string][]string{
		"duplicate": {
			"--- FAIL: TestChild/cut_after_publish_20_to_orders", "--- PASS: TestChild/cut_before_publish_20_to_orders",
			`At 0s, the connection was cut just after publish 1 to orders ("order-1"): the broker has the message, and the publisher does not know.`,
			`1s  publish 2 to orders ("order-1")`, `message "order-1" (publish 2 to orders):`,
			`Replay it with: go test -run '^TestChild$/^cut_after_publish_1_to_orders$'`, "runs with faults failed, for 1 cause",
		},
		"deadlock":         {stuck, othersRan, "the test has not ended after", "chan receive in simtest_test.init.func"},
		"leak":             {stuck, othersRan, "left goroutines behind", "(explore_test.go:"},
		"ticking":          {stuck, othersRan, "of simulated time", " in simtest_test.init.func"},
		"mutex":            {stuck, othersRan, "bubble is frozen", "test over TCP", "sync.Mutex.Lock in simtest_test.sleepUnderAMutex"},
		"panic":            {stuck, othersRan, "panic: out of stock"},
		"clean run fails":  {"the test fails with no fault, so none was tried"},
		"no connection":    {"no client connected"},
		"nothing selected": {"no fault was tried"},
		"not repeatable":   {"the point was never reached again, so the test is not repeatable"},
		"no time":          {"The test ended 33s before the fault did. Have it sleep that much longer"},
		"by chance":        {stuck, "It passed a second try"},
		"no such frame":    {`a fault "nack" cannot strike at "ack", only at publish`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, passed := runChild(t, name)
			assert.False(t, passed)
			for _, want := range wants {
				assert.Contains(t, out, want)
			}
			assert.LessOrEqual(t, strings.Count(out, "Error Trace"), 3)
		})
	}
}

// race has three publishers with a connection each, and three with a channel each, and returns the order.
func race(t *testing.T, b *simtest.Broker) (order []string) {
	shared, _ := open(t, b, "", "q")
	var wg sync.WaitGroup
	for _, name := range []string{"a", "b", "c"} {
		wg.Go(func() {
			for i := range 3 {
				send(b, "q", fmt.Sprint(name, i))
			}
		})
		wg.Go(func() {
			ch, err := shared.Channel()
			for i := 0; err == nil && i < 3; i++ {
				err = ch.Publish("", "q", false, false, amqp.Publishing{Body: fmt.Append(nil, name, name, i), MessageId: rand.Text()})
			}
		})
	}
	wg.Wait()
	ready, err := b.Peek("q")
	require.NoError(t, err)
	for _, d := range ready {
		order = append(order, string(d.Body))
	}
	return order
}

func TestRacingPublishersGiveOneOrder(t *testing.T) {
	orders := map[string]int{}
	for i := range 32 {
		out, passed := runChild(t, "race", fmt.Sprint("GOMAXPROCS=", 1+i%4), "GORACE=atexit_sleep_ms=0")
		require.True(t, passed, out)
		order := regexp.MustCompile(`\[.*\]`).FindString(out)
		require.Len(t, strings.Fields(order), 18)
		orders[order]++
	}
	assert.Len(t, orders, 1)
}

func TestSchedulesGiveOtherOrders(t *testing.T) {
	orders := map[string]bool{}
	simtest.Explore(t, func(t *testing.T, b *simtest.Broker) { orders[fmt.Sprint(race(t, b))] = true },
		simtest.WithSchedules(1, 2, 3), simtest.WithBudget(4), simtest.WithFaults(simtest.Fault{Kind: simtest.Alarm}))
	assert.Greater(t, len(orders), 4)
}

// tried returns the names of the runs that a search makes.
func tried(t *testing.T, test func(*simtest.Broker), options ...sim.Option) (names []string) {
	t.Run("", func(outer *testing.T) {
		simtest.Explore(outer, func(t *testing.T, b *simtest.Broker) {
			if name, hasFault := strings.CutPrefix(t.Name(), outer.Name()+"/"); hasFault && !strings.HasPrefix(name, "no_fault") {
				names = append(names, name)
			}
			test(b)
		}, options...)
	})
	return names
}

func TestWhatIsTried(t *testing.T) {
	once := func(b *simtest.Broker) {
		queue := "reply-" + rand.Text() + "1234"
		require.NoError(t, b.DeclareQueue(queue, nil))
		send(b, queue, "a")
	}
	assert.Equal(t, []string{
		"cut_before_publish_1_to_reply-ID", "cut_after_publish_1_to_reply-ID", "nack_publish_1_to_reply-ID", "nack_3_times_from_publish_1_to_reply-ID",
		"restart_before_publish_1_to_reply-ID", "close-channel_before_publish_1_to_reply-ID", "alarm_before_publish_1_to_reply-ID",
		"silent_before_publish_1_to_reply-ID",
	}, tried(t, once, atPublish))
	assert.Equal(t, []string{"half-open_before_confirm_1_to_reply-ID"}, tried(t, once, simtest.WithFaults(simtest.Fault{Kind: simtest.HalfOpen, At: "confirm"})))
	assert.Contains(t, tried(t, once, atPublish, simtest.WithFaultPairs()), "cut_after_publish_1_to_reply-ID/nack_publish_2_to_reply-ID")

	many := func(b *simtest.Broker) {
		for range 20 {
			send(b, "nowhere", "a")
		}
	}
	sample := tried(t, many, atPublish, simtest.WithBudget(10))
	assert.Len(t, sample, 10)
	assert.Equal(t, sample, tried(t, many, atPublish, simtest.WithBudget(10)))
	assert.Len(t, tried(t, many, atPublish, simtest.WithBudget(1)), 6, "each class gets a run, and nothing nacks an unroutable publish")
}

func TestAnAssertionOutlastsAFaultThatIsLongerThanTheTestsSleep(t *testing.T) {
	simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
		require.NoError(t, b.DeclareQueue("q", nil))
		go send(b, "q", "a")
		time.Sleep(10 * time.Second)
		b.AssertBodies("q", "a")
	}, simtest.WithFaults(simtest.Fault{Kind: simtest.Alarm}))
}

func TestARestartKeepsTheTestsOwnInput(t *testing.T) {
	simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
		require.NoError(t, b.DeclareQueue("input", nil))
		_, err := b.Publish("", "input", sim.Message{Body: []byte("a")})
		require.NoError(t, err)
		send(b, "q", "b")
		b.AssertBodies("input", "a")
	}, simtest.WithFaults(simtest.Fault{Kind: simtest.Restart}))
}

func TestWorkersOnOneChannelAckInOneOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simtest.New(t, simtest.WithLockStep())
		_, ch := open(t, b, "")
		fill(t, b, "q", nil, "a", "b", "c", "d")
		deliveries, err := ch.Consume("q", "", false, false, false, false, nil)
		require.NoError(t, err)
		for range 4 {
			<-deliveries
		}
		require.NoError(t, errors.Join(ch.Ack(3, false), ch.Ack(1, false), ch.Ack(4, false), ch.Ack(2, true)))
		acked, err := b.Messages(sim.EventAcked, "q")
		require.NoError(t, err)
		var order string
		for _, d := range acked {
			order += string(d.Body)
		}
		assert.Equal(t, "acdb", order, "an ack of several keeps its place")
	})
}

func TestTemporaryQueuesWithRandomNamesAreReachedAgain(t *testing.T) {
	var tried []string
	simtest.Explore(t, func(t *testing.T, b *simtest.Broker) {
		tried = append(tried, t.Name())
		name := "reply-" + rand.Text()[:7]
		_ = session(b, func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclare(name, false, false, true, false, nil)
			confirmed(ch, "", name, "a")
			return err
		})
	}, atPublish)
	assert.Contains(t, tried, t.Name()+"/cut_after_publish_1_to_reply-ID")
}
