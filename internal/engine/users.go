package engine

import (
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

// The methods in this file are not operations, so that no report holds a password or its hash.

// node is what belongs to no virtual host.
type node struct {
	users       access.Users
	clusterName string
	parameters  map[string]string
}

// seed makes the first virtual host.
func (e *Engine) seed() {
	e.options.Access = e.options.Access.Filled()
	e.addVHost(e.options.Access.VHost).Description = "Default virtual host"
}

// Strict reports whether passwords, permissions and limits are enforced.
func (e *Engine) Strict() bool { return e.options.Access.Strict }

// Users returns the users, which the caller may change, but for deleting one.
func (e *Engine) Users() access.Users {
	if e.node.users == nil { // most brokers are never asked, and save the hashing
		first := e.options.Access
		admin := &access.User{Name: first.User, Password: access.NewPassword(first.User, first.Password), Tags: []string{access.Administrator}}
		admin.GrantAll(first.VHost)
		e.node.users = access.Users{admin.Name: admin}
	}
	return e.node.users
}

// DeleteUser removes a user with its permissions, and closes its connections.
func (e *Engine) DeleteUser(name string) error {
	delete(e.Users(), name)
	e.closeConnections(e.connectionsBy(name), queue.Errorf(queue.ConnectionForced, "user '%s' is deleted", name))
	return e.finish()
}

func (e *Engine) connectionsBy(user string) []*Conn {
	return slices.DeleteFunc(e.Connections(), func(c *Conn) bool { return c.User != user })
}

// Grant gives a permission to its user. A broker that admits anyone makes that user, with no password, if there is none.
func (e *Engine) Grant(p *access.Permission) (err error) {
	u := e.Users()[p.User]
	switch {
	case u == nil && e.Strict():
		return fmt.Errorf("user %.255q does not exist", p.User)
	case u == nil:
		if u, err = e.Users().Put(p.User, access.Password{}, nil); err != nil {
			return err
		}
	}
	u.Grant(p)
	return nil
}

// Knows reports whether the broker admits a user who has proved its name.
func (e *Engine) Knows(user string) bool {
	unknown := e.Strict() && e.Users()[user] == nil
	if unknown {
		e.deny(&Place{}, access.Refusal{Kind: access.UnknownUser, User: user})
	}
	return !unknown
}

// LogIn reports whether the broker admits a user with that password.
func (e *Engine) LogIn(user, password string) bool {
	if !e.Knows(user) {
		return false
	}
	wrong := e.Strict() && !e.Users()[user].Password.Matches(password)
	if wrong {
		e.deny(&Place{}, access.Refusal{Kind: access.WrongPassword, User: user})
	}
	return !wrong
}

func (e *Engine) deny(where *Place, why access.Refusal) {
	e.announce(&Event{Kind: Denied, Place: where, Detail: &Detail{Refusal: &why}}, Involved{})
}

// admit checks a new connection, in RabbitMQ's order.
func (v *VHost) admit(user string) *queue.Error {
	e, u := v.e, v.e.Users()[user]
	switch {
	case v.Limits.Reached(access.MaxConnections, func() int { return len(v.Connections()) }):
		most := v.reached(access.VHostLimit, user, v.Limits, access.MaxConnections)
		return queue.Errorf(queue.NotAllowed, "access to vhost '%s' refused for user '%s': connection limit (%d) is reached", v.Name, user, most)
	case u != nil && u.Limits.Reached(access.MaxConnections, func() int { return len(e.connectionsBy(user)) }):
		most := v.reached(access.UserLimit, user, u.Limits, access.MaxConnections)
		return queue.Errorf(queue.NotAllowed, "connection refused for user '%s': user connection limit (%d) is reached", user, most)
	case u.Permission(v.Name) == nil:
		e.deny(&v.place, access.Refusal{Kind: access.NoPermission, User: user})
		return queue.Errorf(queue.NotAllowed, "access to vhost '%s' refused for user '%s'", v.Name, user)
	}
	return nil
}

// reached reports that a limit has refused something, and returns its value.
func (v *VHost) reached(kind access.RefusalKind, user string, limits access.Limits, name string) int64 {
	v.e.deny(&v.place, access.Refusal{Kind: kind, User: user, Limit: name, Most: limits[name]})
	return limits[name]
}

// AdmitChannel returns the error that the connection must close with if its user may open no more channels.
func (c *Conn) AdmitChannel() *queue.Error {
	e := c.v.e
	open := func() (n int) {
		for _, own := range e.connectionsBy(c.User) {
			n += len(own.channels)
		}
		return n
	}
	u := e.Users()[c.User]
	if !e.Strict() || u == nil || !u.Limits.Reached(access.MaxChannels, open) {
		return nil
	}
	most := c.v.reached(access.UserLimit, c.User, u.Limits, access.MaxChannels)
	// RabbitMQ names the node where it means the user.
	return queue.Errorf(queue.NotAllowed, "number of channels opened for user '%s' has reached the maximum allowed user limit of (%d)", NodeName, most)
}

// impersonates reports whether the connection may publish with any user_id.
func (c *Conn) impersonates() bool { return c.v.e.Users()[c.User].Is(access.Impersonator) }
