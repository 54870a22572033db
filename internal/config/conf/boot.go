package conf

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
)

// maxMistakes bounds the search for what was meant, which tries every known key.
const maxMistakes = 100

// A form is how a file was saved, if not as plain UTF-8.
type form struct{ file, name string }

// Mistakes returns the reasons why the profile's RabbitMQ does not boot with the configuration.
// It takes on trust that the files which the settings name are on the node's machine.
func (c *Config) Mistakes(p *profile.Profile) (all []Mistake) {
	for _, key := range c.keys {
		if cause := c.refuse(c.settings[key], p); cause != "" {
			all = append(all, c.settings[key].mistake("%s", cause))
		}
		if len(all) == maxMistakes {
			break
		}
	}
	if all == nil { // these come later in a boot, and count on sound values
		all = slices.Concat(c.missingCompanions(), c.backendMistakes(p), c.valueMistakes(p), c.defaultMistakes(p))
	}
	for _, s := range c.tripleQuotes {
		if p.Files.NoTripleQuotes {
			all = append(all, s.mistake("has a value between ''' and ''', which RabbitMQ reads only from 4.2 on"))
		}
	}
	return append(all, c.spoilt(p)...)
}

// Warning returns the mistake as one that the simulator starts with all the same.
func (m Mistake) Warning(p *profile.Profile) explain.Warning {
	return explain.Warning{
		Code: explain.CodeImportRefused, Object: explain.Object{Kind: "setting", Name: m.Key},
		Cause: fmt.Sprintf("RabbitMQ %s does not boot, as %s", p.Version, m.Cause), Fix: m.Fix(),
	}
}

// Fix says what to do about a mistake that some version boots with.
func (m Mistake) Fix() string {
	if m.Spoilt {
		return "save the file as UTF-8 with no byte-order mark, and end each line with LF or CRLF"
	}
	return "correct or remove the setting"
}

var secret = regexp.MustCompile(`pass|secret|token|key`)

// refuse says what the version's schema has against a setting, or returns "".
func (c *Config) refuse(s *setting, p *profile.Profile) string {
	own := schemas()[p.Version]
	k := own.find(s.key)
	switch {
	case k == nil:
		return "is no setting of RabbitMQ " + p.Version + hint(s.key, own)
	case c.unfilled[s.key] != nil:
		return c.unfilled[s.key].Error()
	case !k.take(s.value) && secret.MatchString(s.key):
		return fmt.Sprintf("must be %s", k)
	case !k.take(s.value):
		return fmt.Sprintf("is %.40q, and must be %s", s.value, k)
	}
	for _, kind := range k {
		if other, needs := strings.CutPrefix(kind, "needs:"); needs && c.settings[other] == nil {
			return "needs the setting " + other
		}
	}
	return ""
}

func hint(key string, own schema) string {
	var versions []string
	for _, other := range profile.All {
		if schemas()[other.Version].find(key) != nil {
			versions = append(versions, other.Version)
		}
	}
	if slices.Sort(versions); versions != nil {
		return ", though it is one of " + strings.Join(slices.Compact(versions), " and ")
	}
	if meant := own.meant(key); meant != "" {
		return "; did you mean " + meant + "?"
	}
	return ""
}

func (c *Config) spoilt(p *profile.Profile) (all []Mistake) {
	forms := slices.DeleteFunc(slices.Clone(c.forms), func(f form) bool { return f.name == textfile.Marked && !p.Files.NoMark })
	if c.Plugins.form != "" && c.Plugins.form != textfile.OldMac {
		forms = append(forms, form{c.Plugins.File, c.Plugins.form})
	}
	for _, f := range forms {
		all = append(all, Mistake{Place: Place{f.file, 1}, Cause: "the file is " + f.name, Spoilt: true})
	}
	for _, key := range c.keys {
		if s := c.settings[key]; s.padded && !schemas()[p.Version].find(key).take(s.value+" ") {
			m := s.mistake("has spaces after its value, and no line end: at the end of a file they count as a part of it")
			m.Spoilt = true
			all = append(all, m)
		}
	}
	return all
}

