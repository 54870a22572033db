package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A node is rabbitmq-server with its own /etc/rabbitmq, on free ports of loopback.
type node struct {
	t *testing.T
	// log is its standard output up to the line that Testcontainers waits for, and said its standard error.
	log, said string
	urls      map[string]string
	stop      func() int
}

const onLoopback = "management.tcp.ip = 127.0.0.1\nmanagement.tcp.port = 0\n"

// inImage moves into a folder with these files under etc/rabbitmq, and sets the variables, given as NAME=VALUE.
func inImage(t *testing.T, files map[string]string, variables ...string) {
	all := map[string]string{"etc/rabbitmq/conf.d/00-test.conf": onLoopback}
	for name, text := range files {
		all["etc/rabbitmq/"+name] = text
	}
	saveScenarios(t, all)
	own := []string{"SYS_PREFIX=.", "RABBITMQ_NODENAME=n" + rand.Text() + "@localhost", "RABBITMQ_NODE_IP_ADDRESS=127.0.0.1", "RABBITMQ_NODE_PORT=0", "RABBITSIM_PROFILE=4.2"}
	for _, setting := range append(own, variables...) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func startNode(t *testing.T) *node {
	ctx, cancel := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	var said strings.Builder
	root := newRootCommand()
	root.SetArgs(commandLine([]string{"/usr/local/bin/rabbitmq-server"}))
	root.SetOut(out)
	root.SetErr(&said)
	status := make(chan int, 1)
	go func() {
		status <- execute(ctx, root)
		_ = out.Close()
	}()
	n := &node{t: t, urls: map[string]string{}, stop: func() int { cancel(); return <-status }}
	for lines := bufio.NewScanner(printed); !strings.Contains(n.log, "Server startup complete"); n.log += lines.Text() + "\n" {
		if !lines.Scan() {
			t.Fatal(said.String())
		}
		if scheme, _, isURL := strings.Cut(lines.Text(), "://"); isURL {
			n.urls[scheme] = lines.Text()
		}
	}
	if n.said = said.String(); runtime.GOOS != "linux" {
		t.Skip("the image's control socket is Linux's")
	}
	return n
}

// tool runs a command line that is split at spaces, in which two quotes stand for an empty word.
func tool(t *testing.T, line string) (out, said string, status int) {
	words := strings.Fields(line)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "''", "")
	}
	var stdout, stderr strings.Builder
	root := newRootCommand()
	root.SetArgs(commandLine(words))
	root.SetIn(strings.NewReader(""))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	status = execute(t.Context(), root)
	return stdout.String(), stderr.String(), status
}

// must runs each line, and returns the output of the last.
func (n *node) must(lines string) (out string) {
	n.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		var said string
		var status int
		out, said, status = tool(n.t, line)
		require.Zero(n.t, status, "%s%s", line, said)
	}
	return out
}

func (n *node) channel(login, vhost string) *amqp.Channel {
	conn, err := amqp.Dial(as(n.urls["amqp"], login) + vhost)
	require.NoError(n.t, err)
	ch, err := conn.Channel()
	require.NoError(n.t, err)
	return ch
}

// The transcript has the standard output and the status of RabbitMQ's own tools, on a new node.
func TestTheToolsAnswerAsRabbitMQsDo(t *testing.T) {
	files := map[string]string{}
	for _, name := range []string{"4.2.5.txt", "queue.json", "broken.json"} {
		data, err := os.ReadFile("testdata/tools/" + name)
		require.NoError(t, err)
		files[name] = string(data)
	}
	inImage(t, files)
	n := startNode(t)
	t.Chdir("etc/rabbitmq")
	for _, step := range strings.Split("\n"+files["4.2.5.txt"], "\n$ ")[1:] {
		line, want, _ := strings.Cut(step, "\n")
		out, said, status := tool(t, line)
		got := strings.ReplaceAll(out, os.Getenv("RABBITMQ_NODENAME"), "rabbit@localhost") + "exit " + strconv.Itoa(status)
		assert.Equal(t, strings.TrimSuffix(want, "\n"), got, "%s\n%s", line, said)
		assert.Equal(t, status != 0, said != "", line)
	}
	assert.Zero(t, n.stop())
}

