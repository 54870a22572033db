package management

import (
	"context"
	"net/http"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/serve/login"
)

var errLogin = &refusal{http.StatusUnauthorized, "not_authorized", "Not_Authorized"}

// notAuthorised is spelt as RabbitMQ does for a user who has logged in.
func notAuthorised(reason string) error {
	return &refusal{http.StatusUnauthorized, "not_authorised", reason}
}

var errAccess = notAuthorised("Access refused.")

var lacksTag = map[string]string{
	access.Management: "Not management user", access.Monitoring: "Not monitor user",
	access.Policymaker: "User not authorised to access object", access.Administrator: "Not administrator user",
}

type trusted struct{}

// Trust returns a context in which a request needs no credentials to do anything. It then acts
// as no user, as rabbitmqctl does: making a vhost gives nobody a permission in it.
func Trust(ctx context.Context) context.Context { return context.WithValue(ctx, trusted{}, true) }

// logIn returns who has sent a request, before its body is read.
func (h *Handler) logIn(r *http.Request) (access.Client, error) {
	// A request that no server has taken is a call from Go, with a made-up address.
	local := r.Context().Value(http.ServerContextKey) == nil || login.Local(r.RemoteAddr)
	user, password, named := r.BasicAuth()
	if !named && r.Context().Value(trusted{}) != nil {
		return access.Client{Owner: true}, nil
	}
	e := h.Host.Lock()
	defer h.Host.Unlock()
	if !named && local && e.Open() {
		return access.Client{User: e.Options().Access.User}, nil
	} else if !named {
		return access.Client{}, errLogin
	}
	client, admitted := h.Logins.Check(e, access.Credentials{User: user, Password: password}, local)
	if !admitted {
		return client, errLogin
	}
	return client, nil
}

// unbound reports whether the request may do anything, whatever its user's tags.
func (r *request) unbound() bool { return r.Owner || r.e.Open() }

// is reports whether the request may do what a tag allows.
func (r *request) is(tag string) bool { return r.unbound() || r.e.Users()[r.User].Is(tag) }

func (r *request) needs(tag string) error {
	for _, each := range []string{access.Management, tag} {
		if tag != "" && !r.is(each) {
			return notAuthorised(lacksTag[each])
		}
	}
	return nil
}

// enters reports whether the request may see what is in a vhost.
func (r *request) enters(v *engine.VHost) bool {
	return r.is(access.Administrator) || r.e.Users()[r.User].Permission(v.Name) != nil
}

// watches reports whether the request may see a connection, with its channels and consumers.
func (r *request) watches(c *engine.Conn) bool { return c.User == r.User || r.is(access.Monitoring) }

// visibleVHosts are those whose names and totals the request may see.
func (r *request) visibleVHosts() (list []*engine.VHost) {
	for _, v := range r.e.VHosts() {
		if r.is(access.Monitoring) || r.enters(v) {
			list = append(list, v)
		}
	}
	return list
}

// mayDo refuses what RabbitMQ does on a channel of the user's, which owns no exclusive queue.
func (r *request) mayDo(o op.Op) error {
	err, name := r.v.Authorize(r.Client, o), ""
	if refused := queue.AsError(err); refused != nil && refused.Code == queue.AccessRefused {
		return errAccess
	}
	switch o := o.(type) {
	case op.DeleteQueue:
		name = o.Name
	case op.Purge:
		name = o.Queue
	case op.Bind:
		name = boundQueue(o)
	case op.Unbind:
		name = boundQueue(op.Bind(o))
	}
	if q := r.v.Queue(name); q != nil && err == nil {
		return q.Locked()
	}
	return err
}

func boundQueue(o op.Bind) string {
	if o.ToExchange {
		return ""
	}
	return o.Destination
}
