package ctl

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/atomicfile"
	"github.com/rabbitsim/rabbitsim/internal/config/conf"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
)

var pluginCommands = map[string]command{
	"enable":     {args: "PLUGIN...", flags: "offline online", run: enable, offline: true},
	"is_enabled": {args: "PLUGIN...", run: isEnabled},
	"list":       {flags: "enabled implicitly-enabled minimal", run: listPlugins},
}

func knownPlugins() []string {
	return slices.Sorted(slices.Values(slices.Concat(conf.BuiltInPlugins, exchange.PluginNames(exchange.Plugins))))
}

// plugins returns those that are on.
func (c *call) plugins() (names []string, err error) {
	err = c.get("/sim/plugins", &names)
	return slices.Sorted(slices.Values(slices.Concat(conf.BuiltInPlugins, names))), err
}

func enable(c *call) error {
	for _, name := range c.args {
		if !slices.Contains(knownPlugins(), name) {
			return fail(exitSoftware, "the plugin %.60q is not simulated; rabbitsim has %s", name, strings.Join(knownPlugins(), ", "))
		}
	}
	c.say("Enabling plugins on node %s:", c.node)
	down := c.reach()
	switch {
	case down != nil && c.on("online"):
		return down
	case down != nil, c.on("offline"):
		return c.enableOffline()
	}
	for _, name := range c.args {
		if slices.Contains(conf.BuiltInPlugins, name) {
			continue
		}
		if err := c.put("/sim/plugins/"+name, object{}); err != nil {
			return err
		}
	}
	c.print("The following plugins have been enabled:\n  %s", strings.Join(c.args, "\n  "))
	return nil
}

// enableOffline adds to the file that rabbitmq-server reads when it starts.
func (c *call) enableOffline() error {
	path := conf.ImagePaths(os.Getenv).Plugins
	old, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		old, err = []byte("[rabbitmq_management]."), nil
	}
	plugins, wrong := conf.ReadPlugins(conf.File{Name: path, Data: old})
	if err = cmp.Or(err, wrong); err == nil {
		names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(plugins.Names, c.args))))
		err = atomicfile.Write(path, atomicfile.Beginning("a list of plugins", `[%\[]`), fmt.Appendf(nil, "[%s].\n", strings.Join(names, ",")))
	}
	if err != nil {
		return failure{exitSoftware, err}
	}
	c.print("The following plugins have been enabled:\n  %s\nOffline change; changes will take effect at broker restart.", strings.Join(c.args, "\n  "))
	return nil
}

func isEnabled(c *call) error {
	on, err := c.plugins()
	if err != nil {
		return err
	}
	for _, name := range c.args {
		if !slices.Contains(on, name) {
			return fmt.Errorf("plugin %s is not enabled on node %s. Enabled plugins: %s", name, c.node, strings.Join(on, ", "))
		}
		c.print("Plugin %s is enabled on node %s", name, c.node)
	}
	return nil
}

func listPlugins(c *call) error {
	c.say(`Listing plugins with pattern ".*" ...`)
	on, err := c.plugins()
	o, errOverview := c.overview()
	if err = cmp.Or(err, errOverview); err != nil {
		return err
	}
	for _, name := range knownPlugins() {
		mark := "E*"
		if !slices.Contains(on, name) {
			mark = "  "
		}
		switch {
		case mark != "E*" && (c.on("enabled") || c.on("implicitly-enabled")):
		case c.on("minimal"):
			c.print("%s", name)
		default:
			c.print("[%s] %-33s %s", mark, name, o.Version)
		}
	}
	return nil
}
