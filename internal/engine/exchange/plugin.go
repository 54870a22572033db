package exchange

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/text/spell"
)

// A Plugin adds an exchange type to a broker.
type Plugin struct{ Name, Kind string }

// Plugins are those that are simulated, by name.
var Plugins = []Plugin{
	{"rabbitmq_consistent_hash_exchange", ConsistentHash},
	{"rabbitmq_delayed_message_exchange", Delayed},
	{"rabbitmq_random_exchange", Random},
}

// PluginOf returns the plugin that adds a type, if one does.
func PluginOf(kind string) (Plugin, bool) {
	if i := slices.IndexFunc(Plugins, func(p Plugin) bool { return p.Kind == kind }); i >= 0 {
		return Plugins[i], true
	}
	return Plugin{}, false
}

// PluginNames returns the names of plugins.
func PluginNames(plugins []Plugin) (names []string) {
	for _, p := range plugins {
		names = append(names, p.Name)
	}
	return names
}

// ParsePlugin returns the plugin with that name.
func ParsePlugin(name string) (Plugin, error) {
	names := PluginNames(Plugins)
	if i := slices.Index(names, name); i >= 0 {
		return Plugins[i], nil
	}
	meant, edits := spell.Nearest(name, names)
	if p, isKind := PluginOf(name); isKind {
		meant, edits = p.Name, 0
	}
	if edits <= 3 {
		return Plugin{}, fmt.Errorf("unknown plugin %.60q; did you mean %s?", name, meant)
	}
	return Plugin{}, fmt.Errorf("the plugin %.60q is not simulated: it must be one of %s", name, strings.Join(names, ", "))
}
