package engine

import (
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/op"
	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

// EnablePlugins adds the plugins' exchange types to the broker's profile. A reset leaves them on.
func (e *Engine) EnablePlugins(plugins ...exchange.Plugin) {
	for _, p := range plugins {
		if kinds := &e.options.Profile.Exchanges; !slices.Contains(*kinds, p.Kind) {
			*kinds = append(slices.Clip(*kinds), p.Kind)
		}
	}
}

// EnablePluginsFor switches on the plugins that a declare needs.
func (e *Engine) EnablePluginsFor(o op.DeclareExchange) {
	for _, kind := range [...]string{o.Kind, exchange.RoutesAs(o.Kind, o.Args)} {
		if p, needed := exchange.PluginOf(kind); needed {
			e.EnablePlugins(p)
		}
	}
}

// Plugins returns those that are on, by name.
func (e *Engine) Plugins() []exchange.Plugin {
	return slices.DeleteFunc(slices.Clone(exchange.Plugins), func(p exchange.Plugin) bool { return !slices.Contains(e.Profile().Exchanges, p.Kind) })
}

// checkKind refuses an exchange type that the broker lacks.
func (v *VHost) checkKind(name, kind string) error {
	switch p := v.e.Profile(); {
	case slices.Contains(p.Exchanges, kind):
		return nil
	case slices.Contains(p.Atoms, kind):
		return queue.Errorf(queue.PreconditionFailed, "invalid exchange type '%s'", kind)
	}
	if _, exists := exchange.PluginOf(kind); exists {
		v.e.announce(&Event{Kind: PluginMissed, Place: &v.place, Detail: &Detail{Op: op.DeclareExchange{Name: name, Kind: kind}}}, Involved{})
	}
	return queue.Errorf(queue.PreconditionFailed, "unknown exchange type '%s'", kind)
}
