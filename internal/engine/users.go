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
	closed      bool // a user has been set up
	clusterName string
	parameters  map[string]string
}

// seed makes the first virtual host.
func (e *Engine) seed() {
	e.options.Access = e.options.Access.Filled()
	first := e.addVHost(e.options.Access.VHost)
	first.Description = "Default virtual host"
	first.letDefaultUsersIn()
}

func (v *VHost) letDefaultUsersIn() {
	for _, d := range v.e.options.Access.DefaultUsers {
		if !d.Matches(v.Name) {
			continue
		}
		if v.e.Users()[d.User] == nil {
			_, _ = v.e.PutUser(d.User, access.NewPassword(d.User, d.Password), d.Tags) // a name that is refused admits nobody
		}
		if u := v.e.Users()[d.User]; u != nil {
			u.GrantPatterns(v.Name, d.Patterns)
		}
	}
}

// Open reports whether the broker still admits everyone, to do anything. That ends with the
// first change to its users that could refuse somebody, and begins again only at a reset.
func (e *Engine) Open() bool { return !e.node.closed && !e.options.Access.Closed }

// CloseForGood has the broker check logins and permissions from now on, and after a reset too.
func (e *Engine) CloseForGood() { e.options.Access.Closed = true }

// checks reports whether a client is bound by its user's permissions and limits.
func (e *Engine) checks(c access.Client) bool { return !c.Owner && !e.Open() }

// Users returns the users. What could refuse somebody is changed through the engine's methods.
func (e *Engine) Users() access.Users {
	if e.node.users == nil { // most brokers are never asked, and save the hashing
		first := e.options.Access
		admin := &access.User{Name: first.User, Password: access.NewPassword(first.User, first.Password), Tags: []string{access.Administrator}}
		if first.Tags != nil {
			admin.Tags = slices.Clone(first.Tags)
		}
		if first.Patterns != nil {
			admin.GrantPatterns(first.VHost, *first.Patterns)
		} else {
			admin.GrantAll(first.VHost)
		}
		e.node.users = access.Users{admin.Name: admin}
		if len(first.Administrators) > 0 { // after a reset
			e.dropGuest()
			e.RestoreAdministrators()
		}
	}
	return e.node.users
}

// PutUser is [access.Users.Put].
func (e *Engine) PutUser(name string, password access.Password, tags []string) (*access.User, error) {
	u, err := e.Users().Put(name, password, tags)
	e.node.closed = e.node.closed || err == nil
	return u, err
}

// AddAdministrators adds users who may use every virtual host, later ones too, and who outlast a reset.
// They take the place of guest/guest.
func (e *Engine) AddAdministrators(all ...access.Credentials) {
	e.dropGuest()
	e.CloseForGood()
	e.options.Access.Administrators = slices.Concat(e.options.Access.Administrators, all)
	e.RestoreAdministrators()
}

func (e *Engine) dropGuest() {
	if u := e.Users()[access.Guest.User]; u != nil && u.Password.Matches(access.Guest.Password) {
		delete(e.Users(), u.Name)
	}
}

// RestoreAdministrators gives those of AddAdministrators their passwords and their tag,
// and every permission where they have none.
func (e *Engine) RestoreAdministrators() {
	for _, admin := range e.options.Access.Administrators {
		_, _ = e.PutUser(admin.User, access.NewPassword(admin.User, admin.Password), []string{access.Administrator}) // a name that is refused admits nobody
	}
	for _, v := range e.VHosts() {
		v.letAdministratorsIn()
	}
}

func (v *VHost) letAdministratorsIn() {
	for _, admin := range v.e.options.Access.Administrators {
		if u := v.e.Users()[admin.User]; u != nil && u.Permission(v.Name) == nil {
			u.GrantAll(v.Name)
		}
	}
}

// SetUserLimit sets one of a user's limits.
func (e *Engine) SetUserLimit(u *access.User, name string, value int64) error {
	err := u.Limits.Set(access.UserLimits, name, value)
	e.node.closed = e.node.closed || err == nil
	return err
}

// DeleteUser removes a user with its permissions, and closes its connections.
func (e *Engine) DeleteUser(name string) error {
	delete(e.Users(), name)
	e.node.closed = true
	e.closeConnections(e.connectionsBy(name), queue.Errorf(queue.ConnectionForced, "user '%s' is deleted", name))
	return e.finish()
}

func (e *Engine) connectionsBy(user string) []*Conn {
	return slices.DeleteFunc(e.Connections(), func(c *Conn) bool { return c.User != user || c.Owner })
}

// Grant gives a permission to its user. An open broker, which takes any name for a user's,
// makes that user with no password if there is none.
func (e *Engine) Grant(p *access.Permission) (err error) {
	u := e.Users()[p.User]
	switch {
	case u == nil && !e.Open():
		return fmt.Errorf("user %.255q does not exist", p.User)
	case u == nil:
		if u, err = e.Users().Put(p.User, access.Password{}, nil); err != nil {
			return err
		}
	}
	u.Grant(p)
	e.node.closed = e.node.closed || p.Restricts()
	return nil
}

// Revoke takes a permission from its user.
func (e *Engine) Revoke(p *access.Permission) {
	e.Users()[p.User].Revoke(p)
	e.node.closed = e.node.closed || !p.Topic
}

// Knows reports whether there is a user of that name, and reports a refusal if not.
func (e *Engine) Knows(user string) bool {
	known := e.Users()[user] != nil
	if !known {
		e.deny(&Place{}, access.Refusal{Kind: access.UnknownUser, User: user})
	}
	return known
}

// Verify reports whether the credentials are a user's, and reports a refusal if not.
func (e *Engine) Verify(c access.Credentials) bool {
	if !e.Knows(c.User) {
		return false
	}
	right := e.Users()[c.User].Password.Matches(c.Password)
	if !right {
		e.deny(&Place{}, access.Refusal{Kind: access.WrongPassword, User: c.User})
	}
	return right
}

func (e *Engine) deny(where *Place, why access.Refusal) {
	e.announce(&Event{Kind: Denied, Place: where, Detail: &Detail{Refusal: &why}}, Involved{})
}

// admit checks a new connection, in RabbitMQ's order.
func (v *VHost) admit(c access.Client) *queue.Error {
	e, user := v.e, c.User
	if v.Limits.Reached(access.MaxConnections, func() int { return len(v.Connections()) }) {
		most := v.reached(access.VHostLimit, user, v.Limits, access.MaxConnections)
		return queue.Errorf(queue.NotAllowed, "access to vhost '%s' refused for user '%s': connection limit (%d) is reached", v.Name, user, most)
	}
	if !e.checks(c) {
		return nil
	}
	switch u := e.Users()[user]; {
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
	if !e.checks(c.Client) {
		return nil
	}
	open := func() (n int) {
		for _, own := range e.connectionsBy(c.User) {
			n += len(own.channels)
		}
		return n
	}
	u := e.Users()[c.User]
	if u == nil || !u.Limits.Reached(access.MaxChannels, open) {
		return nil
	}
	most := c.v.reached(access.UserLimit, c.User, u.Limits, access.MaxChannels)
	// RabbitMQ names the node where it means the user.
	return queue.Errorf(queue.NotAllowed, "number of channels opened for user '%s' has reached the maximum allowed user limit of (%d)", NodeName, most)
}

// impersonates reports whether the connection may publish with any user_id.
func (c *Conn) impersonates() bool { return c.v.e.Users()[c.User].Is(access.Impersonator) }
