package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/testlimit"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

// serving starts the command on free ports. stop returns its exit status.
func serving(t *testing.T, stdin string, args ...string) (amqpURL, httpURL string, stop func() int) {
	next, stop := servingLines(t, stdin, args...)
	return next(), next(), stop
}

func servingLines(t *testing.T, stdin string, args ...string) (next func() string, stop func() int) {
	ctx, cancel := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	root := newRootCommand()
	root.SetArgs(append([]string{"serve", "--amqp", "127.0.0.1:0", "--http", "127.0.0.1:0"}, args...))
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(out)
	status := make(chan int, 1)
	go func() {
		status <- execute(ctx, root)
		_ = out.Close()
	}()
	lines := bufio.NewScanner(printed)
	next = func() string {
		require.True(t, lines.Scan())
		return lines.Text()
	}
	return next, func() int { cancel(); return <-status }
}

// as puts other credentials into a URL.
func as(address, login string) string {
	return regexp.MustCompile(`//(.*@)?`).ReplaceAllLiteralString(address, "//"+login+"@")
}

// admitted returns the logins that can connect. It requires that the URL's own can.
func admitted(t *testing.T, amqpURL string, logins ...string) (good []string) {
	conn, err := amqp.Dial(amqpURL)
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	for _, login := range logins {
		if conn, err := amqp.Dial(as(amqpURL, login)); err == nil {
			good = append(good, login)
			require.NoError(t, conn.Close())
		}
	}
	return good
}

func postStatus(t *testing.T, url, host, body string) int {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Host, request.Close = host, true
	reply, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	return reply.StatusCode
}

func TestServeStartsFromItsDefinitionsAndResetsToThem(t *testing.T) {
	amqpURL, httpURL, stop := serving(t, `{"queues": [{"name": "q", "arguments": {"x-expires": 5000}}]}`, "--clock", "manual", "--definitions", "-")
	var closed chan *amqp.Error
	exists := func() bool {
		conn, err := amqp.Dial(amqpURL)
		require.NoError(t, err)
		closed = conn.NotifyClose(make(chan *amqp.Error, 1))
		ch, err := conn.Channel()
		require.NoError(t, err)
		_, err = ch.QueueDeclarePassive("q", true, false, false, false, nil)
		return err == nil
	}
	assert.True(t, exists())
	assert.Equal(t, http.StatusOK, postStatus(t, httpURL+"/sim/clock/advance", "", `{"by": "5s"}`))
	assert.Equal(t, http.StatusForbidden, postStatus(t, httpURL+"/sim/reset", "rebound.example", ""))
	assert.False(t, exists())
	assert.Equal(t, http.StatusNoContent, postStatus(t, httpURL+"/sim/reset", "", ""))
	assert.True(t, exists())

	assert.Zero(t, stop())
	assert.Equal(t, amqp.ConnectionForced, (<-closed).Code)
}

func TestServeWithAUser(t *testing.T) {
	amqpURL, httpURL, stop := serving(t, "", "--user", "app:se:cret")
	assert.NotContains(t, amqpURL, "cret")
	assert.Equal(t, []string{"app:se:cret"}, admitted(t, amqpURL, "app:se:cret", "app:wrong", "guest:guest"))
	const advance, body = "/sim/clock/advance", `{"by": "1s"}`
	assert.Equal(t, http.StatusUnauthorized, postStatus(t, httpURL+advance, "", body))
	assert.Equal(t, http.StatusConflict, postStatus(t, strings.Replace(httpURL, "//", "//app:se:cret@", 1)+advance, "", body), "the clock is real")
	assert.Zero(t, stop())
}

func TestServeRefusesToStart(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = taken.Close() }()
	for args, says := range map[string]string{
		"--clock fake":                    "must be real or manual",
		"--memory-limit 1G":               "must be a number of bytes",
		"--memory-limit 0.6":              "must be a number of bytes",
		"--user app":                      "must be NAME:PASSWORD",
		"--amqp 5672":                     "must be HOST:PORT",
		"--definitions missing.json":      "missing.json",
		"--http " + taken.Addr().String(): "choose another address with --http",
	} {
		out, status := shown(t, nil, strings.Fields("serve --amqp 127.0.0.1:0 --http 127.0.0.1:0 "+args)...)
		assert.Equal(t, 2, status)
		assert.Contains(t, out, says)
	}
}

func TestServeEnforcesTheUsersOfItsDefinitions(t *testing.T) {
	amqpURL, httpURL, stop := serving(t, `{
		"users": [{"name": "app", "password": "p", "tags": "management"}, {"name": "guest", "password": "unknown", "tags": ""}],
		"permissions": [{"user": "app", "configure": "", "write": "", "read": ""}]}`, "--definitions", "-")
	assert.Equal(t, http.StatusUnauthorized, postStatus(t, "http://"+httpURL[strings.Index(httpURL, "@")+1:]+"/sim/reset", "", ""))
	assert.Equal(t, http.StatusUnauthorized, postStatus(t, as(httpURL, "app:p")+"/sim/reset", "", ""))
	assert.Equal(t, http.StatusNoContent, postStatus(t, httpURL+"/sim/reset", "", ""))
	assert.Equal(t, []string{"app:p"}, admitted(t, amqpURL, "app:p", "app:wrong", "guest:guest", "any:thing"))
	assert.Zero(t, stop())
}

