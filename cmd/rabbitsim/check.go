package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/config/definitions"
	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/config/upgrade"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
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
		Use:   "check FILE...",
		Short: "Print the effective settings and the warnings of a definitions.json",
		Long: `Load each RabbitMQ definitions.json, or standard input for -, and print each queue's
effective settings and the warnings that can be known without traffic. A *.conf is
read as a rabbitmq.conf: its settings apply, and the definitions that it names are checked.

With --from, report instead what an upgrade from that version to the one in
--profile does to the topology: what is refused, and what is treated differently.

It exits with 0 if there is no warning, 1 if there is, and 2 if a file does not load.`,
		Example: `  rabbitsim check definitions.json
  rabbitsim check --json --ignore not-simulated,no-effect:archive definitions.json
  rabbitsim check --sarif rabbitmq.conf
  rabbitsim check definitions.json --from 3.13 --profile 4.3`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("check needs one definitions file or more, a rabbitmq.conf, or - for standard input")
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
	topologies, options, err := checkInputs(cmd, args)
	if err != nil {
		return err
	}
	r := &checkReport{Queues: []checkedQueue{}, Warnings: []checkedWarning{}}
	var faults []error
	for _, files := range topologies {
		faults = append(faults, f.check(cmd, r, files, options))
	}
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

// checkInputs returns the files of each topology to check, and the options that any rabbitmq.conf asks for.
func checkInputs(cmd *cobra.Command, args []string) (topologies [][]string, options []sim.Option, err error) {
	var given containerFlags
	for _, path := range args {
		if strings.EqualFold(filepath.Ext(path), ".conf") {
			given.configs = append(given.configs, path)
		} else {
			topologies = append(topologies, []string{path})
		}
	}
	if given.configs == nil {
		return topologies, nil, nil
	}
	c, err := given.readSettings(cmd)
	if err != nil {
		return nil, nil, err
	}
	if topologies != nil { // they stand in for those that it names
		return topologies, c.options, nil
	}
	name := given.configs[0]
	if c.Definitions == "" {
		return nil, nil, fmt.Errorf("%s: this is a rabbitmq.conf with no load_definitions: give a definitions file after it", name)
	}
	// The path is usually that of a container, where the file beside this one is mounted.
	for _, path := range []string{filepath.Join(filepath.Dir(name), filepath.Base(c.Definitions)), c.Definitions} {
		if _, err := os.Stat(path); err == nil {
			files, err := filesIn(path, ".json")
			if err != nil {
				return nil, nil, err
			}
			topologies = [][]string{files}
		}
	}
	if topologies == nil {
		err = fmt.Errorf("%s: this is a rabbitmq.conf, and its load_definitions names %s, which is neither there nor beside it: give that file after it", name, c.Definitions)
	}
	return topologies, c.options, err
}

// check adds one topology to the report. Of one with refusals it adds no settings, as they may be incomplete.
func (f *checkFlags) check(cmd *cobra.Command, r *checkReport, files []string, options []sim.Option) error {
	newBroker := func(p sim.Profile) *sim.Broker {
		return sim.New(append([]sim.Option{sim.WithProfile(p), pluginsOf(cmd), sim.WithTraceLimit(0)}, options...)...)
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
	locations, refused, first := map[identity]location{}, len(r.Refusals), ""
	for _, path := range files {
		name, data, err := readInput(cmd, path, jsonobject.MaxSize)
		if err != nil {
			return err
		}
		first = cmp.Or(first, name)
		entries := definitions.Survey(h, h.Lock(), data, definitions.Target{VHost: vhost})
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
		if f.keeps(w) {
			r.Warnings = append(r.Warnings, checkedWarning{w.Code, w.VHost, w.Queue, w.Cause, w.Fix, at})
		}
	}
	if len(refusals) > 0 {
		return nil
	}
	return r.addQueues(b)
}

func (f *checkFlags) keeps(w explain.Warning) bool {
	ignored := slices.Contains(f.ignore, w.Code) || slices.Contains(f.ignore, w.Code+":"+w.Object.Name)
	return !ignored && (len(f.only) == 0 || slices.Contains(f.only, w.Code))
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
