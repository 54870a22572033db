package sim

import (
	"cmp"
	"os"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
)

// ParseConfig returns the option that sets a broker up as the text of a rabbitmq.conf does:
//
//	option, _, err := sim.ParseConfig("consumer_timeout = 60000")
//
// docs/reference/rabbitmq-conf.md in the repository lists the keys. It also returns those that it
// passes over, among them any that name a file: for those see [Broker.LoadDefinitions]
// and simtest.WithTLS. As in RabbitMQ, $(NAME) may stand for an environment variable.
func ParseConfig(text string) (o Option, passedOver []string, err error) {
	var file conf.Config
	if err := file.Read([]byte(text), os.LookupEnv); err != nil {
		return nil, nil, err
	}
	for _, key := range file.Used {
		if strings.Contains(key, "definitions") || strings.HasPrefix(key, "ssl_options.") {
			file.PassedOver = append(file.PassedOver, key)
		}
	}
	file.HasTLS = file.TLS.Cert != ""
	return option(func(c *config) {
		first := &c.engine.Access
		first.User, first.Password, first.VHost = cmp.Or(file.User, first.User), cmp.Or(file.Password, first.Password), cmp.Or(file.VHost, first.VHost)
		c.node = file.Node
	}), file.PassedOver, nil
}
