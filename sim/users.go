package sim

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

// WithStrictAuth checks passwords, permissions and tags from the start, when guest/guest is the
// only user. Without it a broker admits everyone until a user is set up. [Broker.Warnings]
// explains each refusal.
func WithStrictAuth() Option {
	return option(func(c *config) { c.engine.Access.Closed, c.engine.Access.Strict = true, true })
}

// WithDefaultUser names the administrator that the broker starts with, who may do anything in the
// first virtual host. Either argument is "guest" if it is "". Clients must then log in.
func WithDefaultUser(name, password string) Option {
	return option(func(c *config) {
		c.engine.Access.User, c.engine.Access.Password, c.engine.Access.Closed = name, password, true
	})
}

// WithDefaultVHost names the virtual host that the broker starts with and is seen from, in place of "/".
func WithDefaultVHost(name string) Option {
	return option(func(c *config) { c.engine.Access.VHost = name })
}

// A User is an account of the whole node.
type User struct {
	Name string
	// Password is never read back. A user with neither it nor a hash cannot log in.
	Password string
	// PasswordHash and HashingAlgorithm are as in a definitions file, and never read back.
	// The algorithm "" is "rabbit_password_hashing_sha256".
	PasswordHash, HashingAlgorithm string
	// Tags may be "administrator", "monitoring", "policymaker", "management" and "impersonator". Others mean nothing.
	Tags []string
	// Limits may have "max-connections" and "max-channels".
	Limits Limits
}

// Limits are those of a user or a virtual host, by RabbitMQ's names. 0 allows none, and a negative value any number.
type Limits map[string]int64

func (l Limits) checked(known []string) (limits access.Limits, err error) {
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if err := limits.Set(known, name, l[name]); err != nil {
			return nil, err
		}
	}
	return limits, nil
}

// A Permission is what a user may do in one virtual host. Each pattern is a regular expression
// that must match somewhere in a queue's or an exchange's name; "" matches none.
type Permission struct {
	User                   string
	Configure, Write, Read string
}

// A TopicPermission narrows the routing keys that a user may publish (Write) and bind (Read) with
// on one topic exchange. In its patterns, {username} and {vhost} stand for those names.
type TopicPermission struct {
	User, Exchange string
	Write, Read    string
}

// SetUser adds a user, or replaces one, who keeps its permissions and connections.
//
// From then on clients must log in, and are bound by their permissions. The broker's
// own methods are the test's hand, and are never refused.
func (b *Broker) SetUser(u User) error {
	password, err := access.ParseHash(u.PasswordHash, u.HashingAlgorithm)
	switch {
	case err != nil:
		return err
	case u.Password != "" && u.PasswordHash != "":
		return errors.New("a user has a password or a password hash, not both")
	case u.Password != "":
		password = access.NewPassword(u.Name, u.Password)
	}
	limits, err := u.Limits.checked(access.UserLimits)
	if err != nil {
		return err
	}
	return b.act(func(e *engine.Engine) error {
		kept, err := e.PutUser(u.Name, password, u.Tags)
		if err == nil {
			kept.Limits = limits
		}
		return err
	})
}

// DeleteUser removes a user with its permissions, and closes its connections. It is a 404 if there is none.
func (b *Broker) DeleteUser(name string) error {
	return b.act(func(e *engine.Engine) error {
		if e.Users()[name] == nil {
			return queue.Errorf(queue.NotFound, "no user '%s'", name)
		}
		return e.DeleteUser(name)
	})
}

// Users returns the node's users by name, without their passwords.
func (b *Broker) Users() (users []User) {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	for _, u := range e.Users().List() {
		users = append(users, User{Name: u.Name, Tags: slices.Clone(u.Tags), Limits: Limits(maps.Clone(u.Limits))})
	}
	return users
}

// SetPermission gives a user a permission in the broker's virtual host, in place of any before.
// Once any user has been set up, this one must exist. Until then it is made, with no password.
func (b *Broker) SetPermission(p Permission) error {
	return b.grant(access.NewPermission(p.User, b.vhost, p.Configure, p.Write, p.Read))
}

// SetTopicPermission is [Broker.SetPermission] for the routing keys of one exchange.
func (b *Broker) SetTopicPermission(p TopicPermission) error {
	return b.grant(access.NewTopicPermission(p.User, b.vhost, p.Exchange, p.Write, p.Read))
}

func (b *Broker) grant(p *access.Permission, err error) error {
	if err != nil {
		return err
	}
	return b.act(func(e *engine.Engine) error {
		if e.VHost(b.vhost) == nil {
			return queue.Errorf(queue.NotAllowed, "vhost %s not found", b.vhost)
		}
		return e.Grant(p)
	})
}

// Permissions returns those of the broker's virtual host, by user.
func (b *Broker) Permissions() (list []Permission) {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	for _, u := range e.Users().List() {
		if p := u.Permission(b.vhost); p != nil {
			list = append(list, Permission{u.Name, p.Patterns[access.Configure], p.Patterns[access.Write], p.Patterns[access.Read]})
		}
	}
	return list
}

// DeletePermission keeps a user out of the broker's virtual host. It is a 404 if the user has no permission there.
func (b *Broker) DeletePermission(user string) error {
	return b.revoke(user, "permission", func(u *access.User) *access.Permission { return u.Permission(b.vhost) })
}

// DeleteTopicPermission opens all of an exchange's routing keys to a user again. It is a 404 if there is none.
func (b *Broker) DeleteTopicPermission(user, exchange string) error {
	what := fmt.Sprintf("topic permission on exchange '%s'", exchange)
	return b.revoke(user, what, func(u *access.User) *access.Permission { return u.TopicPermission(b.vhost, exchange) })
}

func (b *Broker) revoke(user, what string, find func(*access.User) *access.Permission) error {
	return b.act(func(e *engine.Engine) error {
		p := find(e.Users()[user])
		if p == nil {
			return queue.Errorf(queue.NotFound, "no %s for user '%s' in vhost '%s'", what, user, b.vhost)
		}
		e.Revoke(p)
		return nil
	})
}

// SetVHostLimits replaces the limits of the broker's virtual host: "max-connections" and "max-queues".
func (b *Broker) SetVHostLimits(l Limits) error {
	limits, err := l.checked(access.VHostLimits)
	if err != nil {
		return err
	}
	return b.in(func(v *engine.VHost) error {
		v.Limits = limits
		return nil
	})
}

// ChannelAs is [Broker.Channel] for a client that has logged in as the user.
//
// "" goes by the name of the default user, and is bound by that user's permissions only under [WithStrictAuth].
func (b *Broker) ChannelAs(user string) (*Channel, error) {
	ch := &Channel{b: b}
	err := b.act(func(e *engine.Engine) error {
		client := access.Client{User: user}
		if user == "" {
			client = access.Client{User: e.Options().Access.User, Owner: !e.Options().Access.Strict}
		}
		conn, err := e.ConnectAs(b.vhost, client, "", nil)
		if err != nil {
			return err
		}
		if refusal := conn.AdmitChannel(); refusal != nil {
			return errors.Join(refusal, conn.Abort(refusal))
		}
		ch.engine, err = conn.OpenChannel(1, &ch.inbox)
		return err
	})
	if err != nil {
		return nil, err
	}
	return ch, nil
}
