package sim

import (
	"cmp"
	"os"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

// ParseConfig returns the option that sets a broker up as the text of a rabbitmq.conf does:
//
//	option, _, err := sim.ParseConfig("consumer_timeout = 60000")
//
// docs/reference/rabbitmq-conf.md in the repository lists the keys. It also returns those that it
// passes over, among them any that name a file: for those see [Broker.LoadDefinitions]
// and simtest.WithTLS. As in RabbitMQ, $(NAME) may stand for an environment variable.
//
// It refuses a text that no simulated RabbitMQ boots with. One that only the RabbitMQ of
// the broker's profile refuses is named in [Broker.Warnings].
func ParseConfig(text string) (o Option, passedOver []string, err error) {
	file, err := conf.Read(os.LookupEnv, conf.File{Data: []byte(text)})
	if err == nil {
		err = file.Usable(&profile.RabbitMQ42)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, key := range file.Used {
		if strings.Contains(key, "definitions") || strings.HasPrefix(key, "ssl_options.") {
			file.PassedOver = append(file.PassedOver, key)
		}
	}
	return option(func(c *config) {
		configured(file).apply(c)
		c.parsed = file
	}), file.PassedOver, nil
}

func configured(file *conf.Config) Option {
	return option(func(c *config) {
		before, now := c.engine.Access, file.Setup
		now.User, now.Password, now.VHost = cmp.Or(now.User, before.User), cmp.Or(now.Password, before.Password), cmp.Or(now.VHost, before.VHost)
		now.Closed, now.Strict = before.Closed || file.SetsUpUsers(), before.Strict
		c.engine.Access = now
		c.node = file.Node
		c.node.HasTLS = file.TLS.Cert != ""
	})
}

// warnOfConfig raises what the broker's own RabbitMQ has against a text of [ParseConfig].
func (b *Broker) warnOfConfig(file *conf.Config) {
	e := b.host.Lock()
	defer b.host.Unlock()
	for _, m := range file.Mistakes(e.Profile()) {
		w := m.Warning(e.Profile())
		w.VHost = b.vhost
		b.host.Warn(w)
	}
}
