package sim

import "github.com/rabbitsim/rabbitsim/internal/engine/exchange"

// A Plugin is RabbitMQ's name for a plugin that adds an exchange type.
// docs/reference/exchanges.md in the repository describes them. More may be added.
type Plugin string

// The plugins that are simulated.
const (
	// ConsistentHashExchange adds x-consistent-hash, which sends a key to the same queue as RabbitMQ does.
	ConsistentHashExchange Plugin = "rabbitmq_consistent_hash_exchange"
	// DelayedMessageExchange adds x-delayed-message, whose delays run on the broker's clock.
	DelayedMessageExchange Plugin = "rabbitmq_delayed_message_exchange"
	// RandomExchange adds x-random; see [WithRandomSeed].
	RandomExchange Plugin = "rabbitmq_random_exchange"
)

// WithPlugins switches plugins on, besides those of earlier options. As in RabbitMQ, none is on
// by default. [New] panics on one that is not simulated.
func WithPlugins(plugins ...Plugin) Option {
	return option(func(c *config) {
		for _, name := range plugins {
			p, err := exchange.ParsePlugin(string(name))
			if err != nil {
				panic("sim: " + err.Error())
			}
			c.engine.Plugins = append(c.engine.Plugins, p)
		}
	})
}

// WithRandomSeed chooses the picks of x-random and x-local-random exchanges,
// which are the same in every run with one seed. The default is 0.
func WithRandomSeed(seed uint64) Option { return option(func(c *config) { c.engine.Seed = seed }) }

// Plugins returns those that are on, sorted: by an option, a definitions file or a scenario.
func (b *Broker) Plugins() (plugins []Plugin) {
	e := b.host.LockDrained()
	defer b.host.Unlock()
	for _, p := range e.Plugins() {
		plugins = append(plugins, Plugin(p.Name))
	}
	return plugins
}
