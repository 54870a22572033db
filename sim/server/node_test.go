package server_test

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
)

// A node is a simulator with no option for its users or, to check these tests, a throwaway RabbitMQ with guest/guest:
//
//	RABBITSIM_NODE_AMQP=127.0.0.1:5672 RABBITSIM_NODE_HTTP=127.0.0.1:15672 go test ./sim/server -run TestNode
//
// RABBITSIM_PROFILE names the version of either. A test has the vhosts "v" and "w" and the
// users "app", "watcher" and "maker" to itself. Each user's password is its name.
type node struct {
	t          *testing.T
	amqp, http string
	profile    sim.Profile
	real       bool
}

func newNode(t *testing.T) *node {
	profile, err := sim.ParseProfile(cmp.Or(os.Getenv("RABBITSIM_PROFILE"), "4.2"))
	require.NoError(t, err)
	n := &node{t: t, amqp: os.Getenv("RABBITSIM_NODE_AMQP"), http: os.Getenv("RABBITSIM_NODE_HTTP"), profile: profile}
	if n.real = n.amqp != "" && n.http != ""; !n.real {
		s := server.New(sim.New(sim.WithProfile(profile)))
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		go func() { _ = s.Serve(l) }()
		web := httptest.NewServer(s.Handler())
		t.Cleanup(func() { web.Close(); require.NoError(t, s.Close()) })
		n.amqp, n.http = l.Addr().String(), web.Listener.Addr().String()
	}
	n.play(`
		guest PUT vhosts/v => 201
		guest PUT vhosts/w => 201
		guest PUT users/app {"password":"app","tags":"management"} => 201
		guest PUT permissions/v/app {"configure":"^c","write":"w","read":"r"} => 201`)
	t.Cleanup(func() {
		for _, path := range []string{"vhosts/v", "vhosts/w", "users/app", "users/watcher", "users/maker"} {
			n.request("guest", "DELETE", path, "")
		}
	})
	return n
}

func (n *node) request(user, method, path, body string) (status, reply string) {
	request, err := http.NewRequest(method, "http://"+n.http+"/api/"+path, strings.NewReader(body))
	require.NoError(n.t, err)
	request.SetBasicAuth(user, user)
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(n.t, err)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	require.NoError(n.t, err)
	return strconv.Itoa(response.StatusCode), strings.TrimSpace(string(data))
}

// play takes lines of the form "USER METHOD PATH [BODY] => STATUS [REPLY]". A reply that is JSON
// must be the whole of it, and any other a part, or after "!" no part. A real node's statistics lag,
// so it is asked again.
func (n *node) play(lines string) {
	n.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		sent, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		words := strings.SplitN(sent+" ", " ", 4)
		wantStatus, wantReply, _ := strings.Cut(want, " ")
		check := func(t assert.TestingT) {
			status, reply := n.request(words[0], words[1], words[2], strings.TrimSpace(words[3]))
			assert.Equal(t, wantStatus, status, "%s\n%s", sent, reply)
			if strings.IndexAny(wantReply, "[{") == 0 {
				assert.JSONEq(t, wantReply, reply, sent)
			} else if absent, negated := strings.CutPrefix(wantReply, "!"); negated {
				assert.NotContains(t, reply, absent, sent)
			} else {
				assert.Contains(t, reply, wantReply, sent)
			}
		}
		if n.real && words[1] == http.MethodGet {
			assert.EventuallyWithT(n.t, func(t *assert.CollectT) { check(t) }, 12*time.Second, 200*time.Millisecond)
		} else {
			check(n.t)
		}
	}
}

// A tapped connection keeps what it reads, as amqp091-go hides the text of a refusal to connect.
type tapped struct {
	net.Conn
	mu    sync.Mutex
	heard []byte
}

func (c *tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = append(c.heard, p[:n]...)
	return n, err
}

// dial returns a connection, or else all that the broker said.
func (n *node) dial(user, password, vhost string) (conn *amqp.Connection, heard string) {
	tap := &tapped{}
	address := url.URL{Scheme: "amqp", User: url.UserPassword(user, password), Host: n.amqp, Path: "/" + vhost}
	conn, err := amqp.DialConfig(address.String(), amqp.Config{Dial: func(network, address string) (_ net.Conn, err error) {
		tap.Conn, err = net.Dial(network, address)
		return tap, err
	}})
	if err != nil {
		tap.mu.Lock()
		defer tap.mu.Unlock()
		return nil, string(tap.heard)
	}
	n.t.Cleanup(func() { _ = conn.Close() })
	return conn, ""
}

func (n *node) connect(user string) *amqp.Connection {
	conn, heard := n.dial(user, user, "v")
	require.NotNil(n.t, conn, heard)
	return conn
}

func (n *node) channel(user string) *amqp.Channel {
	ch, err := n.connect(user).Channel()
	require.NoError(n.t, err)
	return ch
}

func (n *node) refusesLogin(user, password, vhost, want string) {
	n.t.Helper()
	conn, heard := n.dial(user, password, vhost)
	assert.Nil(n.t, conn)
	assert.Contains(n.t, heard[max(len(heard)-200, 0):], want)
}

// refusesPassword expects no word, as amqp091-go does not announce that it would understand one.
func (n *node) refusesPassword(user, password string) {
	n.t.Helper()
	conn, heard := n.dial(user, password, "v")
	assert.Nil(n.t, conn)
	assert.True(n.t, strings.HasSuffix(heard, "en_US\xce"), "nothing follows connection.start: %q", heard)
}

// A step is something that a client does on a channel.
type step func(*amqp.Channel) error

// refusal returns the text that closes a new channel of the user's for the step, or "".
func (n *node) refusal(user string, s step) string {
	ch := n.channel(user)
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	if s(ch) == nil && ch.Qos(0, 0, false) == nil {
		return ""
	}
	return receive(n.t, closed).Reason
}

func declares(name string, args amqp.Table) step {
	return func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(name, true, false, false, false, args)
		return err
	}
}

func declaresExchange(name string, args amqp.Table) step {
	return func(ch *amqp.Channel) error {
		return ch.ExchangeDeclare(name, "topic", true, false, false, false, args)
	}
}

func publishes(exchange, key string, p amqp.Publishing) step {
	return func(ch *amqp.Channel) error { return ch.Publish(exchange, key, false, false, p) }
}

func binds(queue, key, exchange string) step {
	return func(ch *amqp.Channel) error { return ch.QueueBind(queue, key, exchange, false, nil) }
}