func TestHealthChecksFailWhenTheyShould(t *testing.T) {
	inImage(t, map[string]string{"rabbitmq.conf": "default_user = ann\ndefault_pass = unknown\n"})
	n := startNode(t)
	port := n.urls["amqp"][strings.LastIndex(n.urls["amqp"], ":")+1:]
	assert.Contains(t, n.must("rabbitmq-diagnostics -q listeners"), "Interface: 127.0.0.1, port: "+port+", protocol: amqp, purpose: AMQP 0-9-1")
	assert.Regexp(t, `^Successfully connected to ports \d+, \d+ on node`, n.must("rabbitmq-diagnostics -q check_port_connectivity"))
	assert.Regexp(t, `^Runtime\n(?s).*RabbitMQ version: 4.2.5.*Alarms\n\n\(none\)`, n.must("rabbitmqctl -q status"))
	n.must("rabbitmq-diagnostics -q check_port_listener " + port + "\nrabbitmqctl wait --timeout 5 any.pid")

	require.Equal(t, http.StatusNoContent, postStatus(t, as(n.urls["http"], "ann:unknown")+"/sim/faults/block-publishers", "", ""))
	_, _, status := tool(t, "rabbitmq-diagnostics -q check_local_alarms")
	assert.Equal(t, 69, status)

	assert.Zero(t, n.stop())
	for line, want := range map[string]int{
		"rabbitmq-diagnostics -q ping": 69, "rabbitmq-diagnostics check_running": 69, "rabbitmq-diagnostics check_port_connectivity": 69,
		"rabbitmqctl status": 69, "rabbitmqctl -t 1 await_startup": 69, "rabbitmqctl -t 1 wait": 75, "rabbitmqadmin declare queue name=q": 1,
	} {
		_, said, status := tool(t, line)
		assert.Equal(t, want, status, line)
		assert.Contains(t, said, "unable to perform an operation on node")
	}
}

func TestTheToolsNameWhatTheyLack(t *testing.T) {
	inImage(t, nil)
	for line, want := range map[string]string{
		"rabbitmqctl join_cluster other":                       "Command 'join_cluster' not found. rabbitsim's rabbitmqctl has only: add_user, ",
		"rabbitmqctl add_user a b --priority 1":                "does not take --priority",
		"rabbitmq-plugins enable rabbitmq_shovel":              `the plugin "rabbitmq_shovel" is not simulated`,
		"rabbitmqadmin declare parameter name=a":               "has only `import FILE` and `declare",
		"rabbitmq-server -detached":                            "-detached is not simulated",
		"rabbitmq-plugins enable --online rabbitmq_management": "unable to perform",
	} {
		_, said, status := tool(t, line)
		assert.NotZero(t, status, line)
		assert.Contains(t, said, want)
	}
}

func TestTheToolsReachAServeByItsURLAndNothingElse(t *testing.T) {
	_, httpURL, stop := serving(t, "", "--user", "ann:secret")
	t.Setenv("RABBITSIM_HTTP_URL", as(httpURL, "ann:secret"))
	assert.Equal(t, "ann\t[administrator]\n", (&node{t: t}).must("rabbitmqctl -s list_users"))
	assert.Zero(t, stop())

	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { assert.Empty(t, r.Header.Get("Authorization")) }))
	defer other.Close()
	t.Setenv("RABBITSIM_HTTP_URL", as(other.URL, "ann:secret"))
	_, said, _ := tool(t, "rabbitmqctl purge_queue q")
	assert.Contains(t, said, "is not rabbitsim")
}