// companions are settings that RabbitMQ takes only with others.
var companions = []struct {
	prefix, value string
	needs         []string
}{
	{"default_permissions.", "", []string{"default_permissions.configure", "default_permissions.read", "default_permissions.write"}},
	{"cluster_partition_handling", "pause_if_all_down", []string{"cluster_partition_handling.pause_if_all_down.recover", "cluster_partition_handling.pause_if_all_down.nodes."}},
	{"definitions.", "", []string{"definitions.import_backend"}},
	{"definitions.import_backend", "local_filesystem", []string{"definitions.local.path"}},
	{"definitions.import_backend", "local", []string{"definitions.local.path"}},
}

func (c *Config) missingCompanions() (all []Mistake) {
	for _, rule := range companions {
		given := slices.DeleteFunc(c.under(rule.prefix), func(s *setting) bool { return rule.value != "" && s.value != rule.value })
		for _, other := range rule.needs {
			if len(given) > 0 && c.under(other) == nil {
				all = append(all, given[0].mistake("needs the setting %s", strings.TrimSuffix(other, ".")))
			}
		}
	}
	return all
}

// The backends that log users in and that find a cluster's other nodes, with the plugin of each that needs one.
var (
	authBackends = map[string]string{
		"internal": "", "dummy": "", "internal_loopback": "rabbitmq_auth_backend_internal_loopback", "ldap": "rabbitmq_auth_backend_ldap",
		"http": "rabbitmq_auth_backend_http", "cache": "rabbitmq_auth_backend_cache", "amqp": "rabbitmq_auth_backend_amqp",
		"oauth": "rabbitmq_auth_backend_oauth2", "oauth2": "rabbitmq_auth_backend_oauth2",
	}
	discoveryBackends = map[string]string{
		"classic_config": "", "classic": "", "config": "", "dns": "", "aws": "rabbitmq_peer_discovery_aws", "consul": "rabbitmq_peer_discovery_consul",
		"etcd": "rabbitmq_peer_discovery_etcd", "k8s": "rabbitmq_peer_discovery_k8s", "kubernetes": "rabbitmq_peer_discovery_k8s",
	}
)

// unavailable says why the node lacks the backend that a setting names, or returns "".
// A module that begins with the prefix and is not known may be that of a plugin which is installed apart.
func (c *Config) unavailable(s *setting, backends map[string]string, prefix string) string {
	name, isModule := strings.CutPrefix(s.value, prefix)
	switch plugin, known := backends[name]; {
	case !known && (!isModule || c.Plugins.Lack(strings.TrimPrefix(s.value, "rabbit_"))):
		return fmt.Sprintf("is %.40q, which is no backend", s.value)
	case plugin != "" && c.Plugins.Lack(plugin):
		return fmt.Sprintf("is %s, and %s leaves out the plugin %s", s.value, c.Plugins.File, plugin)
	}
	return ""
}

func (c *Config) backendMistakes(p *profile.Profile) (all []Mistake) {
	if s := c.settings["cluster_formation.peer_discovery_backend"]; s != nil {
		if cause := c.unavailable(s, discoveryBackends, "rabbit_peer_discovery_"); cause != "" {
			all = append(all, s.mistake("%s", cause))
		}
	}
	places, unusable := map[string]bool{}, map[string]bool{}
	var causes []Mistake
	for _, s := range c.under("auth_backends.") {
		place := parts(s.key)[1]
		places[place] = true
		if !integer.MatchString(place) {
			all = append(all, s.mistake("must have a number for its place in the chain, as in auth_backends.1"))
		} else if whole := c.settings["auth_backends."+place]; whole != nil && whole != s {
			all = append(all, s.mistake("sets again what %s sets", whole.key))
		} else if cause := c.unavailable(s, authBackends, "rabbit_auth_backend_"); cause != "" {
			unusable[place], causes = true, append(causes, s.mistake("%s", cause))
		}
	}
	if len(unusable) == len(places) && !p.Files.BootsWithoutBackend { // with one that is usable, it drops the others
		all = append(all, causes...)
	}
	return all
}

var interceptor = regexp.MustCompile(`^message_interceptors\.(incoming\.set_header_(routing_node|timestamp)\.overwrite|outgoing\.timestamp\.enabled)$`)

// valueMistakes finds what the schemas take, and a later step of the boot does not.
func (c *Config) valueMistakes(p *profile.Profile) (all []Mistake) {
	for _, s := range c.under("message_interceptors.") {
		if !interceptor.MatchString(s.key) && !p.Files.BootsWithoutBackend {
			all = append(all, s.mistake("names no interceptor"))
		}
	}
	return all
}
