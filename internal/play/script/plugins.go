package script

import (
	"errors"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

const pluginsWord = "plugins"

// plugins reads names with spaces or commas between them.
func (p *parser) plugins(list string) (plugins []exchange.Plugin, err error) {
	if slices.ContainsFunc(p.lines, func(l Line) bool { return l.Step != nil || l.Plugins != nil }) {
		return nil, errors.New("a scenario names its plugins once, before its first step")
	}
	for _, name := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		plugin, err := exchange.ParsePlugin(name)
		if err != nil {
			return nil, err
		}
		plugins = append(plugins, plugin)
	}
	if plugins == nil {
		return nil, errors.New("plugins takes one or more of " + strings.Join(exchange.PluginNames(exchange.Plugins), ", "))
	}
	return plugins, nil
}

// PluginsOf returns the plugins that the lines name.
func PluginsOf(lines []Line) []exchange.Plugin {
	for _, l := range lines {
		if l.Step != nil || l.Plugins != nil {
			return l.Plugins
		}
	}
	return nil
}

// WithPlugins returns the lines so that they name those plugins, which may be none.
func WithPlugins(lines []Line, plugins []exchange.Plugin) []Line {
	lines = slices.DeleteFunc(slices.Clone(lines), func(l Line) bool { return l.Plugins != nil })
	if len(plugins) == 0 {
		return lines
	}
	return slices.Insert(lines, 0, Line{Text: pluginsWord + " " + strings.Join(exchange.PluginNames(plugins), " "), Plugins: plugins})
}
