package conf

import (
	"cmp"
	"net"
	"slices"
	"strings"
)

// Listeners are the addresses that a node listens at.
type Listeners struct{ AMQP, AMQPS, HTTP []string }

// TakeListeners returns the addresses that the configuration names, and else those of fallback.
// Their keys are then no longer passed over.
func (c *Config) TakeListeners(fallback Listeners) Listeners {
	web := []string{"management.tcp.ip", "management.listener.ip", "management.tcp.port", "management.listener.port"}
	c.PassedOver = slices.DeleteFunc(c.PassedOver, func(key string) bool { return strings.HasPrefix(key, "listeners.") || slices.Contains(web, key) })
	host, port, _ := net.SplitHostPort(fallback.HTTP[0])
	return Listeners{
		AMQP: c.addresses("listeners.tcp", fallback.AMQP), AMQPS: c.addresses("listeners.ssl", fallback.AMQPS),
		HTTP: []string{net.JoinHostPort(cmp.Or(c.value(web[0]), c.value(web[1]), host), cmp.Or(c.value(web[2]), c.value(web[3]), port))},
	}
}

func (c *Config) addresses(key string, fallback []string) (all []string) {
	for _, s := range c.under(key + ".") {
		colon := strings.LastIndex(s.value, ":") // an IPv6 address needs no brackets here
		all = append(all, net.JoinHostPort(strings.Trim(s.value[:max(colon, 0)], "[]"), s.value[colon+1:]))
	}
	if all == nil && c.value(key) != "none" {
		return fallback
	}
	return all
}
