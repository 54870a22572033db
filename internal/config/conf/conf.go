// Package conf reads the files that configure a RabbitMQ node, rabbitmq.conf and enabled_plugins,
// and says whether a version of RabbitMQ boots with them.
package conf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

// A Config is what some files set.
type Config struct {
	profile.Node
	// Setup has the first user and vhost, and who else is admitted.
	access.Setup
	// Definitions is a file, or a folder of them.
	Definitions string
	TLS         TLS
	// Plugins is for the caller to fill in, if there is an enabled_plugins file.
	Plugins Plugins
	// Used and PassedOver have the keys, each once, in the order of the files.
	Used, PassedOver []string
	// Unsimulated has the settings that the simulator would follow, but for their values.
	Unsimulated []Mistake

	keys     []string
	settings map[string]*setting
	// size counts the bytes that have been read and filled in.
	size int
	// forms and tripleQuotes have what only some versions can read.
	forms        []form
	tripleQuotes []*setting
	// unread has the files that RabbitMQ boots with, and finds no setting in.
	unread []Mistake
	// unfilled has the settings whose variables cannot be filled in.
	unfilled map[string]error
}

// TLS has the paths of the files for it, and says what is asked of a client's certificate.
type TLS struct {
	Cert, Key, CA string
	// Password is that of the key.
	Password        string
	Verify, Require bool
}

// Read takes files of which the later win. Its error is a [Mistake] that keeps a file from being
// read at all; [Config.Mistakes] and [Config.Usable] have the rest.
func Read(environment func(string) (string, bool), files ...File) (*Config, error) {
	c := &Config{settings: map[string]*setting{}, unfilled: map[string]error{}}
	for _, f := range files {
		if err := c.parse(f, 0); err != nil {
			return nil, err
		}
	}
	values := make([]string, len(c.keys))
	for i, key := range c.keys {
		values[i], c.unfilled[key] = c.expand(c.settings[key].value, environment, 0)
	}
	for i, key := range c.keys {
		s := c.settings[key]
		s.value = values[i]
		read := c.reader(s)
		if read == nil {
			c.PassedOver = append(c.PassedOver, key)
			continue
		}
		c.Used = append(c.Used, key)
		if err := read(s.value); err != nil {
			c.Unsimulated = append(c.Unsimulated, s.mistake("%v", err))
		}
	}
	for _, s := range c.under("auth_mechanisms.") {
		if !slices.Contains(c.Mechanisms, s.value) {
			c.Mechanisms = append(c.Mechanisms, s.value)
		}
	}
	c.readDefaults()
	c.readUsers()
	c.TLS.Require = c.TLS.Verify && c.value("ssl_options.fail_if_no_peer_cert") != "false" // Erlang's default is true
	return c, nil
}

// Usable says why the simulator cannot start with the configuration: no RabbitMQ that it
// simulates boots with it, or a value is not simulated. The error is in the terms of one profile.
func (c *Config) Usable(p *profile.Profile) error {
	first := func(p *profile.Profile) error {
		for _, m := range c.Mistakes(p) {
			if !m.Spoilt {
				return m
			}
		}
		return nil
	}
	err := first(p)
	if err != nil && !slices.ContainsFunc(profile.All, func(other *profile.Profile) bool { return first(other) == nil }) {
		return err
	}
	if len(c.Unsimulated) > 0 {
		return c.Unsimulated[0]
	}
	return nil
}

// under returns the settings whose keys begin so, by key.
func (c *Config) under(prefix string) (all []*setting) {
	for _, key := range c.keys {
		if strings.HasPrefix(key, prefix) {
			all = append(all, c.settings[key])
		}
	}
	slices.SortFunc(all, func(a, b *setting) int { return cmp.Compare(a.key, b.key) })
	return all
}

// Misread returns what RabbitMQ boots with, and does not read as it was meant.
func (c *Config) Misread() []Mistake {
	all := slices.Clone(c.unread)
	for _, key := range []string{"default_user", "default_pass", "default_vhost"} {
		if s := c.settings[key]; s != nil && len(s.value) > 1 && strings.HasPrefix(s.value, `"`) && strings.HasSuffix(s.value, `"`) {
			all = append(all, s.mistake("has its value in double quotes, which become a part of it; only single quotes do not"))
		}
	}
	return all
}

// value returns "" for a key that is not set.
func (c *Config) value(key string) string { return cmp.Or(c.settings[key], &setting{}).value }

type reader func(value string) error

var localBackends = []string{"local_filesystem", "local", "rabbit_definitions_import_local_filesystem", "rabbitmq_definitions_import_local_filesystem"}