func TestTheImageFollowsItsFolderAndNamesTheRest(t *testing.T) {
	inImage(t, map[string]string{
		"rabbitmq.conf": "max_message_size = 1\nload_definitions = definitions.json\n", "conf.d/20-later.conf": "max_message_size = 3\n",
		"advanced.config": "[{rabbit, [{heartbeat, 5}]}].", "rabbitmq-env.conf": "NODENAME=x",
		"definitions.json": `{"vhosts": [{"name": "/"}], "users": [{"name": "app", "password": "p", "tags": []}],
			"permissions": [{"user": "app", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}]}`,
	}, "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-rabbit heartbeat 5")
	(&node{t: t}).must("rabbitmq-plugins enable --offline rabbitmq_random_exchange")
	n := startNode(t)
	for _, name := range []string{"advanced.config is not read", "rabbitmq-env.conf", "variables are passed over: RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS\n"} {
		assert.Contains(t, n.said, name)
	}
	assert.Equal(t, []string{"app:p"}, admitted(t, n.urls["amqp"], "app:p", "guest:guest"))
	ch := n.channel("app:p", "")
	require.NoError(t, ch.ExchangeDeclare("x", "x-random", true, false, false, false, nil))
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	require.NoError(t, ch.Publish("x", "", false, false, amqp.Publishing{Body: []byte("four")}))
	assert.Contains(t, (<-closed).Reason, "max size 3")
	assert.Zero(t, n.stop())
}

