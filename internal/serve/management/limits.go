package management

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

func (r *request) limitValue() (int64, error) {
	r.body.Need("value")
	value := r.body.Int("value", 0)
	return value, r.body.Err()
}

func listVHostLimits(r *request) (any, error) {
	if r.v != nil && !r.is(access.Monitoring) && !r.enters(r.v) {
		return nil, notAuthorised("User not authorised to access virtual host")
	}
	var list []fields
	for _, v := range r.visibleVHosts() {
		if len(v.Limits) > 0 && (r.v == nil || v == r.v) {
			list = append(list, fields{"vhost": v.Name, "value": definitions.Limits(v.Limits)})
		}
	}
	return list, nil
}

func putVHostLimit(r *request) (any, error) {
	value, err := r.limitValue()
	if err != nil {
		return nil, err
	}
	return done, r.v.Limits.Set(access.VHostLimits, r.names[0], value)
}

func deleteVHostLimit(r *request) (any, error) {
	delete(r.v.Limits, r.names[0])
	return done, nil
}

func describeUserLimits(users ...*access.User) (list []fields) {
	for _, u := range users {
		if len(u.Limits) > 0 {
			list = append(list, fields{"user": u.Name, "value": definitions.Limits(u.Limits)})
		}
	}
	return list
}

func listUserLimits(r *request) (any, error) { return describeUserLimits(r.e.Users().List()...), nil }

func getUserLimits(_ *request, u *access.User) (any, error) { return describeUserLimits(u), nil }

func putUserLimit(r *request) (any, error) {
	u := r.e.Users()[r.names[0]]
	if u == nil {
		return nil, fmt.Errorf("user %.255q does not exist", r.names[0])
	}
	value, err := r.limitValue()
	if err != nil {
		return nil, err
	}
	return done, r.e.SetUserLimit(u, r.names[1], value)
}

func deleteUserLimit(r *request, u *access.User) (any, error) {
	delete(u.Limits, r.names[1])
	return done, nil
}
