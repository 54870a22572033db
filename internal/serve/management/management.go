// Package management serves the part of RabbitMQ's management HTTP API that tests
// and set-up scripts use, and the routes under /sim that drive the simulator.
package management

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/serve/login"
	"github.com/rabbitsim/rabbitsim/internal/serve/sameorigin"
)

// A Handler serves one broker.
type Handler struct {
	Host      *host.Host
	Logins    *login.Checker
	Tests     Tests
	Listeners Listeners
	Live      Live
	// Boot, if set, fills the broker after a reset, under the same lock.
	Boot func(*engine.Engine) error
}

type fields = jsonobject.Fields

// A request is what an action works with, under the host's lock.
type request struct {
	*Handler
	e *engine.Engine
	access.Client
	// v is the vhost in the path, or nil. names has the path's other variable parts.
	v     *engine.VHost
	names []string
	query url.Values
	body  *jsonobject.Object
	http  *http.Request
	// header is that of the reply.
	header http.Header
}

// An action returns what to send as JSON, a bare status, a document or a failedCheck.
type action func(*request) (any, error)

// A status is a reply with no body.
type status int

const done = status(http.StatusNoContent)

// stored is the reply to a PUT.
func stored(existed bool) status {
	if existed {
		return done
	}
	return http.StatusCreated
}

// A refusal is an error with its own status.
type refusal struct {
	status       int
	name, reason string
}

func (r *refusal) Error() string { return r.reason }

var errNotFound = &refusal{http.StatusNotFound, "Object Not Found", "Not Found"}

func missing(what string) error {
	return &refusal{http.StatusNotFound, "not_found", what + "_not_found"}
}

func notSimulated(format string, args ...any) error {
	return &refusal{http.StatusNotImplemented, "not_simulated", fmt.Sprintf(format, args...)}
}

// asRefusal gives any error the status that RabbitMQ does.
func asRefusal(err error) *refusal {
	var known *refusal
	switch amqp := queue.AsError(err); {
	case errors.As(err, &known):
		return known
	case errors.Is(err, engine.ErrBlocked), errors.Is(err, engine.ErrRefused):
		return &refusal{http.StatusServiceUnavailable, "service_unavailable", err.Error()}
	case amqp == nil:
		return &refusal{http.StatusBadRequest, "bad_request", err.Error()}
	case amqp.Code == queue.NotFound:
		return &refusal{http.StatusNotFound, "not_found", definitions.Reason(amqp)}
	case amqp.Code == queue.AccessRefused:
		return &refusal{http.StatusUnauthorized, "not_authorised", definitions.Reason(amqp)}
	default:
		return &refusal{http.StatusBadRequest, "bad_request", definitions.Reason(amqp)}
	}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Server", "rabbitsim")
	reply, err := h.answer(w, r)
	code := http.StatusOK
	if err != nil {
		refused := asRefusal(err)
		code, reply = refused.status, fields{"error": refused.name, "reason": refused.reason}
	}
	doc := document{contentType: "application/json"}
	switch special := reply.(type) {
	case document:
		doc = special
	case status:
		w.WriteHeader(int(special))
		return
	case failedCheck:
		code, special["status"] = http.StatusServiceUnavailable, "failed"
	}
	if doc.body == nil {
		doc.body = jsonobject.Write(reply, "")
	}
	w.Header().Set("Content-Type", doc.contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache")
	w.WriteHeader(code)
	_, _ = w.Write(doc.body) // a client that has left needs no answer
}

func (h *Handler) answer(w http.ResponseWriter, r *http.Request) (any, error) {
	if err := sameorigin.Check(r); err != nil {
		return nil, &refusal{http.StatusForbidden, "forbidden", err.Error()}
	}
	m, unmatched := match(r, w.Header())
	var client access.Client
	if unmatched != nil || m.tag != "" {
		var err error
		if client, err = h.logIn(r); err != nil {
			w.Header().Set("WWW-Authenticate", `Basic realm="RabbitMQ Management"`)
			return nil, err
		}
	}
	if unmatched != nil {
		return nil, unmatched
	}
	body, err := readBody(w, r)
	if err != nil {
		return nil, err
	}
	req := &request{Handler: h, Client: client, names: m.names, query: r.URL.Query(), body: body, http: r, header: w.Header()}
	reply, err := req.run(m)
	if _, whole := reply.(document); whole || err != nil || m.method != http.MethodGet {
		return reply, err
	}
	return shape(reply, req.query)
}

func (r *request) run(m matched) (any, error) {
	r.e = r.Host.LockDrained()
	defer r.Host.Unlock()
	if slices.ContainsFunc(r.e.Profile().Management.Lacks, func(path string) bool { return strings.HasPrefix(m.path, path) }) {
		return nil, errNotFound
	}
	if err := r.needs(m.tag); err != nil {
		return nil, err
	}
	if m.hasVHost {
		if r.v = r.e.VHost(m.vhost); r.v == nil && (m.method == http.MethodGet || m.method == http.MethodDelete) {
			return nil, errNotFound
		} else if r.v == nil {
			return nil, missing("vhost")
		}
	}
	if m.entersVHost && !r.enters(r.v) {
		return nil, notAuthorised("User not authorised to access virtual host")
	}
	return m.action(r)
}

// readBody takes no body for an empty object. A form is how `curl -F file=@…` sends definitions.
func readBody(w http.ResponseWriter, r *http.Request) (*jsonobject.Object, error) {
	if r.Body == nil || r.Method != http.MethodPut && r.Method != http.MethodPost {
		return &jsonobject.Object{}, nil
	}
	r.Body = http.MaxBytesReader(w, r.Body, jsonobject.MaxSize)
	data, err := readUpload(r)
	var tooLarge *http.MaxBytesError
	switch {
	case errors.As(err, &tooLarge):
		return nil, &refusal{http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("the body is larger than the limit of %d bytes", tooLarge.Limit)}
	case err != nil || len(bytes.TrimSpace(data)) == 0:
		return &jsonobject.Object{}, err
	}
	body, err := jsonobject.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("not_json: %w", err)
	}
	return body, nil
}

func readUpload(r *http.Request) ([]byte, error) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data") {
		return io.ReadAll(r.Body)
	}
	form, err := r.MultipartReader()
	for err == nil {
		var part *multipart.Part
		if part, err = form.NextPart(); err == nil && part.FormName() == "file" {
			return io.ReadAll(part)
		}
	}
	return nil, fmt.Errorf(`the form has no part named "file": %w`, err)
}

// do runs an operation of the administration, in the vhost of the path if there is one.
// It does not if reading the body has found a fault, or if the user's own channel could not.
func (r *request) do(o op.Op) error {
	if err := r.body.Err(); err != nil {
		return err
	}
	if o.Scope() == op.OnChannel {
		if err := r.mayDo(o); err != nil {
			return err
		}
	}
	_, err := r.Host.Admin(r.v, o)
	return err
}

// vhosts returns the one in the path, or else all that the user may enter.
func (r *request) vhosts() []*engine.VHost {
	if r.v != nil {
		return []*engine.VHost{r.v}
	}
	return slices.DeleteFunc(r.e.VHosts(), func(v *engine.VHost) bool { return !r.enters(v) })
}

func queuesOf(vhosts []*engine.VHost) (all []*engine.Queue) {
	for _, v := range vhosts {
		all = append(all, v.Queues()...)
	}
	return all
}

func describeAll[T any](items []T, describe func(T) fields) []fields {
	list := make([]fields, len(items))
	for i, item := range items {
		list[i] = describe(item)
	}
	return list
}