func TestWhomServeAdmits(t *testing.T) {
	for flags, want := range map[string][]string{
		"":                         {"guest:guest", "a:b", "any:thing"},
		"--strict-auth":            {"guest:guest"},
		"--strict-auth --user a:b": {"a:b"},
		"--http 0.0.0.0:0":         {"guest:guest"},
	} {
		amqpURL, httpURL, stop := serving(t, "", strings.Fields(flags)...)
		assert.Equal(t, http.StatusNoContent, postStatus(t, as(httpURL, want[0])+"/sim/reset", "", ""), flags)
		assert.Equal(t, want, admitted(t, amqpURL, "guest:guest", "a:b", "any:thing"), flags)
		assert.Equal(t, flags == "", postStatus(t, httpURL+"/sim/reset", "", "") == http.StatusNoContent, flags)
		assert.Zero(t, stop())
	}
}

func TestAResetIsOneStep(t *testing.T) {
	_, httpURL, stop := serving(t, `{"queues": [{"name": "q"}]}`, "--definitions", "-")
	var resets sync.WaitGroup
	resets.Go(func() {
		for range 200 {
			assert.Equal(t, http.StatusNoContent, postStatus(t, httpURL+"/sim/reset", "", ""))
		}
	})
	for range 200 {
		assert.Equal(t, http.StatusOK, postStatus(t, httpURL+"/api/queues/%2F/q/get", "", `{"count": 1, "ackmode": "ack_requeue_true", "encoding": "auto"}`))
	}
	resets.Wait()
	assert.Zero(t, stop())
}

func TestServeStopsWhileAnOperationHoldsTheBroker(t *testing.T) {
	b := sim.New()
	s := server.New(b)
	h, _ := host.Of(b)
	h.Lock()
	defer h.Unlock()
	closed := make(chan bool)
	go func() { closeInTime(s, b); close(closed) }()
	select {
	case <-closed:
	case <-time.After(time.Minute):
		t.Fatal("it waits for the operation")
	}
}

func TestServeSaysWhenItReachesALimit(t *testing.T) {
	testlimit.Set(t, &engine.LoopCopies, 1000)
	queues, bindings := []string{`{"name": "q"}`}, []string(nil)
	for i := range 100 {
		queues = append(queues, fmt.Sprintf(`{"name": "%d", "arguments": {"x-max-length": 0, "x-dead-letter-exchange": "amq.fanout"}}`, i))
		bindings = append(bindings, fmt.Sprintf(`{"source": "amq.fanout", "destination": "%d", "destination_type": "queue", "routing_key": ""}`, i))
	}
	ctx, cancel := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	errors, errOut := io.Pipe()
	root := newRootCommand()
	root.SetArgs([]string{"serve", "--amqp", "127.0.0.1:0", "--http", "127.0.0.1:0", "--definitions", "-", "--memory-limit", "100"})
	root.SetIn(strings.NewReader(`{"queues": [` + strings.Join(queues, ",") + `], "bindings": [` + strings.Join(bindings, ",") + `]}`))
	root.SetOut(out)
	root.SetErr(errOut)
	status, said := make(chan int), make(chan string, 1000)
	go func() { status <- execute(ctx, root) }()
	go func() {
		for lines := bufio.NewScanner(errors); lines.Scan(); {
			said <- lines.Text()
		}
	}()
	var amqpURL, httpURL string
	_, err := fmt.Fscan(bufio.NewReader(printed), &amqpURL, &httpURL)
	require.NoError(t, err)
	for _, tc := range []struct{ key, warning string }{{"0", "warning dead-letter-runaway: "}, {"q", `memory limit of 100 bytes, so publishers were blocked; queue "q" had 1 message`}} {
		postStatus(t, httpURL+"/api/exchanges/%2F/amq.default/publish", "", `{"properties": {}, "routing_key": "`+tc.key+`", "payload": "", "payload_encoding": "string"}`)
		for line := ""; !strings.Contains(line, tc.warning); {
			select {
			case line = <-said:
			case <-time.After(time.Minute):
				t.Fatalf("it did not say %q", tc.warning)
			}
		}
	}
	cancel()
	assert.Zero(t, <-status)
	assert.NoError(t, errOut.Close())
}

func TestServeHasAMemoryLimit(t *testing.T) {
	const publish, message = "/api/exchanges/%2F/amq.default/publish", `{"properties": {}, "routing_key": "q", "payload": "", "payload_encoding": "string"}`
	for limit, second := range map[string]int{"0.1 kB": http.StatusServiceUnavailable, "1KiB": http.StatusOK, "0": http.StatusOK} {
		_, httpURL, stop := serving(t, `{"queues": [{"name": "q"}]}`, "--definitions", "-", "--memory-limit", limit)
		assert.Equal(t, http.StatusOK, postStatus(t, httpURL+publish, "", message))
		assert.Equal(t, second, postStatus(t, httpURL+publish, "", message), limit)
		assert.Zero(t, stop())
	}
	help, _ := shown(t, nil, "serve", "--help")
	assert.Contains(t, help, "(default 1GiB)")
}
