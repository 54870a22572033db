package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
	"github.com/rabbitsim/rabbitsim/sim"
)

// A checkReport has the shape of the output of --json.
type checkReport struct {
	Queues   []checkedQueue   `json:"queues"`
	Warnings []checkedWarning `json:"warnings"`
	Refusals []checkedRefusal `json:"refusals,omitempty"`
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
	location
}

type checkedRefusal struct {
	Cause string `json:"cause"`
	location
}

// A location is an object, and where its file has it.
type location struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	Kind   string `json:"kind,omitempty"`
	Name   string `json:"name,omitempty"`
}

func (l location) String() string {
	return fmt.Sprintf("%s:%d:%d", field.Printable(l.File), l.Line, l.Column)
}

func settingLocation(m conf.Mistake) location {
	if m.Key == "" {
		return location{File: m.File, Line: m.Line, Column: 1}
	}
	return location{m.File, m.Line, 1, "setting", m.Key}
}

// settingWarning puts a warning at the place of a mistake.
func settingWarning(m conf.Mistake, w explain.Warning) checkedWarning {
	return checkedWarning{w.Code, "/", "", field.Printable(w.Cause), w.Fix, settingLocation(m)}
}

func (w checkedWarning) String() string { return fmt.Sprintf("%s: warning %s", w.location, w.text()) }

func (w checkedWarning) text() string {
	return sim.Warning{Code: w.Code, VHost: w.VHost, Cause: w.Cause, Fix: w.Fix}.String()
}

func (r *checkReport) addQueues(b *sim.Broker) error {
	for _, name := range b.VHosts() {
		v, err := b.VHost(name)
		if err != nil {
			return err
		}
		for _, q := range v.Queues() {
			settings := map[string]checkedSetting{}
			for key, s := range q.Settings {
				settings[key] = checkedSetting(s)
			}
			r.Queues = append(r.Queues, checkedQueue{name, q.Name, q.Type, q.Policy, q.OperatorPolicy, settings})
		}
	}
	return nil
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
		fmt.Fprintf(out, "%s\n\n", warning)
	}
	fmt.Fprintf(out, "queues: %d, warnings: %d\n", len(r.Queues), len(r.Warnings))
	return out.Flush()
}
