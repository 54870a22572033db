package conf

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

// A Config is what some files set.
type Config struct {
	profile.Node
	User, Password, VHost string
	// Definitions is a file, or a folder of them.
	Definitions string
	TLS         TLS
	// Used and PassedOver have the keys, each once, in the order of the files.
	Used, PassedOver []string

	values map[string]string
}

// TLS has the paths of the files for it, and says what is asked of a client's certificate.
type TLS struct {
	Cert, Key, CA   string
	Verify, Require bool
}

// Read adds a file, whose settings win over earlier ones. After an error c is of no use.
func (c *Config) Read(data []byte, environment func(string) (string, bool)) error {
	text, err := decode(data)
	if err != nil {
		return err
	}
	all, err := lines(text)
	if err != nil {
		return err
	}
	if c.values == nil {
		c.values = map[string]string{}
	}
	last := map[string]int{}
	for _, l := range all {
		if _, seen := c.values[l.key]; !seen && c.reader(l.key) == nil {
			c.PassedOver = append(c.PassedOver, l.key)
		} else if !seen {
			c.Used = append(c.Used, l.key)
		}
		c.values[l.key], last[l.key] = l.value, l.number
	}
	lookup := func(name string) (string, bool) {
		if value, set := c.values[name]; set && !variable.MatchString(value) {
			return value, true
		}
		return environment(name)
	}
	mechanisms := map[string]string{}
	for _, l := range all {
		read := c.reader(l.key)
		if read == nil || last[l.key] != l.number {
			continue
		}
		value, err := expand(l.value, lookup)
		if err == nil {
			err = read(value)
		}
		if err != nil {
			return fmt.Errorf("line %d: %.80s %w", l.number, l.key, err)
		}
		if strings.HasPrefix(l.key, "auth_mechanisms.") {
			mechanisms[l.key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(mechanisms)) {
		if !slices.Contains(c.Mechanisms, mechanisms[key]) {
			c.Mechanisms = append(c.Mechanisms, mechanisms[key])
		}
	}
	return nil
}

type reader func(value string) error

// reader returns what takes a key's value, or nil if the key is passed over.
func (c *Config) reader(key string) reader {
	switch key {
	case "load_definitions", "management.load_definitions", "definitions.local.path":
		return text(&c.Definitions)
	case "definitions.import_backend":
		return oneOf(func(string) {}, "local_filesystem", "local", "rabbit_definitions_import_local_filesystem", "rabbitmq_definitions_import_local_filesystem")
	case "default_user":
		return text(&c.User)
	case "default_pass":
		return text(&c.Password)
	case "default_vhost":
		return text(&c.VHost)
	case "default_queue_type":
		return oneOf(func(name string) { c.DefaultQueueType = name }, "classic", "quorum", "stream")
	case "consumer_timeout":
		return number(func(n int64) { c.ConsumerTimeout = n }, 1, math.MaxInt64)
	case "max_message_size":
		return number(func(n int64) { c.MaxMessageSize = int(n) }, 1, message.LargestBody)
	case "heartbeat":
		return number(point(&c.Heartbeat), 0, math.MaxUint16)
	case "channel_max":
		return number(point(&c.ChannelMax), 0, math.MaxUint16)
	case "frame_max":
		return withUnits(number(point(&c.FrameMax), 8192, 128<<20))
	case "ssl_options.certfile":
		return text(&c.TLS.Cert)
	case "ssl_options.keyfile":
		return text(&c.TLS.Key)
	case "ssl_options.cacertfile":
		return text(&c.TLS.CA)
	case "ssl_options.verify":
		return oneOf(func(how string) { c.TLS.Verify = how == "verify_peer" }, "verify_peer", "verify_none")
	case "ssl_options.fail_if_no_peer_cert":
		return boolean(func(on bool) { c.TLS.Require = on })
	case "ssl_cert_login_from":
		return oneOf(func(part string) { c.LoginFrom = part }, "distinguished_name", "common_name")
	}
	if strings.HasPrefix(key, "auth_mechanisms.") {
		return oneOf(func(string) {}, "PLAIN", "AMQPLAIN", "ANONYMOUS", "EXTERNAL")
	}
	if feature, is := strings.CutPrefix(key, "deprecated_features.permit."); is &&
		slices.Contains([]string{profile.TransientQueues, profile.GlobalQos, profile.MasterLocator}, feature) {
		return boolean(func(on bool) {
			if c.Permits == nil {
				c.Permits = map[string]bool{}
			}
			c.Permits[feature] = on
		})
	}
	return nil
}

func text(to *string) reader {
	return func(value string) error {
		if strings.HasPrefix(value, "encrypted:") {
			return errors.New("is encrypted, which is not simulated")
		}
		*to = value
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

func boolean(set func(bool)) reader {
	return oneOf(func(value string) { set(value == "true") }, "true", "false")
}

func number(set func(int64), least, most int64) reader {
	return func(value string) error {
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil || n < least || n > most {
			return fmt.Errorf("is %.40q, and must be a whole number from %d to %d", value, least, most)
		}
		set(n)
		return nil
	}
}

func point(to **int) func(int64) {
	return func(n int64) {
		value := int(n)
		*to = &value
	}
}

var sized = regexp.MustCompile(`^(\d{1,9})(KB|MB|kb|mb)$`)

// withUnits also takes a size such as 128KB.
func withUnits(read reader) reader {
	return func(value string) error {
		if parts := sized.FindStringSubmatch(value); parts != nil {
			n, _ := strconv.ParseInt(parts[1], 10, 64)
			value = strconv.FormatInt(n<<map[string]int{"KB": 10, "MB": 20}[strings.ToUpper(parts[2])], 10)
		}
		return read(value)
	}
}
