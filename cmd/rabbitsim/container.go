package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
	"github.com/rabbitsim/rabbitsim/sim"
)

// containerFlags take the files that a RabbitMQ container is given.
type containerFlags struct {
	configs []string
	plugins string
	amqps   string
	tls     conf.TLS
}

func (f *containerFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.configs, "config", nil, "follow a rabbitmq.conf `FILE`, or a folder of them; may be repeated")
	flags.StringVar(&f.plugins, "enabled-plugins", "", "switch on the plugins in an enabled_plugins `FILE` (default the one beside --config)")
	flags.StringVar(&f.amqps, "amqps", "127.0.0.1:5671", "with a certificate, take AMQP clients over TLS at `ADDR`")
	flags.StringVar(&f.tls.Cert, "tls-cert", "", "the broker's certificate `FILE`, in PEM")
	flags.StringVar(&f.tls.Key, "tls-key", "", "the `FILE` of its key")
	flags.StringVar(&f.tls.CA, "tls-ca", "", "verify the certificates that clients give against this `FILE`")
}

// A container is what those files and the environment say.
type container struct {
	conf.Config
	options []sim.Option
	// tls is nil without a certificate.
	tls *tls.Config
}

// read names on standard error what it passes over.
func (f *containerFlags) read(cmd *cobra.Command) (*container, error) {
	c, err := f.readSettings(cmd)
	if err != nil {
		return nil, err
	}
	if c.tls, err = f.serverTLS(c.TLS); err == nil && c.tls == nil && cmd.Flag("amqps").Changed {
		err = errors.New("--amqps needs a certificate: give --tls-cert and --tls-key")
	}
	return c, err
}

// readSettings is read without the certificates.
func (f *containerFlags) readSettings(cmd *cobra.Command) (*container, error) {
	c := &container{}
	var all strings.Builder
	for _, given := range f.configs {
		paths, err := filesIn(given, ".conf")
		for _, path := range paths {
			if err == nil {
				err = c.readConfig(cmd, path, &all)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	for _, key := range []string{"default_user", "default_pass", "default_vhost"} { // the environment wins
		if name := "RABBITMQ_" + strings.ToUpper(key); os.Getenv(name) != "" {
			line := key + " = $(" + name + ")\n"
			if err := c.Read([]byte(line), os.LookupEnv); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			all.WriteString(line)
		}
	}
	option, _, err := sim.ParseConfig(all.String())
	if err != nil {
		return nil, err
	}
	passOver(cmd, "settings", c.PassedOver)
	plugins, err := f.readPlugins(cmd)
	if err != nil {
		return nil, err
	}
	c.options = []sim.Option{option, sim.WithPlugins(plugins...)}
	return c, nil
}

// readConfig also adds the file's text to all. A relative path in it is taken from its folder.
func (c *container) readConfig(cmd *cobra.Command, path string, all *strings.Builder) error {
	name, data, err := readInput(cmd, path, conf.MaxSize)
	if err != nil {
		return err
	}
	paths := []*string{&c.Definitions, &c.TLS.Cert, &c.TLS.Key, &c.TLS.CA}
	var before []string
	for _, p := range paths {
		before = append(before, *p)
	}
	if err := c.Read(data, os.LookupEnv); err != nil {
		return pathError(name, err)
	}
	for i, p := range paths {
		if *p != before[i] && !filepath.IsAbs(*p) {
			*p = filepath.Join(filepath.Dir(path), *p)
		}
	}
	text, err := textfile.Decode(data)
	all.WriteString(text + "\n")
	return err
}

// readPlugins returns those of the enabled_plugins file that add something to the simulator.
func (f *containerFlags) readPlugins(cmd *cobra.Command) (plugins []sim.Plugin, err error) {
	path := f.plugins
	for _, config := range f.configs {
		beside := filepath.Join(filepath.Dir(filepath.Clean(config)), "enabled_plugins")
		if _, err := os.Stat(beside); err == nil && !isSpecial(beside) {
			path = cmp.Or(path, beside)
		}
	}
	if path == "" {
		return nil, nil
	}
	file, data, err := readInput(cmd, path, conf.MaxSize)
	if err != nil {
		return nil, err
	}
	names, err := conf.Plugins(data)
	if err != nil {
		return nil, pathError(file, err)
	}
	var others []string
	for _, name := range names {
		if p, err := sim.ParsePlugin(name); err == nil {
			plugins = append(plugins, p)
		} else if name != "rabbitmq_management" && name != "rabbitmq_auth_mechanism_ssl" { // these are always on
			others = append(others, name)
		}
	}
	passOver(cmd, "plugins", others)
	return plugins, nil
}

func passOver(cmd *cobra.Command, what string, names []string) {
	if len(names) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "rabbitsim: these %s are passed over: %s\n", what, strings.Join(names, ", "))
	}
}

// serverTLS takes each file from its flag, or else from the configuration.
func (f *containerFlags) serverTLS(t conf.TLS) (*tls.Config, error) {
	t.Cert, t.Key, t.CA = cmp.Or(f.tls.Cert, t.Cert), cmp.Or(f.tls.Key, t.Key), cmp.Or(f.tls.CA, t.CA)
	switch t.Verify = t.Verify || f.tls.CA != ""; {
	case t.Cert+t.Key+t.CA == "":
		return nil, nil
	case t.Cert == "":
		return nil, errors.New("TLS needs a certificate: give --tls-cert, or ssl_options.certfile")
	case t.Verify && t.CA == "":
		return nil, errors.New("verify_peer needs an authority: give --tls-ca, or ssl_options.cacertfile")
	}
	t.Key = cmp.Or(t.Key, t.Cert) // one file may have both
	certificate, err := tls.LoadX509KeyPair(t.Cert, t.Key)
	if err != nil {
		return nil, fmt.Errorf("the certificate %s with the key %s: %w", t.Cert, t.Key, err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	if !t.Verify {
		return config, nil
	}
	authorities, err := os.ReadFile(t.CA)
	if err != nil {
		return nil, pathError(t.CA, err)
	}
	if config.ClientCAs = x509.NewCertPool(); !config.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("%s: it has no certificate in PEM", t.CA)
	}
	if config.ClientAuth = tls.VerifyClientCertIfGiven; t.Require {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return config, nil
}

// readDefinitions reads a file, or a folder of them, and returns what loads them into the broker once that is locked.
// A node whose configuration has it load definitions makes no default user, which matters only where users are checked.
func (c *container) readDefinitions(cmd *cobra.Command, b *sim.Broker, path string, checksUsers bool) (boot func(*engine.Engine) error, err error) {
	names, err := filesIn(path, ".json")
	if err != nil {
		return nil, err
	}
	files := make([]*jsonobject.Object, len(names))
	for i := range names {
		var data []byte
		if names[i], data, err = readInput(cmd, names[i], jsonobject.MaxSize); err != nil {
			return nil, err
		}
		if files[i], err = jsonobject.Parse(data); err != nil {
			return nil, pathError(names[i], err)
		}
	}
	h, vhost := host.Of(b)
	return func(e *engine.Engine) error {
		if checksUsers && (slices.Contains(c.Used, "load_definitions") || slices.Contains(c.Used, "definitions.local.path")) {
			if err := e.DeleteUser(cmp.Or(c.User, "guest")); err != nil {
				return err
			}
		}
		for i, file := range files {
			if err := definitions.Load(h, e, file, definitions.Target{VHost: vhost}); err != nil {
				return pathError(names[i], err)
			}
		}
		return nil
	}, nil
}
