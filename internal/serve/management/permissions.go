package management

import (
	"errors"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

// A permissionKind has the actions on permissions, or on topic permissions.
type permissionKind struct{ topic bool }

var permissions, topicPermissions = permissionKind{false}, permissionKind{true}

func (k permissionKind) list(r *request) (any, error) {
	list := definitions.Permissions(k.topic, r.e.Users().List()...)
	return sorted(slices.DeleteFunc(list, func(p fields) bool { return r.v != nil && p["vhost"] != r.v.Name }), "vhost", "user"), nil
}

func (k permissionKind) ofUser(_ *request, u *access.User) (any, error) {
	return definitions.Permissions(k.topic, u), nil
}

// find returns those of the path's user in its vhost.
func (k permissionKind) find(r *request, vhost, user string) []*access.Permission {
	return slices.DeleteFunc(r.e.Users()[user].Permissions(k.topic), func(p *access.Permission) bool { return p.VHost != vhost })
}

// get passes over an exchange in the path, as RabbitMQ does.
func (k permissionKind) get(r *request) (any, error) {
	switch found := k.find(r, r.v.Name, r.names[0]); {
	case len(found) == 0:
		return nil, errNotFound
	case k.topic:
		return describeAll(found, definitions.Permission), nil
	default:
		return definitions.Permission(found[0]), nil
	}
}

func (k permissionKind) put(r *request) (any, error) {
	vhost, user := r.names[0], r.names[1]
	if r.e.VHost(vhost) == nil || !r.e.Open() && r.e.Users()[user] == nil {
		return nil, errors.New("vhost_or_user_not_found")
	}
	p, err := definitions.ReadPermission(r.body, user, vhost, k.topic)
	if err != nil {
		return nil, err
	}
	existed := len(k.find(r, vhost, user)) > 0
	return stored(existed), r.e.Grant(p)
}

func (k permissionKind) delete(r *request) (any, error) {
	found := k.find(r, r.v.Name, r.names[0])
	if len(found) == 0 {
		return nil, errNotFound
	}
	for _, p := range found {
		if len(r.names) == 1 || p.Exchange == r.names[1] {
			r.e.Revoke(p)
		}
	}
	return done, nil
}
