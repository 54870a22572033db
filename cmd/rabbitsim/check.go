package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/config/upgrade"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
)

func newCheckCommand() *cobra.Command {
	var (
		asJSON bool
		ignore []string
		from   profileFlag
	)
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Print the effective settings and the warnings of a definitions.json",
		Long: `Load a RabbitMQ definitions.json, or standard input for -, and print each queue's
effective settings and the warnings that can be known without traffic.

With --from, report instead what an upgrade from that version to the one in
--profile does to the topology: what is refused, and what is treated differently.

It exits with 0 if there is no warning, 1 if there is, and 2 if the file does not load.`,
		Example: `  rabbitsim check definitions.json
  rabbitsim check --json --ignore not-simulated definitions.json
  rabbitsim check definitions.json --from 3.13 --profile 4.3`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("check needs one definitions file, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			b, upgrading := sim.New(sim.WithProfile(profileOf(cmd)), pluginsOf(cmd), sim.WithTraceLimit(0)), cmd.Flags().Changed("from")
			loaded := b
			if upgrading {
				loaded = sim.New(sim.WithProfile(from.Profile), pluginsOf(cmd), sim.WithTraceLimit(0))
			}
			if _, err := loadDefinitions(cmd, loaded, args[0]); err != nil {
				return err
			}
			warnings := b.Warnings()
			if upgrading {
				warnings = upgradeFindings(loaded, b)
			}
			r, err := newCheckReport(b, warnings, ignore)
			if err != nil {
				return err
			}
			write := r.writeText
			if asJSON {
				write = r.writeJSON
			} else if upgrading {
				write = r.writeWarnings
			}
			if err := write(cmd.OutOrStdout()); err != nil || len(r.Warnings) == 0 {
				return err
			}
			return errFailed
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the same as JSON")
	cmd.Flags().Var(&from, "from", "report what an upgrade from this version changes")
	cmd.Flag("from").DefValue = ""
	cmd.Flags().StringSliceVar(&ignore, "ignore", nil, "leave out the warnings with these `CODES`, separated by commas")
	return cmd
}

// upgradeFindings moves the topology of one broker to another, which is empty, and says what that changes.
func upgradeFindings(from, to *sim.Broker) (findings []sim.Warning) {
	before, _ := host.Of(from)
	after, _ := host.Of(to)
	old, next := before.Lock(), after.Lock()
	defer before.Unlock()
	defer after.Unlock()
	for _, w := range upgrade.Try(old, next) {
		findings = append(findings, sim.Warning(w))
	}
	return findings
}

// loadDefinitions adds the topology in a file, or in standard input for "-", to
// the broker. The function that it returns adds it again, without reading again.
func loadDefinitions(cmd *cobra.Command, b *sim.Broker, path string) (reload func() error, err error) {
	name, data, err := readInput(cmd, path, jsonobject.MaxSize) // the broker would refuse more
	if err != nil {
		return nil, err
	}
	load := func() error {
		if err := b.LoadDefinitions(data); err != nil {
			return pathError(name, err)
		}
		return nil
	}
	return load, load()
}

// A checkReport has the shape of the output of --json.
type checkReport struct {
	Queues   []checkedQueue   `json:"queues"`
	Warnings []checkedWarning `json:"warnings"`
}

type checkedQueue struct {
	VHost          string                    `json:"vhost"`
	Name           string                    `json:"name"`
	Type           string                    `json:"type"`
	Policy         string                    `json:"policy,omitempty"`
	OperatorPolicy string                    `json:"operator_policy,omitempty"`
	Settings       map[string]checkedSetting `json:"settings"`
}

type checkedSetting struct {
	Key    string     `json:"-"`
	Value  any        `json:"value"`
	Source sim.Source `json:"source"`
	Policy string     `json:"policy,omitempty"`
}

type checkedWarning struct {
	Code  string `json:"code"`
	VHost string `json:"vhost"`
	Queue string `json:"queue,omitempty"`
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
}

func newCheckReport(b *sim.Broker, warnings []sim.Warning, ignore []string) (*checkReport, error) {
	r := &checkReport{Queues: []checkedQueue{}, Warnings: []checkedWarning{}}
	for _, name := range b.VHosts() {
		v, err := b.VHost(name)
		if err != nil {
			return nil, err
		}
		for _, q := range v.Queues() {
			settings := map[string]checkedSetting{}
			for key, s := range q.Settings {
				settings[key] = checkedSetting(s)
			}
			r.Queues = append(r.Queues, checkedQueue{name, q.Name, q.Type, q.Policy, q.OperatorPolicy, settings})
		}
	}
	for _, w := range warnings {
		if !slices.Contains(ignore, w.Code) {
			r.Warnings = append(r.Warnings, checkedWarning(w))
		}
	}
	return r, nil
}

func (r *checkReport) writeJSON(w io.Writer) error {
	_, err := w.Write(jsonobject.Write(r, "  "))
	return err
}

// writeText puts the warnings last, where a long list leaves them in view.
func (r *checkReport) writeText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, q := range r.Queues {
		fmt.Fprintf(out, "%s queue %q", q.Type, q.Name)
		if q.VHost != "/" {
			fmt.Fprintf(out, " in vhost %q", q.VHost)
		}
		if q.Policy != "" {
			fmt.Fprintf(out, ", policy %q", q.Policy)
		}
		if q.OperatorPolicy != "" {
			fmt.Fprintf(out, ", operator policy %q", q.OperatorPolicy)
		}
		fmt.Fprintln(out)
		for _, key := range slices.Sorted(maps.Keys(q.Settings)) {
			fmt.Fprintln(out, " ", field.Printable(sim.Setting(q.Settings[key]).String()))
		}
		fmt.Fprintln(out)
	}
	return cmp.Or(r.writeWarnings(out), out.Flush())
}

func (r *checkReport) writeWarnings(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, warning := range r.Warnings {
		fmt.Fprintf(out, "warning %s\n\n", sim.Warning(warning))
	}
	fmt.Fprintf(out, "queues: %d, warnings: %d\n", len(r.Queues), len(r.Warnings))
	return out.Flush()
}
