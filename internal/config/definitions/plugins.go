package definitions

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
)

// The plugin that adds each exchange type and each component of parameters.
var (
	pluginKinds = map[string]string{
		exchange.ConsistentHash: "rabbitmq_consistent_hash_exchange", exchange.Delayed: "rabbitmq_delayed_message_exchange", exchange.Random: "rabbitmq_random_exchange",
		exchange.ModulusHash: "rabbitmq_sharding", "x-recent-history": "rabbitmq_recent_history_exchange", "x-jms-topic": "rabbitmq_jms_topic_exchange",
		"x-federation-upstream": "rabbitmq_federation", "x-lvc": "rabbitmq_lvc_exchange", "x-rtopic": "rabbitmq_rtopic_exchange",
		"x-message-deduplication": "rabbitmq_message_deduplication",
	}
	pluginComponents = map[string]string{"shovel": "rabbitmq_shovel", "federation-upstream": "rabbitmq_federation", "federation-upstream-set": "rabbitmq_federation"}
)

// need refuses what comes with a plugin that the node is known to lack.
func (l *loader) need(plugin, what string) error {
	if l.to.Lacks != nil && l.to.Lacks(plugin) {
		return fmt.Errorf("%s needs the plugin %s, which enabled_plugins leaves out", what, plugin)
	}
	return nil
}

// checkKind refuses an exchange type that is misspelt. One that is far from all that are known may be that of any plugin.
func (l *loader) checkKind(kind string) (simulated bool, err error) {
	own := l.e.Profile().Exchanges
	simulated = slices.Contains(own, kind)
	if plugin := pluginKinds[kind]; plugin != "" && (kind != exchange.ModulusHash || !simulated) { // that one may be built in
		return simulated, l.need(plugin, "the type "+kind)
	}
	meant := spell.Meant(kind, slices.Concat(own, slices.Sorted(maps.Keys(pluginKinds))))
	switch {
	case simulated:
		return true, nil
	case meant != "":
		return false, fmt.Errorf("unknown exchange type '%.60s'; did you mean %s?", kind, meant)
	case !strings.HasPrefix(kind, "x-") || kind == exchange.LocalRandom:
		return false, fmt.Errorf("unknown exchange type '%.60s'", kind)
	}
	return false, nil
}
