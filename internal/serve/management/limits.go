package management

import (
	"fmt"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

func (r *request) setLimit(limits *access.Limits, known []string, name string) error {
	r.body.Need("value")
	value := r.body.Int("value", 0)
	if err := r.body.Err(); err != nil {
		return err
	}
	return limits.Set(known, name, value)
}

func listVHostLimits(r *request) (any, error) {
	var list []fields
	for _, v := range r.visibleVHosts() {
		if len(v.Limits) > 0 && (r.v == nil || v == r.v) {
			list = append(list, fields{"vhost": v.Name, "value": definitions.Limits(v.Limits)})
		}
	}
	return list, nil
}

func putVHostLimit(r *request) (any, error) {
	err := r.setLimit(&r.v.Limits, access.VHostLimits, r.names[0])
	definitions.WarnOfVHostLimits(r.Host, r.v)
	return done, err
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
	err := r.setLimit(&u.Limits, access.UserLimits, r.names[1])
	definitions.WarnOfUserLimits(r.Host, r.e, u)
	return done, err
}

func deleteUserLimit(r *request, u *access.User) (any, error) {
	delete(u.Limits, r.names[1])
	return done, nil
}
