package conf

import (
	"cmp"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/engine/policy"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

// The beginnings of the keys that give each new vhost something. A name follows, and then what is set.
const (
	defaultPolicies = "default_policies.operator."
	defaultLimits   = "default_limits.vhosts."
)

// A group is the settings that share a name under one of those.
type group struct {
	name string
	// first is the one to blame for the whole.
	first *setting
	// values go by the last part of the key, with "-" for "_" as in a policy.
	values map[string]string
}

func (c *Config) groups(prefix string) (all []group) {
	for _, s := range c.under(prefix) {
		words := parts(strings.TrimPrefix(s.key, prefix))
		if name := strings.ReplaceAll(words[0], `\.`, "."); all == nil || all[len(all)-1].name != name {
			all = append(all, group{name, s, map[string]string{}})
		}
		all[len(all)-1].values[strings.ReplaceAll(words[len(words)-1], "_", "-")] = s.value
	}
	return all
}

func (c *Config) readDefaults() {
	for _, g := range c.groups(defaultPolicies) {
		c.Defaults = append(c.Defaults, profile.VHostDefault{Matches: matcher(g.values["vhost-pattern"]), Policy: g.policy()})
	}
	for _, g := range c.groups(defaultLimits) {
		limits := map[string]int64{}
		for key, value := range g.values {
			if key != "pattern" {
				limits[key] = int64(number(value))
			}
		}
		c.Defaults = append(c.Defaults, profile.VHostDefault{Matches: matcher(g.values["pattern"]), Limits: limits})
	}
}

func matcher(pattern string) func(string) bool {
	matches, err := policy.Compile(pattern)
	if err != nil { // Mistakes has it
		return func(string) bool { return false }
	}
	return matches
}

func (g group) policy() *op.SetPolicy {
	p := &op.SetPolicy{
		Name: g.name, Pattern: cmp.Or(g.values["queue-pattern"], ".*"), ApplyTo: cmp.Or(g.values["apply-to"], "all"), Definition: field.Table{}, Operator: true,
	}
	for key, value := range g.values {
		switch {
		case key == "vhost-pattern" || key == "queue-pattern" || key == "apply-to":
		case key == "expires" || key == "message-ttl":
			p.Definition[key] = int64(milliseconds(value))
		case size.MatchString(value):
			p.Definition[key] = int64(number(value))
		case key == "ha-params":
			p.Definition[key] = []any{value}
		default:
			p.Definition[key] = value
		}
	}
	return p
}

// defaultMistakes finds what keeps the node from making its first vhost.
func (c *Config) defaultMistakes(p *profile.Profile) (all []Mistake) {
	for _, s := range append(c.under(defaultPolicies), c.under(defaultLimits)...) {
		if strings.HasSuffix(s.key, "pattern") && !valueForms["regex"].takes(s.value) {
			all = append(all, s.mistake("is %.40q, and must be a regular expression", s.value))
		}
	}
	for _, g := range c.groups(defaultPolicies) {
		_, err := policy.New(*g.policy(), p.Types, p.PolicyKeys)
		if err != nil && all == nil && (c.Definitions != "" || matcher(g.values["vhost-pattern"])(cmp.Or(c.VHost, "/"))) {
			all = append(all, g.first.mistake("belongs to the %v", err))
		}
	}
	return all
}