// Each module sets the first user's variables, and those for Go, Java and Node wait for a line that startNode waits for too.
func TestTestcontainers(t *testing.T) {
	t.Run("Node and pytest-celery use guest", func(t *testing.T) {
		inImage(t, nil, "RABBITMQ_DEFAULT_USER=guest", "RABBITMQ_DEFAULT_PASS=guest")
		n := startNode(t)
		assert.Regexp(t, `(?m)^Server startup complete; \d+ plugins started\.$`, n.log)
		assert.Equal(t, []string{"guest:guest"}, admitted(t, n.urls["amqp"], "guest:guest", "any:thing"))
		assert.Zero(t, n.stop())
	})
	t.Run("Python names a port and a vhost, and connects", func(t *testing.T) {
		free := httptest.NewServer(nil)
		free.Close()
		port := free.URL[strings.LastIndex(free.URL, ":")+1:]
		inImage(t, nil, "RABBITMQ_NODE_PORT="+port, "RABBITMQ_DEFAULT_USER=ann", "RABBITMQ_DEFAULT_PASS=p", "RABBITMQ_DEFAULT_VHOST=shop")
		n := startNode(t)
		_, err := amqp.Dial("amqp://ann:p@127.0.0.1:" + port + "/shop")
		assert.NoError(t, err)
		assert.Zero(t, n.stop())
	})
	t.Run("Go has a file of its own, and with TLS no plain port", func(t *testing.T) {
		inImage(t, map[string]string{"rabbitmq-testcontainers.conf": `default_user = ann
			default_pass = p
			listeners.tcp = none
			listeners.ssl.default = 0
			ssl_options.cacertfile = both.pem
			ssl_options.certfile = both.pem
			ssl_options.keyfile = both.pem
			ssl_options.depth = 1
			ssl_options.verify = verify_peer
			ssl_options.fail_if_no_peer_cert = false` + "\n"}, "RABBITMQ_CONFIG_FILE=etc/rabbitmq/rabbitmq-testcontainers.conf")
		client := saveCertificate(t, "etc/rabbitmq/both.pem")
		n := startNode(t)
		assert.Contains(t, n.log, "started TLS (SSL) listener on [::]:")
		assert.Contains(t, n.log, "config file(s) : etc/rabbitmq/rabbitmq-testcontainers.conf")
		assert.NotContains(t, n.log, ":p@")
		assert.Empty(t, n.urls["amqp"])
		_, err := amqp.DialTLS(as(n.urls["amqps"], "ann:p"), &tls.Config{RootCAs: client.RootCAs})
		assert.NoError(t, err)
		assert.Zero(t, n.stop())
	})
	t.Run("Java names a file with or without its ending, or in Erlang", func(t *testing.T) {
		for name, user := range map[string]string{"custom": "ann:guest", "custom.conf": "ann:guest", "custom.config": "guest:guest"} {
			inImage(t, map[string]string{"custom.conf": "default_user = ann\n", "custom.config": "[]."}, "RABBITMQ_CONFIG_FILE=etc/rabbitmq/"+name)
			n := startNode(t)
			assert.Equal(t, []string{user}, admitted(t, n.urls["amqp"], "ann:guest", "guest:guest"))
			assert.Equal(t, name == "custom.config", strings.Contains(n.said, "custom.config, which is passed over"))
			assert.Zero(t, n.stop())
		}
	})
	t.Run("Java's withSSL sets variables that the image refuses", func(t *testing.T) {
		inImage(t, nil, "RABBITMQ_SSL_CERTFILE=/etc/rabbitmq/rabbitmq_cert.pem")
		_, said, status := tool(t, "rabbitmq-server")
		assert.NotZero(t, status)
		assert.Contains(t, said, "RABBITMQ_SSL_CERTFILE is set")
	})
	t.Run("Java and Go run commands once it is ready", func(t *testing.T) {
		inImage(t, nil)
		n := startNode(t)
		assert.Contains(t, n.must(`
			rabbitmq-plugins enable rabbitmq_management rabbitmq_consistent_hash_exchange
			rabbitmq-plugins is_enabled rabbitmq_consistent_hash_exchange`), "rabbitmq_consistent_hash_exchange is enabled")
		assert.Regexp(t, `\[E\*\] rabbitmq_consistent_hash_exchange 4.2.5\n`, n.must("rabbitmq-plugins list -e"))
		assert.Equal(t, "q\tquorum\tp\to\n", n.must(`
			rabbitmqadmin declare vhost name=v tracing=false
			rabbitmqadmin declare vhost_limit vhost=v name=max-queues value=1
			rabbitmqadmin declare user name=ann password=p tags=
			rabbitmqadmin declare permission vhost=v user=ann configure=.* write=.* read=
			rabbitmqadmin --vhost=v declare exchange name=x type=x-consistent-hash auto_delete=false internal=false durable=true arguments={}
			rabbitmqadmin --vhost=v declare queue name=q auto_delete=false durable=true arguments={"x-queue-type":"quorum"}
			rabbitmqadmin --vhost=v declare binding source=x destination=q routing_key=1 destination_type=queue arguments={}
			rabbitmqadmin declare policy --vhost=v name=p pattern=q priority=1 apply-to=queues definition={"max-length":5}
			rabbitmqadmin -V v declare operator_policy name=o pattern=q apply-to=queues definition={"max-length":4}
			rabbitmqctl -s list_queues -p v name type policy operator_policy`))
		ch := n.channel("ann:p", "/v")
		require.NoError(t, ch.Publish("x", "any", false, false, amqp.Publishing{}))
		_, err := ch.QueueDeclare("second", true, false, false, false, nil)
		assert.ErrorContains(t, err, "queue limit")
		assert.Equal(t, "q\t1\n", n.must("rabbitmqctl -s list_queues -p v"))
		assert.Equal(t, "q\t0\n", n.must("rabbitmqctl purge_queue -p v q\nrabbitmqctl -s list_queues -p v"))
		assert.Zero(t, n.stop())
	})
}

// RabbitMQ 4.2.5 printed these lists for this configuration.
func TestTheConfigurationsUsersAreSetUp(t *testing.T) {
	inImage(t, map[string]string{"rabbitmq.conf": `default_user_tags.management = true
		default_user_tags.policymaker = false
		default_permissions.configure = ^c
		default_permissions.read = ^r
		default_permissions.write = ^w
		default_users.a.password = pa
		default_users.b.vhost_pattern = ^shop
		default_users.b.tags = administrator,x
		default_users.b.read = ^b` + "\n"})
	n := startNode(t)
	assert.Equal(t, "a\t[]\nb\t[administrator, x]\nguest\t[management]\n", n.must("rabbitmqctl add_vhost shop\nrabbitmqctl -s list_users"))
	assert.Equal(t, "a\t.*\t.*\t.*\nguest\t^c\t^r\t^w\n", n.must("rabbitmqctl -s list_permissions"))
	assert.Equal(t, "a\t.*\t.*\t.*\nb\t.*\t.*\t^b\n", n.must("rabbitmqctl -s list_permissions -p shop"))
	assert.Equal(t, []string{"a:pa"}, admitted(t, n.urls["amqp"], "a:pa", "a:wrong"))
	assert.Zero(t, n.stop())
}
