package ctl

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

// urlVariable names a broker's HTTP URL, with its credentials, for one that has no control socket.
const urlVariable = "RABBITSIM_HTTP_URL"

// NodeName returns the name that this machine's broker goes by, as RabbitMQ makes it.
func NodeName() string { return fullName(cmp.Or(os.Getenv("RABBITMQ_NODENAME"), "rabbit")) }

func fullName(node string) string {
	if strings.Contains(node, "@") {
		return node
	}
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	return node + "@" + cmp.Or(host, "localhost")
}

func hostOf(node string) string { return node[strings.LastIndex(node, "@")+1:] }

// defaultLogin is the first user of an image that is started with this environment.
func defaultLogin() *url.Userinfo {
	return url.UserPassword(cmp.Or(os.Getenv("RABBITMQ_DEFAULT_USER"), "guest"), cmp.Or(os.Getenv("RABBITMQ_DEFAULT_PASS"), "guest"))
}

// A client asks one broker.
type client struct {
	ctx       context.Context
	node      string
	base      url.URL
	login     *url.Userinfo
	transport http.Transport
}

// aim chooses the way to a node, which is this machine's if the name is "".
func (c *client) aim(node string) error {
	c.node = fullName(cmp.Or(node, NodeName()))
	c.transport.DisableKeepAlives = true
	local := slices.Contains([]string{"localhost", hostOf(NodeName()), hostOf(fullName("rabbit"))}, hostOf(c.node))
	switch given := os.Getenv(urlVariable); {
	case given != "":
		u, err := url.Parse(given)
		if err != nil || u.Scheme != "http" || u.Host == "" {
			return fail(exitUsage, "%s must be a URL such as http://guest:guest@127.0.0.1:15672", urlVariable)
		}
		c.base, c.login = url.URL{Scheme: "http", Host: u.Host}, cmp.Or(u.User, defaultLogin())
	case local && hasSocket:
		c.base = url.URL{Scheme: "http", Host: "localhost"}
		c.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socketOf(c.node))
		}
	case local:
		c.aimAt("localhost", "15672")
	default:
		c.aimAt(hostOf(c.node), "15672")
	}
	return nil
}

func (c *client) aimAt(host, port string) {
	c.base, c.login, c.transport.DialContext = url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}, defaultLogin(), nil
}

// reach makes sure that the broker runs and is a simulator, before it is sent any credentials or changes.
func (c *client) reach() error {
	reply, _, err := c.exchange(http.MethodGet, "/api/version", nil, nil)
	if err == nil && reply.Header.Get("Server") != "rabbitsim" {
		err = fmt.Errorf("what answers at %s is not rabbitsim", c.base.Host)
	}
	if err != nil {
		return fmt.Errorf("unable to perform an operation on node '%s': %w. Is it running, as this user? For a `rabbitsim serve` on another HTTP port, set %s", c.node, err, urlVariable)
	}
	return nil
}

func (c *client) exchange(method, path string, login *url.Userinfo, body []byte) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(c.ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.base.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if password, _ := login.Password(); login != nil {
		request.SetBasicAuth(login.Username(), password)
	}
	reply, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	data, err := io.ReadAll(reply.Body)
	return reply, data, errors.Join(err, reply.Body.Close())
}

// A refusal is the API's answer to a request that has failed.
type refusal struct {
	status int
	Name   string `json:"error"`
	Reason string `json:"reason"`
}

func (r *refusal) Error() string { return cmp.Or(r.Reason, http.StatusText(r.status)) }

func notFound(err error) bool {
	var r *refusal
	return errors.As(err, &r) && r.status == http.StatusNotFound
}

// An object is a JSON object.
type object = map[string]any

// api returns the path of a route, whose other parts are names.
func api(route string, names ...string) string {
	for _, name := range names {
		route += "/" + url.PathEscape(name)
	}
	return "/api/" + route
}

// send decodes the reply into result, unless that is nil.
func (c *client) send(method, path string, body []byte, result any) error {
	reply, data, err := c.exchange(method, path, c.login, body)
	switch {
	case err != nil:
		return err
	case reply.StatusCode >= http.StatusMultipleChoices:
		r := &refusal{status: reply.StatusCode}
		_ = json.Unmarshal(data, r) // the status will do
		return r
	case result == nil:
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(result)
}

func (c *client) get(path string, result any) error { return c.send(http.MethodGet, path, nil, result) }

func (c *client) delete(path string) error { return c.send(http.MethodDelete, path, nil, nil) }

func (c *client) put(path string, body object) error { return c.write(http.MethodPut, path, body) }

func (c *client) write(method, path string, body object) error {
	data, err := json.Marshal(body)
	if err != nil {
		return fmt.Errorf("could not parse JSON document: %w", errors.Unwrap(err)) // only a json.RawMessage can fail
	}
	return c.send(method, path, data, nil)
}
