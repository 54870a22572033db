// Package login says whom a server admits, over any protocol.
package login

import (
	"crypto/rand"
	"crypto/subtle"
	"net/netip"
	"net/url"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/access"
)

// A Checker knows the owner's credentials of one server. They are no user's, so that neither
// an export nor a list shows them and no definitions file replaces them.
type Checker struct{ owner access.Credentials }

// SetUp adds a server's administrators, if it has any, to the broker, and returns the server's checker.
//
// The owner goes by the name of the first of them, or of the default user, since that is what
// applications put in a message's user_id. Its password is random: others may use this machine too.
func SetUp(e *engine.Engine, administrators []access.Credentials) *Checker {
	owner := access.Credentials{User: e.Options().Access.User, Password: rand.Text()}
	if len(administrators) > 0 {
		e.AddAdministrators(administrators...)
		owner.User = administrators[0].User
	}
	return &Checker{owner}
}

// Owner returns the credentials that a local client is always admitted with.
func (c *Checker) Owner() *url.Userinfo { return url.UserPassword(c.owner.User, c.owner.Password) }

// Check returns the client that has given the credentials, and whether it is admitted.
func (c *Checker) Check(e *engine.Engine, given access.Credentials, local bool) (client access.Client, admitted bool) {
	client.User = given.User
	client.Owner = local && given.User == c.owner.User && subtle.ConstantTimeCompare([]byte(given.Password), []byte(c.owner.Password)) == 1
	return client, client.Owner || local && e.Open() || e.Verify(given) && MayComeFrom(e, given.User, local)
}

// MayComeFrom reports whether the configuration lets a user log in from where it is.
func MayComeFrom(e *engine.Engine, user string, local bool) bool {
	return local || !slices.Contains(e.Options().Access.LoopbackOnly, user)
}

// Local reports whether an address is on loopback, or is none of a network's, as that of a Unix socket or a pipe.
func Local(address string) bool {
	ip, err := netip.ParseAddrPort(address)
	if err == nil {
		return ip.Addr().IsLoopback()
	}
	bare, err := netip.ParseAddr(address) // as a proxy's middleware leaves it
	return err != nil || bare.IsLoopback()
}
