package access

import (
	"fmt"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// A Right is one of the three things that a permission grants.
type Right uint8

// The rights.
const (
	Configure Right = iota
	Write
	Read
)

func (r Right) String() string { return [...]string{"configure", "write", "read"}[r] }

// Everything is the pattern that matches any name.
const Everything = ".*"

// A Permission has a pattern for each right. It does not change once it is made.
type Permission struct {
	User, VHost string
	// Topic says that the patterns are for the routing keys of Exchange. It then has none to configure.
	Topic    bool
	Exchange string
	// Patterns are by Right, as they were given.
	Patterns [3]string

	matches [3]func(string) bool
}

// NewPermission returns a user's permission for the names of a vhost's queues and exchanges.
func NewPermission(user, vhost, configure, write, read string) (*Permission, error) {
	p := &Permission{User: user, VHost: vhost, Patterns: [3]string{configure, write, read}}
	return p, p.compile()
}

// NewTopicPermission returns a user's permission for the routing keys of a topic exchange.
func NewTopicPermission(user, vhost, exchange, write, read string) (*Permission, error) {
	p := &Permission{User: user, VHost: vhost, Topic: true, Exchange: exchange, Patterns: [3]string{Write: write, Read: read}}
	return p, p.compile()
}

// Pattern returns the pattern that names must match, with a topic permission's variables filled in.
func (p *Permission) Pattern(r Right) string {
	if !p.Topic {
		return p.Patterns[r]
	}
	return strings.NewReplacer("{username}", p.User, "{vhost}", p.VHost).Replace(p.Patterns[r]) // RabbitMQ escapes neither
}

func (p *Permission) compile() (err error) {
	for r := Configure; r <= Read; r++ {
		switch pattern := p.Pattern(r); pattern {
		case Everything:
			p.matches[r] = func(string) bool { return true }
		case "": // RabbitMQ reads it as ^$
			p.matches[r] = func(name string) bool { return name == "" }
		default:
			if p.matches[r], err = policy.Compile(pattern); err != nil {
				return fmt.Errorf("the %s permission: %w", r, err)
			}
		}
	}
	return nil
}

// Allows reports whether the right's pattern matches anywhere in the name. A nil permission allows nothing.
func (p *Permission) Allows(r Right, name string) bool { return p != nil && p.matches[r](name) }

// Restricts reports whether the permission could forbid anything.
func (p *Permission) Restricts() bool {
	narrow := func(r Right) bool { return strings.Trim(p.Patterns[r], "^$") != Everything }
	return narrow(Write) || narrow(Read) || !p.Topic && narrow(Configure)
}

// Grant gives the user a permission, in place of any for the same vhost, or the same exchange.
func (u *User) Grant(p *Permission) {
	if u.permissions == nil {
		u.permissions, u.topics = map[string]*Permission{}, map[string]map[string]*Permission{}
	}
	if !p.Topic {
		u.permissions[p.VHost] = p
		return
	}
	if u.topics[p.VHost] == nil {
		u.topics[p.VHost] = map[string]*Permission{}
	}
	u.topics[p.VHost][p.Exchange] = p
}

// GrantAll lets the user do anything in a vhost.
func (u *User) GrantAll(vhost string) {
	u.GrantPatterns(vhost, [3]string{Everything, Everything, Everything})
}

// GrantPatterns gives the user a permission in a vhost, or none if a pattern does not compile.
func (u *User) GrantPatterns(vhost string, patterns [3]string) {
	if p, err := NewPermission(u.Name, vhost, patterns[Configure], patterns[Write], patterns[Read]); err == nil {
		u.Grant(p)
	}
}

// Revoke takes one of the user's permissions away.
func (u *User) Revoke(p *Permission) {
	if p.Topic {
		delete(u.topics[p.VHost], p.Exchange)
	} else {
		delete(u.permissions, p.VHost)
	}
}

// Forget takes away all of the user's permissions in a vhost.
func (u *User) Forget(vhost string) {
	delete(u.permissions, vhost)
	delete(u.topics, vhost)
}

// Permission returns the user's permission in a vhost, or nil.
func (u *User) Permission(vhost string) *Permission {
	if u == nil {
		return nil
	}
	return u.permissions[vhost]
}

// TopicPermission returns the user's permission for an exchange, or nil, which leaves all of its keys open.
func (u *User) TopicPermission(vhost, exchange string) *Permission {
	if u == nil {
		return nil
	}
	return u.topics[vhost][exchange]
}

// Permissions returns the user's permissions, or topic permissions, by vhost and exchange.
func (u *User) Permissions(topic bool) (list []*Permission) {
	if u == nil {
		return nil
	}
	if !topic {
		return byKey(u.permissions)
	}
	for _, inVHost := range byKey(u.topics) {
		list = append(list, byKey(inVHost)...)
	}
	return list
}
