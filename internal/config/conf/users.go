package conf

import (
	"cmp"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
)

// The beginnings of the keys that readUsers takes together.
const (
	firstTags        = "default_user_tags."
	firstPermissions = "default_permissions."
	defaultUsers     = "default_users."
	loopbackUsers    = "loopback_users"
)

var userKeys = []string{firstTags, firstPermissions, defaultUsers, loopbackUsers}

// userReader only checks a value, so that a pattern which is not simulated is named.
func userReader(key string) reader {
	switch words := parts(key); words[len(words)-1] {
	case "configure", "write", "read", "vhost_pattern":
		return func(pattern string) error {
			_, err := policy.Compile(pattern)
			return err
		}
	}
	return text(func(string) {})
}

func (c *Config) readUsers() {
	if c.under(firstTags) != nil {
		c.Tags = append([]string{}, c.switchedOn(firstTags)...)
	}
	if c.under(firstPermissions) != nil { // RabbitMQ swaps the two
		c.Patterns = &[3]string{
			access.Configure: c.value(firstPermissions + "configure"), access.Write: c.value(firstPermissions + "read"), access.Read: c.value(firstPermissions + "write"),
		}
	}
	for _, g := range c.groups(defaultUsers) {
		pattern := func(key string) string { return cmp.Or(g.values[key], access.Everything) }
		c.DefaultUsers = append(c.DefaultUsers, access.DefaultUser{
			Credentials: access.Credentials{User: g.name, Password: g.values["password"]},
			Tags:        strings.Fields(strings.ReplaceAll(g.values["tags"], ",", " ")),
			Patterns:    [3]string{access.Configure: pattern("configure"), access.Write: pattern("write"), access.Read: pattern("read")},
			Matches:     matcher(g.values["vhost-pattern"]),
		})
	}
	c.LoopbackOnly = c.switchedOn(loopbackUsers + ".")
}

// switchedOn returns the names that follow the prefix in the keys that are true.
func (c *Config) switchedOn(prefix string) (names []string) {
	for _, s := range c.under(prefix) {
		if s.value == "true" {
			names = append(names, strings.TrimPrefix(s.key, prefix))
		}
	}
	return names
}

// SetsUpUsers reports whether the configuration says anything of users that could refuse a local client.
func (c *Config) SetsUpUsers() bool {
	return c.User+c.Password+c.Anonymous.User != "" || c.Tags != nil || c.Patterns != nil || c.DefaultUsers != nil
}
