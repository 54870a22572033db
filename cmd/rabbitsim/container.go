package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/sim"
)

// containerFlags take the files that a RabbitMQ container is given.
type containerFlags struct {
	configs []string
	plugins string
	amqps   string
	tls     conf.TLS
	// image is set for rabbitmq-server, whose files are in folder.
	image  bool
	folder string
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
	*conf.Config
	options []sim.Option
	// listeners is empty but in the image.
	listeners conf.Listeners
	// tls is nil without a certificate.
	tls *tls.Config
}

// read refuses what the simulator cannot start with, and names on standard error what it passes over.
func (f *containerFlags) read(cmd *cobra.Command) (*container, error) {
	if err := refuseRetiredVariables(); f.image && err != nil {
		return nil, err
	}
	f.findFiles(cmd)
	c, err := f.readSettings(cmd)
	if err != nil {
		return nil, err
	}
	places := f.configs
	if f.image {
		c.listeners, places = imageListeners(c.Config), append([]string{filepath.Join(f.folder, "rabbitmq.conf")}, places...)
	}
	p := profile.All[profileOf(cmd)]
	if err := c.Usable(p); err != nil {
		return nil, err
	}
	for _, m := range c.Mistakes(p) {
		fmt.Fprintln(cmd.ErrOrStderr(), settingWarning(m, m.Warning(p)))
	}
	for _, w := range c.doubts(p, places) {
		fmt.Fprintln(cmd.ErrOrStderr(), w)
	}
	c.passOver(cmd)
	if c.tls, err = f.serverTLS(c.TLS); err == nil && c.tls == nil && cmd.Flag("amqps").Changed {
		err = errors.New("--amqps needs a certificate: give --tls-cert and --tls-key")
	}
	return c, err
}

// A settingsOption sets a broker up as files that have been read already say.
type settingsOption struct {
	sim.Option
	file *conf.Config
}

// Settings is what sim.New asks it for.
func (o settingsOption) Settings() *conf.Config { return o.file }

// readSettings reads the files, and judges none of their values.
func (f *containerFlags) readSettings(cmd *cobra.Command) (*container, error) {
	var files []conf.File
	for _, given := range f.configs {
		paths, err := filesIn(given, ".conf")
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			name, data, err := readInput(cmd, path, conf.MaxSize)
			if err != nil {
				return nil, err
			}
			files = append(files, conf.File{Name: name, Data: data})
		}
	}
	settings, err := conf.Read(os.LookupEnv, files...)
	if err != nil {
		return nil, err
	}
	c := &container{Config: settings}
	c.User = cmp.Or(os.Getenv("RABBITMQ_DEFAULT_USER"), c.User)
	c.Password = cmp.Or(os.Getenv("RABBITMQ_DEFAULT_PASS"), c.Password)
	c.VHost = cmp.Or(os.Getenv("RABBITMQ_DEFAULT_VHOST"), c.VHost)
	if c.Plugins, err = f.readPlugins(cmd); err != nil {
		return nil, err
	}
	c.options = []sim.Option{settingsOption{file: settings}}
	for _, name := range c.Plugins.Names {
		if _, err := exchange.ParsePlugin(name); err == nil {
			c.options = append(c.options, sim.WithPlugins(sim.Plugin(name)))
		}
	}
	return c, nil
}

// besideConfigs returns the first file of that name that is beside one of the configurations, or "".
func besideConfigs(configs []string, name string) string {
	for _, config := range configs {
		path := filepath.Join(filepath.Dir(filepath.Clean(config)), name)
		if _, err := os.Stat(path); err == nil && !isSpecial(path) {
			return path
		}
	}
	return ""
}

func (f *containerFlags) readPlugins(cmd *cobra.Command) (conf.Plugins, error) {
	if names := os.Getenv("RABBITMQ_ENABLED_PLUGINS"); names != "" && cmd.Flag("enabled-plugins") != nil && !cmd.Flag("enabled-plugins").Changed {
		return conf.ReadPlugins(conf.File{Name: "RABBITMQ_ENABLED_PLUGINS", Data: []byte("[" + names + "].")})
	}
	path := cmp.Or(f.plugins, besideConfigs(f.configs, "enabled_plugins"))
	if path == "" {
		return conf.Plugins{}, nil
	}
	name, data, err := readInput(cmd, path, conf.MaxSize)
	if err != nil {
		return conf.Plugins{}, err
	}
	return conf.ReadPlugins(conf.File{Name: name, Data: data})
}

// doubts warns of what RabbitMQ boots with: a plugin that is misspelt, a setting that it misreads, and a file of Erlang terms, which only RabbitMQ reads.
func (c *container) doubts(p *profile.Profile, configs []string) (all []checkedWarning) {
	for _, m := range c.Plugins.Misspelt(p) {
		all = append(all, settingWarning(m, explain.Warning{Code: explain.CodeNoEffect, Cause: m.Cause, Fix: "correct the name"}))
	}
	for _, m := range c.Misread() {
		all = append(all, settingWarning(m, explain.Warning{Code: explain.CodeNoEffect, Cause: m.Cause, Fix: m.Fix()}))
	}
	for _, name := range []string{"advanced.config", "rabbitmq.config"} {
		path := besideConfigs(configs, name)
		if data, err := os.ReadFile(path); err == nil && conf.HasTerms(data) {
			all = append(all, settingWarning(conf.Mistake{Place: conf.Place{File: path, Line: 1}, Key: name}, explain.Warning{
				Code: explain.CodeNotSimulated, Cause: name + " is not read, and on RabbitMQ what it sets wins over rabbitmq.conf",
				Fix: "move its settings to rabbitmq.conf where that has keys for them, and test the rest against a real broker",
			}))
		}
	}
	return all
}

func (c *container) passOver(cmd *cobra.Command) {
	passOver(cmd, "settings", c.PassedOver)
	passOver(cmd, "plugins", slices.DeleteFunc(slices.Clone(c.Plugins.Names), func(name string) bool {
		_, err := exchange.ParsePlugin(name)
		return err == nil || slices.Contains(conf.BuiltInPlugins, name)
	}))
}

func passOver(cmd *cobra.Command, what string, names []string) {
	if len(names) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "rabbitsim: these %s are passed over: %s\n", what, strings.Join(names, ", "))
	}
}

// readDefinitions reads a file, or a folder of them, and returns what loads them into the broker once that is locked.
// With atBoot, the configuration has named them.
func readDefinitions(cmd *cobra.Command, path string, atBoot bool) (load func(*sim.Broker, *engine.Engine) error, err error) {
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
	var loading sync.Mutex // reading a file's fields is not safe for concurrent use
	return func(b *sim.Broker, e *engine.Engine) error {
		loading.Lock()
		defer loading.Unlock()
		h, vhost := host.Of(b)
		if atBoot {
			if err := definitions.Unseed(h, e); err != nil {
				return err
			}
		}
		for i, file := range files {
			if err := definitions.Load(h, e, file, definitions.Target{VHost: vhost, Boot: atBoot}); err != nil {
				return pathError(names[i], err)
			}
		}
		e.RestoreAdministrators() // a flag wins over the files
		return nil
	}, nil
}
