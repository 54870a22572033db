package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A pluginsFlag is the value of --plugins, which may be given more than once.
type pluginsFlag struct{ plugins []exchange.Plugin }

func (f *pluginsFlag) Type() string { return "names" }

func (f *pluginsFlag) String() string { return strings.Join(exchange.PluginNames(f.plugins), ",") }

func (f *pluginsFlag) Set(list string) error {
	for _, name := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		p, err := exchange.ParsePlugin(name)
		if err != nil {
			return err
		}
		f.plugins = append(f.plugins, p)
	}
	return nil
}

// withPluginsFlag gives --plugins to the commands that simulate a broker of the user's choosing.
func withPluginsFlag(commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		cmd.Flags().Var(&pluginsFlag{}, "plugins", "switch on the plugins with these `NAMES`: "+strings.Join(exchange.PluginNames(exchange.Plugins), ", "))
	}
	return commands
}

// pluginsOf returns the option that switches on what the command line names.
func pluginsOf(cmd *cobra.Command) sim.Option {
	var plugins []sim.Plugin
	for _, p := range cmd.Flag("plugins").Value.(*pluginsFlag).plugins {
		plugins = append(plugins, sim.Plugin(p.Name))
	}
	return sim.WithPlugins(plugins...)
}
