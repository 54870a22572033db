package management

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091"
)

func (r *request) describeConnection(c *engine.Conn) fields {
	client, state := amqp091.Describe(c), "running"
	if c.Waits(false) {
		state = "blocked"
	} else if r.e.Blocked() {
		state = "blocking"
	}
	f := fields{
		"name": c.Name, "vhost": c.VHost().Name, "user": c.User, "node": nodeName, "state": state, "type": "network",
		"protocol": "AMQP 0-9-1", "channels": len(c.Channels()), "connected_at": r.e.Date(c.Opened).UnixMilli(),
		"timeout": int(client.Heartbeat.Seconds()), "frame_max": client.FrameMax, "channel_max": client.ChannelMax,
		"ssl": client.TLS, "auth_mechanism": client.Mechanism,
		"client_properties": jsonobject.FromTable(client.Properties),
	}
	if name, ok := client.Properties["connection_name"].(string); ok {
		f["user_provided_name"] = name
	}
	for prefix, address := range map[string]net.Addr{"": client.Local, "peer_": client.Remote} {
		if tcp, ok := address.(*net.TCPAddr); ok {
			f[prefix+"host"], f[prefix+"port"] = tcp.IP.String(), tcp.Port
		}
	}
	return f
}

// A connectionFilter has the actions on the connections that it picks for a request.
type connectionFilter func(*request, *engine.Conn) bool

var (
	inVHost connectionFilter = func(r *request, c *engine.Conn) bool { return r.v == nil || c.VHost() == r.v }
	byName  connectionFilter = func(r *request, c *engine.Conn) bool { return c.Name == r.names[0] }
	ofUser  connectionFilter = func(r *request, c *engine.Conn) bool { return c.User == r.names[0] }
)

func (wanted connectionFilter) find(r *request) []*engine.Conn {
	return slices.DeleteFunc(r.e.Connections(), func(c *engine.Conn) bool { return !wanted(r, c) || !r.watches(c) })
}

func (wanted connectionFilter) list(r *request) (any, error) {
	return r.pageableUnlessInVHost(sorted(describeAll(wanted.find(r), r.describeConnection), "vhost", "name")), nil
}

// pageableUnlessInVHost is for connections and channels, which RabbitMQ does not page for one vhost.
func (r *request) pageableUnlessInVHost(list []fields) any {
	if r.v != nil {
		return list
	}
	return pageable(list)
}

func (wanted connectionFilter) close(r *request) (_ any, err error) {
	reason := cmp.Or(r.http.Header.Get("X-Reason"), "Closed via management plugin")
	for _, c := range wanted.find(r) {
		err = errors.Join(err, c.Abort(queue.Errorf(queue.ConnectionForced, "%s", reason)))
	}
	return done, err
}

var errNotOwn = notAuthorised("User not authorised to access object")

// mayTouch lets a monitoring user see the connections of others, and an administrator close them.
func (r *request) mayTouch(user string) bool {
	return user == r.User || r.is(access.Administrator) || r.http.Method != http.MethodDelete && r.is(access.Monitoring)
}

func onConnection(f func(*request, *engine.Conn) (any, error)) action {
	return func(r *request) (any, error) {
		all := r.e.Connections()
		switch i := slices.IndexFunc(all, func(c *engine.Conn) bool { return byName(r, c) }); {
		case i < 0:
			return nil, errNotFound
		case !r.mayTouch(all[i].User):
			return nil, errNotOwn
		default:
			return f(r, all[i])
		}
	}
}

func getConnection(r *request, c *engine.Conn) (any, error) { return r.describeConnection(c), nil }

func closeConnection(r *request, _ *engine.Conn) (any, error) { return byName.close(r) }

func listOfUser(r *request) (any, error) {
	if !r.mayTouch(r.names[0]) {
		return nil, errNotOwn
	}
	return ofUser.list(r)
}

func closeOfUser(r *request) (any, error) {
	if !r.mayTouch(r.names[0]) {
		return nil, errNotOwn
	}
	return ofUser.close(r)
}
