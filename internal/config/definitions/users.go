package definitions

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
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
	u, err := e.PutUser(name, password, tags)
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

// user is stricter than PutUser, as an import is.
func (l *loader) user(o *jsonobject.Object) error {
	o.Need("name")
	name := o.Text("name", "")
	if !o.Has("administrator") { // which is how RabbitMQ 2.5 wrote them
		o.Must("tags", jsonobject.Text|jsonobject.List, `a list, such as []`)
	}
	o.Must("limits", jsonobject.Absent|jsonobject.Map, "an object, such as {}")
	if o.Is("password", jsonobject.Null) || o.Is("password_hash", jsonobject.Null) {
		return errors.New("its password or password hash is null, and must be text")
	}
	if _, err := access.ParseHash(o.Secret("password_hash"), ""); err != nil && strings.Contains(o.Secret("password_hash"), "${") {
		return fmt.Errorf("%w, and nothing fills in ${…}", err)
	}
	algorithm := o.Apart()
	_, err := access.ParseHash("", algorithm.Text("hashing_algorithm", ""))
	if err = cmp.Or(algorithm.Err(), err); err != nil { // RabbitMQ looks for the algorithm only at a login
		if o.Has("password_hash") {
			l.useless(l.to.VHost, err)
		}
		o = o.Without("hashing_algorithm", "password_hash")
	}
	if name == "" && o.Err() == nil {
		return unnoticed{errors.New("its name is empty"), explain.CodeNoEffect}
	}
	return PutUser(l.e, name, o)
}

func (l *loader) permission(v *engine.VHost, o *jsonobject.Object) error {
	return l.grant(v, o, false)
}

func (l *loader) topicPermission(v *engine.VHost, o *jsonobject.Object) error {
	const textual = jsonobject.Text | jsonobject.List
	if !l.e.Profile().Files.AnyExchangeName {
		o.Must("exchange", jsonobject.Text|atom, "text")
	}
	o.Must("write", textual, "text")
	o.Must("read", textual, "text")
	odd := o.Apart()
	for _, key := range []string{"exchange", "write", "read"} {
		odd.Must(key, jsonobject.Text, "text")
	}
	if odd.Err() == nil {
		return l.grant(v, o, true)
	}
	if o.Err() == nil {
		l.useless(v.Name, odd.Err())
	}
	_, err := l.userOf(o)
	return err
}

func (l *loader) userOf(o *jsonobject.Object) (string, error) {
	o.Need("user")
	user := o.Text("user", "")
	if l.e.Users()[user] == nil {
		return "", errors.New(`there is no such user: add it to "users"`)
	}
	if !l.listed[explain.Object{Kind: "user", Name: user}] {
		l.doubtBoot(fmt.Sprintf(`user %q is not in "users"`, user), "add it")
	}
	return user, nil
}

func (l *loader) grant(v *engine.VHost, o *jsonobject.Object, topic bool) error {
	user, err := l.userOf(o)
	if err != nil {
		return err
	}
	p, err := ReadPermission(o, user, v.Name, topic)
	if errors.Is(err, policy.ErrNotSimulated) {
		l.notSimulated(v, "write the pattern more simply", "user %.255q is permitted nothing, as %v", user, err)
		p, err = access.NewPermission(user, v.Name, "", "", "") // what the pattern forbids must not be allowed
		if topic {
			p, err = access.NewTopicPermission(user, v.Name, o.Text("exchange", ""), "", "")
		}
	}
	if err != nil {
		return err
	}
	return l.e.Grant(p)
}

func (l *loader) vhostLimits(v *engine.VHost, o *jsonobject.Object) (err error) {
	limits, err := readLimits(o, access.VHostLimits)
	if err == nil {
		v.Limits = limits
	}
	return err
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
