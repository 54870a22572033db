package management

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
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

// implied describes the binding that the default exchange has for each queue.
func implied(q *engine.Queue) fields {
	return fields{
		"source": "", "vhost": q.VHost, "destination": q.Name, "destination_type": "queue",
		"routing_key": q.Name, "arguments": fields{}, "properties_key": propertiesKey(q.Name, nil),
	}
}

func describeFrom(v *engine.VHost, x *engine.Exchange) []fields {
	if x.Name == "" {
		return describeAll(v.Queues(), implied)
	}
	return describeAll(x.Bindings(), describeBinding)
}

// inbound returns the bindings that lead to a queue or an exchange, but for the implied one.
func inbound(v *engine.VHost, kind, name string) []*engine.Binding {
	if q := v.Queue(name); q != nil && kind == "queue" {
		return q.Inbound()
	}
	if x := v.Exchange(name); x != nil && kind == "exchange" {
		return x.Inbound()
	}
	return nil
}

func inOrder(bindings []fields) []fields {
	return sorted(bindings, "vhost", "source", "destination", "routing_key", "properties_key")
}

func listBindings(r *request) (any, error) {
	var list []fields
	for _, v := range r.vhosts() {
		for _, x := range v.Exchanges() {
			list = append(list, describeFrom(v, x)...)
		}
	}
	return inOrder(list), nil
}

func queueBindings(_ *request, q *engine.Queue) (any, error) {
	return inOrder(append(describeAll(q.Inbound(), describeBinding), implied(q))), nil
}

func bindingsTo(_ *request, x *engine.Exchange) (any, error) {
	return inOrder(describeAll(x.Inbound(), describeBinding)), nil
}

func bindingsFrom(r *request, x *engine.Exchange) (any, error) {
	return inOrder(describeFrom(r.v, x)), nil
}

// A bindingKind has the actions on bindings to one kind of destination.
type bindingKind struct{ kind string }

var toQueue, toExchange = bindingKind{"queue"}, bindingKind{"exchange"}

// between returns the bindings between the two ends in the path.
func (k bindingKind) between(r *request) []*engine.Binding {
	return slices.DeleteFunc(inbound(r.v, k.kind, r.names[1]), func(b *engine.Binding) bool { return b.Source.Name != r.names[0] })
}

func (k bindingKind) list(r *request) (any, error) {
	if q := r.v.Queue(r.names[1]); q != nil && k == toQueue && exchangeName(r.names[0]) == "" {
		return []fields{implied(q)}, nil
	}
	return inOrder(describeAll(k.between(r), describeBinding)), nil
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
	for _, b := range k.between(r) {
		switch {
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