// reader returns what takes a setting's value, or nil if it is passed over.
func (c *Config) reader(s *setting) reader {
	path := func(to *string) reader { return text(func(value string) { *to = beside(s.File, value) }) }
	switch s.key {
	case "load_definitions", "management.load_definitions", "definitions.local.path":
		return path(&c.Definitions)
	case "definitions.import_backend":
		return oneOf(func(string) {}, localBackends...)
	case "default_user":
		return text(func(name string) { c.User = name })
	case "default_pass":
		return text(func(password string) { c.Password = password })
	case "default_vhost":
		return text(func(name string) { c.VHost = name })
	case "default_queue_type":
		return c.readQueueType
	case "consumer_timeout":
		return between(1, math.MaxInt64/2, func(n int64) { c.ConsumerTimeout = n })
	case "max_message_size":
		return between(1, 512<<20, func(n int64) { c.MaxMessageSize = int(n) })
	case "heartbeat":
		return between(0, math.MaxUint16, point(&c.Heartbeat))
	case "channel_max", "max_channels_per_connection":
		return between(0, math.MaxUint16, point(&c.ChannelMax))
	case "frame_max":
		if number(s.value) == 0 {
			return between(0, 0, point(&c.FrameMax))
		}
		return between(4096, math.MaxInt32, point(&c.FrameMax))
	case "ssl_options.certfile":
		return path(&c.TLS.Cert)
	case "ssl_options.keyfile":
		return path(&c.TLS.Key)
	case "ssl_options.cacertfile":
		return path(&c.TLS.CA)
	case "ssl_options.verify":
		return text(func(how string) { c.TLS.Verify = how == "verify_peer" })
	case "ssl_options.fail_if_no_peer_cert":
		return text(func(string) {})
	case "ssl_options.password":
		return text(func(password string) { c.TLS.Password = password })
	case "anonymous_login_user":
		return text(func(name string) { c.Anonymous.User = name })
	case "anonymous_login_pass":
		return text(func(password string) { c.Anonymous.Password = password })
	case "ssl_cert_login_from":
		return text(func(part string) { c.LoginFrom = part })
	case "ssl_cert_login_san_type":
		return oneOf(func(kind string) { c.AlternativeKind = kind }, "dns", "email", "uri")
	case "ssl_cert_login_san_index":
		return between(0, math.MaxInt32, func(n int64) { c.AlternativeIndex = int(n) })
	}
	feature, isFeature := strings.CutPrefix(s.key, "deprecated_features.permit.")
	switch {
	case strings.HasPrefix(s.key, "auth_mechanisms."):
		return oneOf(func(string) {}, "PLAIN", "AMQPLAIN", "ANONYMOUS", "EXTERNAL")
	case strings.HasPrefix(s.key, defaultPolicies), strings.HasPrefix(s.key, defaultLimits):
		return func(string) error { return nil } // readDefaults takes them together
	case slices.ContainsFunc(userKeys, func(prefix string) bool { return strings.HasPrefix(s.key, prefix) }):
		return userReader(s.key)
	case isFeature && slices.Contains([]string{profile.TransientQueues, profile.GlobalQos, profile.MasterLocator}, feature):
		return text(func(on string) {
			if c.Permits == nil {
				c.Permits = map[string]bool{}
			}
			c.Permits[feature] = on == "true"
		})
	}
	return nil
}

func (c *Config) readQueueType(name string) error {
	t := profile.RabbitMQ42.Types.Known(name)
	if t == nil {
		return fmt.Errorf("is %.40q, and must be one of classic, quorum, stream", name)
	}
	c.DefaultQueueType = t.Name
	return nil
}

func text(set func(string)) reader {
	return func(value string) error {
		if strings.HasPrefix(value, "encrypted:") {
			return errors.New("is encrypted, which is not simulated")
		}
		set(value)
		return nil
	}
}

func oneOf(set func(string), choices ...string) reader {
	return func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("is %.40q, and must be one of %s", value, strings.Join(choices, ", "))
		}
		set(value)
		return nil
	}
}

func between(least, most int64, set func(int64)) reader {
	return func(value string) error {
		n := number(value)
		if n < float64(least) || n > float64(most) || n != math.Trunc(n) {
			return fmt.Errorf("is %.40q, and must be a whole number from %d to %d", value, least, most)
		}
		set(int64(n))
		return nil
	}
}

func point(to **int) func(int64) {
	return func(n int64) {
		value := int(n)
		*to = &value
	}
}
