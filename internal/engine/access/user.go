// Package access keeps users with their passwords, permissions and limits, and says what each may do.
package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
)

// A Setup is how a broker starts.
type Setup struct {
	// Closed checks logins and permissions from the start, and not only once a user has been set up.
	Closed bool
	// Strict makes a Go channel that names no user the first user's, and not the owner's.
	Strict bool
	// User, with Password, is the first administrator, and VHost the first virtual host.
	User, Password, VHost string
	// Administrators are given every permission in each virtual host as it is made.
	Administrators []Credentials
	// Tags and Patterns, if not nil, are the first user's, in place of those of an administrator.
	Tags     []string
	Patterns *[3]string
	// DefaultUsers are made, and let in, with each virtual host that they match.
	DefaultUsers []DefaultUser
	// LoopbackOnly are the users who may not log in from another machine.
	LoopbackOnly []string
	// Anonymous is who the mechanism ANONYMOUS logs in as.
	Anonymous Credentials
}

// A DefaultUser is one of a configuration's default_users.
type DefaultUser struct {
	Credentials
	Tags     []string
	Patterns [3]string
	Matches  func(vhost string) bool
}

// Credentials are what a client logs in with.
type Credentials struct{ User, Password string }

// Guest is the first user of a broker that is given no other.
var Guest = Credentials{"guest", "guest"}

// Filled returns the setup with RabbitMQ's defaults for what is "".
func (s Setup) Filled() Setup {
	s.User, s.Password, s.VHost = cmp.Or(s.User, Guest.User), cmp.Or(s.Password, Guest.Password), cmp.Or(s.VHost, "/")
	s.Anonymous = Credentials{cmp.Or(s.Anonymous.User, Guest.User), cmp.Or(s.Anonymous.Password, Guest.Password)}
	return s
}

// A Client is who has logged in.
type Client struct {
	User string
	// Owner is set for whoever runs the broker. It goes by the name of a user, who need not exist,
	// and whose permissions, limits and deletion do not concern it. A virtual host's limits do.
	Owner bool
}

// The tags that mean something to the broker.
const (
	Administrator = "administrator"
	Monitoring    = "monitoring"
	Policymaker   = "policymaker"
	Management    = "management"
	Impersonator  = "impersonator"
)

// A User is an account. The methods that only read take nil for one that does not exist, and may do nothing.
type User struct {
	Name     string
	Password Password
	Tags     []string
	Limits   Limits

	permissions map[string]*Permission            // by vhost
	topics      map[string]map[string]*Permission // by vhost and exchange
}

// Is reports whether the user has a tag, or one that includes it.
func (u *User) Is(tag string) bool {
	return u != nil && slices.ContainsFunc(u.Tags, func(own string) bool {
		return own == tag || own == Administrator && tag != Impersonator || tag == Management && (own == Monitoring || own == Policymaker)
	})
}

// Users are a broker's, by name.
type Users map[string]*User

// Put adds a user, or replaces the password and the tags of one, who keeps the rest.
func (all Users) Put(name string, password Password, tags []string) (*User, error) {
	if name == "" || len(name) > field.MaxShortString {
		return nil, fmt.Errorf("a user's name must have 1 to %d bytes", field.MaxShortString)
	}
	u := all[name]
	if u == nil {
		u = &User{Name: name}
		all[name] = u
	}
	u.Password, u.Tags = password, slices.Clone(tags)
	return u, nil
}

// List returns the users by name.
func (all Users) List() []*User { return byKey(all) }

func byKey[V any](m map[string]V) (values []V) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}
