package management

import (
	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine"
)

// exchangeName reads the name that a path gives the default exchange.
func exchangeName(name string) string {
	if name == "amq.default" {
		return ""
	}
	return name
}

func onExchange(f func(*request, *engine.Exchange) (any, error)) action {
	return func(r *request) (any, error) {
		if x := r.v.Exchange(exchangeName(r.names[0])); x != nil {
			return f(r, x)
		}
		return nil, errNotFound
	}
}

func describeExchange(v *engine.VHost, x *engine.Exchange) fields {
	f := definitions.Exchange(v, x)
	if x.Policy != nil {
		f["policy"] = x.Policy.Name
	}
	if x.PublishedIn > 0 {
		f["message_stats"] = fields{"publish_in": x.PublishedIn, "publish_out": x.PublishedOut}
	}
	return f
}

func listExchanges(r *request) (any, error) {
	var list []fields
	for _, v := range r.vhosts() {
		for _, x := range v.Exchanges() {
			list = append(list, describeExchange(v, x))
		}
	}
	return pageable(list), nil
}

func getExchange(r *request, x *engine.Exchange) (any, error) { return describeExchange(r.v, x), nil }

func putExchange(r *request) (any, error) {
	name, kind, flags, args := exchangeName(r.names[0]), r.body.Text("type", "direct"), definitions.Flags(r.body, false), r.body.Table("arguments")
	existed := r.v.Exchange(name) != nil
	return stored(existed), r.do(op.DeclareExchange{Name: name, Kind: kind, Flags: flags, Args: args})
}

func deleteExchange(r *request, x *engine.Exchange) (any, error) {
	return done, r.do(op.DeleteExchange{Name: x.Name, Flags: r.conditions()})
}
