package management

import (
	"net/http"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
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

// logIn returns the user of a request, before its body is read.
func (h *Handler) logIn(r *http.Request) (string, error) {
	user, password, named := r.BasicAuth()
	if h.Admits != nil && !h.Admits(user, password) {
		return "", errLogin
	}
	e := h.Host.Lock()
	defer h.Host.Unlock()
	switch {
	case !e.Strict() && !named:
		return e.Options().Access.User, nil
	case !named, !e.LogIn(user, password):
		return "", errLogin
	}
	return user, nil
}

// is reports whether the request may do what a tag allows.
func (r *request) is(tag string) bool { return !r.e.Strict() || r.e.Users()[r.user].Is(tag) }

func (r *request) needs(tag string) error {
	for _, each := range []string{access.Management, tag} {
		if !r.is(each) {
			return notAuthorised(lacksTag[each])
		}
	}
	return nil
}

// enters reports whether the request may see what is in a vhost.
func (r *request) enters(v *engine.VHost) bool {
	return r.is(access.Administrator) || r.e.Users()[r.user].Permission(v.Name) != nil
}

// watches reports whether the request may see a connection, with its channels and consumers.
func (r *request) watches(c *engine.Conn) bool { return c.User == r.user || r.is(access.Monitoring) }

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
	err, name := r.v.Authorize(r.user, o), ""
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
