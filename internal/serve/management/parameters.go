package management

import (
	"encoding/json"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
)

func listGlobalParameters(r *request) (any, error) { return definitions.GlobalParameters(r.e), nil }

func getGlobalParameter(r *request) (any, error) {
	if value, set := r.e.GlobalParameters()[r.names[0]]; set {
		return fields{"name": r.names[0], "value": json.RawMessage(value)}, nil
	}
	return nil, errNotFound
}

func putGlobalParameter(r *request) (any, error) {
	_, existed := r.e.GlobalParameters()[r.names[0]]
	return stored(existed), definitions.PutGlobalParameter(r.Host, r.e, r.names[0], r.body, "value")
}

func deleteGlobalParameter(r *request) (any, error) {
	if _, err := getGlobalParameter(r); err != nil {
		return nil, err
	}
	if delete(r.e.GlobalParameters(), r.names[0]); r.names[0] == definitions.ClusterName {
		r.e.SetClusterName("")
	}
	return done, nil
}

func getClusterName(r *request) (any, error) { return fields{"name": r.e.ClusterName()}, nil }

func putClusterName(r *request) (any, error) {
	return done, definitions.PutGlobalParameter(r.Host, r.e, definitions.ClusterName, r.body, "name")
}

// listParameters has no route by component, so that those of shovels and federation stay a 501.
// As in RabbitMQ, it leaves out policies of both kinds.
func listParameters(r *request) (any, error) {
	var list []fields
	for _, v := range r.vhosts() {
		list = append(list, definitions.Parameters(v)...)
	}
	return slices.DeleteFunc(list, func(p fields) bool { return p["component"] == "operator_policy" }), nil
}
