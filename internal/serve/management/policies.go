package management

import (
	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
)

// A policyKind has the actions on policies, or on operator policies.
type policyKind struct{ operator bool }

var userPolicies, operatorPolicies = policyKind{false}, policyKind{true}

func (k policyKind) list(r *request) (any, error) {
	var list []fields
	for _, v := range r.vhosts() {
		for _, p := range v.Policies(k.operator) {
			list = append(list, definitions.Policy(v, p))
		}
	}
	return sorted(list, "priority", "vhost", "name"), nil
}

func (k policyKind) get(r *request) (any, error) {
	if p := r.v.Policies(k.operator).Get(r.names[0]); p != nil {
		return definitions.Policy(r.v, p), nil
	}
	return nil, errNotFound
}

func (k policyKind) put(r *request) (any, error) {
	spec := definitions.ReadPolicy(r.body, r.names[0], k.operator)
	existed := r.v.Policies(k.operator).Get(spec.Name) != nil
	return stored(existed), r.do(spec)
}

func (k policyKind) delete(r *request) (any, error) {
	if _, err := k.get(r); err != nil {
		return nil, err
	}
	return done, r.do(op.DeletePolicy{Name: r.names[0], Operator: k.operator})
}
