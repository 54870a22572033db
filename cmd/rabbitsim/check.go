package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/config/upgrade"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/engine/exchange"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
	"github.com/rabbitsim/rabbitsim/sim"
)

type checkFlags struct {
	asJSON, asSARIF bool
	ignore, only    []string
	from            profileFlag
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check PATH...",
		Short: "Say whether RabbitMQ boots with some files, and print the queues' settings and the warnings",
		Long: `Check a RabbitMQ definitions.json (or standard input, for -), a *.conf, an enabled_plugins,
or a folder of them. It prints what would keep the RabbitMQ of --profile from booting, each
queue's effective settings, and the warnings that can be known without traffic. The settings
of a *.conf apply, and the definitions that it names are checked.

With --from, report instead what an upgrade from that version to the one in
--profile does: what is refused, and what is treated differently.

It exits with 0 if there is no warning, 1 if there is, and 2 if a file is refused.`,
		Example: `  rabbitsim check definitions.json
  rabbitsim check --json --ignore not-simulated,no-effect:archive definitions.json
  rabbitsim check --sarif rabbitmq.conf
  rabbitsim check definitions.json --from 3.13 --profile 4.3`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("check needs one definitions file or more, a rabbitmq.conf, a folder, or - for standard input")
			}
			return nil
		},
		RunE: f.run,
	}
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print the same as JSON")
	cmd.Flags().BoolVar(&f.asSARIF, "sarif", false, "print the warnings and refusals as SARIF")
	cmd.MarkFlagsMutuallyExclusive("json", "sarif")
	cmd.Flags().Var(&f.from, "from", "report what an upgrade from this version changes")
	cmd.Flag("from").DefValue = ""
	cmd.Flags().StringSliceVar(&f.ignore, "ignore", nil, "leave out the warnings with these `CODES`, separated by commas; CODE:NAME is for one object")
	cmd.Flags().StringSliceVar(&f.only, "only", nil, "leave out all warnings but those with these `CODES`")
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.checkCodes(cmd); err != nil {
		return err
	}
	r := &checkReport{Queues: []checkedQueue{}, Warnings: []checkedWarning{}}
	if err := f.checkAll(cmd, r, args); err != nil {
		return err // a report that lacks a file would pass for a clean one
	}
	var faults []error
	for _, refusal := range r.Refusals {
		faults = append(faults, fmt.Errorf("%s: %s", refusal.location, field.Printable(refusal.Cause)))
	}
	fault, write := errors.Join(faults...), r.writeText
	switch {
	case f.asSARIF:
		write = r.writeSARIF
	case f.asJSON:
		write = r.writeJSON
	case fault != nil && len(r.Queues)+len(r.Warnings) == 0:
		return fault
	case cmd.Flags().Changed("from"):
		write = r.writeWarnings
	}
	if err := cmp.Or(write(cmd.OutOrStdout()), fault); err != nil || len(r.Warnings) == 0 {
		return err
	}
	return errFailed
}

// checkCodes refuses a slip in --only, which would hide every warning. One in --ignore hides none, and may be a later release's code.
func (f *checkFlags) checkCodes(cmd *cobra.Command) error {
	for _, code := range f.only {
		if err := checkCode("--only", code); err != nil {
			return err
		}
	}
	for _, entry := range f.ignore {
		code, _, _ := strings.Cut(entry, ":")
		if err := checkCode("--ignore", code); err != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "rabbitsim:", err)
		}
	}
	return nil
}

func checkCode(flag, code string) error {
	if slices.Contains(explain.Codes, code) {
		return nil
	}
	nearest, _ := spell.Nearest(code, explain.Codes)
	return fmt.Errorf("%s: no warning has the code %.60q; the nearest is %s", flag, code, nearest)
}

// checkAll fills the report. Its error is that of a file which cannot be read.
func (f *checkFlags) checkAll(cmd *cobra.Command, r *checkReport, args []string) error {
	in, err := sortInputs(args)
	if err != nil {
		return err
	}
	c := &container{Config: &conf.Config{}}
	if in.configs != nil || in.plugins != "" {
		c, err = in.readSettings(cmd)
		if m := (conf.Mistake{}); errors.As(err, &m) {
			r.Refusals = append(r.Refusals, checkedRefusal{m.Cause, settingLocation(m)})
			return nil
		} else if err != nil {
			return err
		}
		f.checkSettings(cmd, r, c, in.configs)
	}
	topologies, err := in.topologies(c.Definitions)
	for _, t := range topologies {
		err = cmp.Or(err, f.check(cmd, r, t, c))
	}
	return err
}

