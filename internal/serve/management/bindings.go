package management

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// propertiesKey tells apart the bindings between two ends. The part after "~" is
// a hash of the arguments, though not RabbitMQ's: clients read it from a listing.
func propertiesKey(key string, args field.Table) string {
	quoted := strings.ReplaceAll(url.QueryEscape(key), "~", "%7E")
	switch {
	case len(args) > 0:
		sum := sha256.Sum256([]byte(field.Term(args)))
		return quoted + "~" + base64.RawURLEncoding.EncodeToString(sum[:9])
	case key == "":
		return "~"
	}
	return quoted
}

func describeBinding(b *engine.Binding) fields {
	f := definitions.Binding(b)
	f["properties_key"] = propertiesKey(b.Key, b.Args)
	return f
}

// appendBindings lists an exchange's bindings whose destination is to, or all if
// that is nil. Those of the default exchange are implied by the queues.
func appendBindings(list []fields, v *engine.VHost, x *engine.Exchange, to *queue.Resource) []fields {
	if x.Name == "" {
		for _, q := range v.Queues() {
			if to == nil || to.Kind == "queue" && to.Name == q.Name {
				list = append(list, fields{
					"source": "", "vhost": v.Name, "destination": q.Name, "destination_type": "queue",
					"routing_key": q.Name, "arguments": fields{}, "properties_key": propertiesKey(q.Name, nil),
				})
			}
		}
	}
	for _, b := range x.Bindings() {
		if to == nil || *to == b.Destination() {
			list = append(list, describeBinding(b))
		}
	}
	return list
}

func (r *request) bindings(to *queue.Resource) (list []fields) {
	for _, v := range r.vhosts() {
		for _, x := range v.Exchanges() {
			list = appendBindings(list, v, x, to)
		}
	}
	return inOrder(list)
}

func inOrder(bindings []fields) []fields {
	return sorted(bindings, "vhost", "source", "destination", "routing_key", "properties_key")
}

func listBindings(r *request) (any, error) { return r.bindings(nil), nil }

func queueBindings(r *request, q *engine.Queue) (any, error) {
	return r.bindings(&queue.Resource{Kind: "queue", Name: q.Name, VHost: r.v.Name}), nil
}

func bindingsTo(r *request, x *engine.Exchange) (any, error) {
	return r.bindings(&queue.Resource{Kind: "exchange", Name: x.Name, VHost: r.v.Name}), nil
}

func bindingsFrom(r *request, x *engine.Exchange) (any, error) {
	return inOrder(appendBindings(nil, r.v, x, nil)), nil
}

// A bindingKind has the actions on bindings to one kind of destination.
type bindingKind struct{ kind string }

var toQueue, toExchange = bindingKind{"queue"}, bindingKind{"exchange"}

func (k bindingKind) destination(r *request) queue.Resource {
	return queue.Resource{Kind: k.kind, Name: r.names[1], VHost: r.v.Name}
}

func (k bindingKind) list(r *request) (any, error) {
	x, to := r.v.Exchange(exchangeName(r.names[0])), k.destination(r)
	if x == nil {
		return []fields{}, nil
	}
	return inOrder(appendBindings(nil, r.v, x, &to)), nil
}

func (k bindingKind) post(r *request) (any, error) {
	key, args := r.body.Text("routing_key", ""), r.body.Table("arguments")
	if err := r.do(op.Bind{Destination: r.names[1], Source: exchangeName(r.names[0]), Key: key, ToExchange: k == toExchange, Args: args}); err != nil {
		return nil, err
	}
	r.header.Set("Location", url.PathEscape(r.names[1])+"/"+url.PathEscape(propertiesKey(key, args)))
	return status(http.StatusCreated), nil
}

// find also takes a plain routing key, which a script gets by escaping the key only once.
func (k bindingKind) find(r *request) (plain *engine.Binding) {
	x := r.v.Exchange(r.names[0])
	if x == nil {
		return nil
	}
	for _, b := range x.Bindings() {
		switch {
		case b.Destination() != k.destination(r):
		case propertiesKey(b.Key, b.Args) == r.names[2]:
			return b
		case b.Key == r.names[2] && len(b.Args) == 0:
			plain = b
		}
	}
	return plain
}

func (k bindingKind) get(r *request) (any, error) {
	if b := k.find(r); b != nil {
		return describeBinding(b), nil
	}
	return nil, errNotFound
}

func (k bindingKind) delete(r *request) (any, error) {
	if b := k.find(r); b != nil {
		return done, r.do(op.Unbind(b.Op()))
	}
	return nil, errNotFound
}
