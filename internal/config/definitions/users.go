package definitions

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// PutUser adds or replaces a user. One with neither a password nor a hash cannot log in.
func PutUser(e *engine.Engine, name string, o *jsonobject.Object) error {
	tags, plain := o.Words("tags"), o.Secret("password")
	password, err := access.ParseHash(o.Secret("password_hash"), o.Text("hashing_algorithm", ""))
	if o.Has("password") && o.Has("password_hash") {
		err = errors.New("both_password_and_password_hash_are_provided")
	} else if o.Has("password") {
		password = access.NewPassword(name, plain)
	}
	limits, wrong := readLimits(o.Object("limits"), access.UserLimits)
	if err = cmp.Or(o.Err(), err, wrong); err != nil {
		return err
	}
	u, err := e.Users().Put(name, password, tags)
	if err == nil && limits != nil {
		u.Limits = limits
	}
	return err
}

func readLimits(o *jsonobject.Object, known []string) (limits access.Limits, err error) {
	for _, name := range o.Keys() {
		o.Need(name) // null is no number
		if err := limits.Set(known, name, o.Int(name, -1)); err != nil {
			return nil, err
		}
	}
	return limits, o.Err()
}

// ReadPermission reads a permission, or a topic permission.
func ReadPermission(o *jsonobject.Object, user, vhost string, topic bool) (p *access.Permission, err error) {
	if topic {
		o.Need("exchange", "write", "read")
		p, err = access.NewTopicPermission(user, vhost, o.Text("exchange", ""), o.Text("write", ""), o.Text("read", ""))
	} else {
		o.Need("configure", "write", "read")
		p, err = access.NewPermission(user, vhost, o.Text("configure", ""), o.Text("write", ""), o.Text("read", ""))
	}
	return p, cmp.Or(o.Err(), err)
}

// Grant is [engine.Engine.Grant], and warns of a permission that would forbid something and is not enforced.
func Grant(h *host.Host, e *engine.Engine, p *access.Permission) error {
	err := e.Grant(p)
	if what := "permissions"; err == nil && !e.Strict() && p.Restricts() {
		if p.Topic {
			what = "topic permissions"
		}
		h.Warn(explain.NotEnforced(p.VHost, fmt.Sprintf("the %s of user %q", what, p.User)).About(strings.TrimSuffix(strings.ReplaceAll(what, " ", "-"), "s"), p.User))
	}
	return err
}

// WarnOfVHostLimits warns if the vhost has limits that are not enforced.
func WarnOfVHostLimits(h *host.Host, v *engine.VHost) {
	if len(v.Limits) > 0 && !v.Strict() {
		h.Warn(explain.NotEnforced(v.Name, fmt.Sprintf("the vhost's limits (%s)", strings.Join(slices.Sorted(maps.Keys(v.Limits)), ", "))).About("vhost", v.Name))
	}
}

// WarnOfUserLimits warns if the user has limits that are not enforced.
func WarnOfUserLimits(h *host.Host, e *engine.Engine, u *access.User) {
	if len(u.Limits) > 0 && !e.Strict() {
		h.Warn(explain.NotEnforced(e.Options().Access.VHost, fmt.Sprintf("the limits of user %q", u.Name)).About("user", u.Name))
	}
}

// spare turns a fault in what the broker does not enforce into a warning, so that the rest of the file loads.
func (l *loader) spare(what string, err error) error {
	if err == nil || l.e.Strict() {
		return err
	}
	code := explain.CodeImportRefused
	if errors.Is(err, policy.ErrNotSimulated) {
		code = explain.CodeNotSimulated
	}
	l.h.Warn(explain.Warning{
		Code: code, VHost: l.to.VHost, Object: l.current, Cause: fmt.Sprintf("%s: left out, as %v", what, err), Fix: "correct it before you enforce users and permissions",
	})
	return nil
}

// user keeps what it can of a faulty one, unless the broker is strict: a checked-in
// file often has a placeholder for each hash, and no password is asked for.
func (l *loader) user(o *jsonobject.Object) error {
	o.Need("name")
	name := o.Text("name", "")
	err := PutUser(l.e, name, o)
	if err != nil && !l.e.Strict() {
		_, _ = l.e.Users().Put(name, access.Password{}, o.Words("tags")) // one with no name is left out
		return nil
	}
	return err
}

func (l *loader) permission(v *engine.VHost, o *jsonobject.Object) error {
	return l.grant("permissions", v, o, false)
}

func (l *loader) topicPermission(v *engine.VHost, o *jsonobject.Object) error {
	if !o.Has("exchange") && !l.e.Strict() { // RabbitMQ imports it
		l.warn(explain.CodeNoEffect, v, "", "name the exchange", `the topic permissions of user %.255q have no effect, as "exchange" is missing`, o.Text("user", ""))
		return nil
	}
	return l.grant("topic permissions", v, o.Apart(), true)
}

func (l *loader) grant(what string, v *engine.VHost, o *jsonobject.Object, topic bool) error {
	user := o.Text("user", "")
	p, err := ReadPermission(o, user, v.Name, topic)
	if err == nil {
		err = Grant(l.h, l.e, p)
	}
	return l.spare(fmt.Sprintf("the %s of user %.255q", what, user), err)
}

func (l *loader) vhostLimits(v *engine.VHost, o *jsonobject.Object) error {
	limits, err := readLimits(o.Apart(), access.VHostLimits)
	if err == nil {
		v.Limits = limits
		WarnOfVHostLimits(l.h, v)
	}
	return l.spare("the vhost's limits", err)
}

// User describes a user, with its hash.
func User(u *access.User) fields {
	f := fields{"name": u.Name, "tags": append([]string{}, u.Tags...), "limits": Limits(u.Limits)}
	f["password_hash"], f["hashing_algorithm"] = u.Password.Hash()
	return f
}

// Limits describes those of a user or a vhost.
func Limits(limits access.Limits) fields {
	f := fields{}
	for name, value := range limits {
		f[name] = value
	}
	return f
}

// Permission describes a permission or a topic permission.
func Permission(p *access.Permission) fields {
	f := fields{"user": p.User, "vhost": p.VHost, "write": p.Patterns[access.Write], "read": p.Patterns[access.Read]}
	if p.Topic {
		f["exchange"] = p.Exchange
	} else {
		f["configure"] = p.Patterns[access.Configure]
	}
	return f
}

// Permissions describes the users' permissions, or their topic permissions.
func Permissions(topic bool, users ...*access.User) []fields {
	list := []fields{}
	for _, u := range users {
		for _, p := range u.Permissions(topic) {
			list = append(list, Permission(p))
		}
	}
	return list
}