// checkSettings adds to the report what the profile's RabbitMQ, and that of any --from, has against the configuration.
func (f *checkFlags) checkSettings(cmd *cobra.Command, r *checkReport, c *container, configs []string) {
	to := profile.All[profileOf(cmd)]
	from, upgrading := to, cmd.Flags().Changed("from")
	if upgrading {
		from = profile.All[f.from.Profile]
	}
	c.Plugins.Names = append(c.Plugins.Names, exchange.PluginNames(cmd.Flag("plugins").Value.(*pluginsFlag).plugins)...)
	warnings, refused := c.doubts(to, configs), map[string]bool{}
	for _, m := range c.Mistakes(from) {
		refused[m.Key] = true
		if m.Spoilt {
			warnings = append(warnings, settingWarning(m, m.Warning(from)))
		} else {
			r.Refusals = append(r.Refusals, checkedRefusal{m.Warning(from).Cause, settingLocation(m)})
		}
	}
	for _, m := range c.Mistakes(to) {
		if !refused[m.Key] {
			cause := fmt.Sprintf("%s boots with the configuration, and %s does not, as %s", from.Name, to.Name, m.Cause)
			warnings = append(warnings, settingWarning(m, explain.Warning{Code: explain.CodeUpgradeRefused, Cause: cause, Fix: m.Fix()}))
		}
	}
	for _, m := range c.Unsimulated {
		if !refused[m.Key] && !upgrading {
			cause := m.Cause + "; RabbitMQ boots all the same"
			warnings = append(warnings, settingWarning(m, explain.Warning{Code: explain.CodeNotSimulated, Cause: cause, Fix: "correct it, or give the simulator a file without it"}))
		}
	}
	for _, w := range warnings {
		if f.keeps(w.Code, w.Name) {
			r.Warnings = append(r.Warnings, w)
		}
	}
	c.PassedOver = slices.DeleteFunc(c.PassedOver, func(key string) bool { return refused[key] })
	c.passOver(cmd)
}

// check adds one topology to the report. Of one with refusals it adds no settings, as they may be incomplete.
func (f *checkFlags) check(cmd *cobra.Command, r *checkReport, t topology, c *container) error {
	newBroker := func(p sim.Profile) *sim.Broker {
		return sim.New(append([]sim.Option{sim.WithProfile(p), pluginsOf(cmd), sim.WithTraceLimit(0)}, c.options...)...)
	}
	b, upgrading := newBroker(profileOf(cmd)), cmd.Flags().Changed("from")
	loaded := b
	if upgrading {
		loaded = newBroker(f.from.Profile)
	}
	type identity struct {
		vhost  string
		object explain.Object
	}
	h, vhost := host.Of(loaded)
	if t.atBoot {
		err := definitions.Unseed(h, h.Lock())
		h.Unlock()
		if err != nil {
			return err
		}
	}
	locations, refused, first := map[identity]location{}, len(r.Refusals), ""
	for _, path := range t.files {
		name, data, err := readInput(cmd, path, jsonobject.MaxSize)
		if err != nil {
			return err
		}
		first = cmp.Or(first, name)
		entries := definitions.Survey(h, h.Lock(), data, definitions.Target{VHost: vhost, Boot: t.atBoot, Lacks: c.Plugins.Lack})
		h.Unlock()
		for _, e := range entries {
			at := location{name, e.Line, e.Column, e.Object.Kind, e.Object.Name}
			if locations[identity{e.VHost, e.Object}] = at; e.Refusal != nil {
				r.Refusals = append(r.Refusals, checkedRefusal{e.Refusal.Error(), at})
			}
		}
	}
	refusals := r.Refusals[refused:]
	if slices.ContainsFunc(refusals, func(r checkedRefusal) bool { return upgrading || r.Kind == "" }) { // too little is left to judge by
		return nil
	}
	for _, w := range findings(loaded, b) {
		if w.Object.Kind == "" && w.Queue != "" {
			w.Object = explain.Object{Kind: "queue", Name: w.Queue}
		}
		at := cmp.Or(locations[identity{w.VHost, w.Object}], location{first, 1, 1, w.Object.Kind, w.Object.Name})
		if f.keeps(w.Code, w.Object.Name) {
			r.Warnings = append(r.Warnings, checkedWarning{w.Code, w.VHost, w.Queue, w.Cause, w.Fix, at})
		}
	}
	if len(refusals) > 0 {
		return nil
	}
	return r.addQueues(b)
}

func (f *checkFlags) keeps(code, name string) bool {
	ignored := slices.Contains(f.ignore, code) || slices.Contains(f.ignore, code+":"+name)
	return !ignored && (len(f.only) == 0 || slices.Contains(f.only, code))
}

// findings returns a broker's warnings. Given another, which is empty, it moves the topology there and says what that changes.
func findings(from, to *sim.Broker) []explain.Warning {
	before, _ := host.Of(from)
	old := before.Lock()
	defer before.Unlock()
	if from == to {
		return before.Warnings()
	}
	after, _ := host.Of(to)
	next := after.Lock()
	defer after.Unlock()
	return upgrade.Try(old, next)
}
