package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/explore/fault"
	"github.com/rabbitsim/rabbitsim/internal/explore/process"
	"github.com/rabbitsim/rabbitsim/internal/explore/search"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
)

type exploreFlags struct {
	brokerFlags
	apps, variables             []string
	names, kinds, only, without []string
	accept, noDuplicates        []string
	budget, jobs, maxFailures   int
	port                        uint16
	timeout, patience, lasts    time.Duration
	pairs, list, asJSON         bool
	html, junit                 string
}

func (f *exploreFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.apps, "app", nil, "run `NAME=COMMAND` beside the test, crash it, and start it again when it exits; may be repeated")
	flags.StringArrayVar(&f.variables, "env", nil, "also give the AMQP URL as `NAME`, or set NAME=VALUE, with {url}, {host}, {port}, {user}, {password}, {vhost}, {http_url}, {http_port} or {dir} in the value; may be repeated")
	flags.StringArrayVar(&f.names, "fault", nil, "try only the fault with this `NAME`; may be repeated")
	flags.StringSliceVar(&f.kinds, "kinds", nil, fmt.Sprintf("try only these `KINDS`, of %s (default all but the last)", fault.Kinds()))
	flags.StringArrayVar(&f.only, "only", nil, "try only the faults of a `SELECTION`, such as queue=orders or kind=crash,app=worker; may be repeated")
	flags.StringArrayVar(&f.without, "without", nil, "leave out the faults of a `SELECTION`, such as kind=alarm or at=set-up; may be repeated")
	flags.BoolVar(&f.list, "list", false, "print the names of the faults that would be tried, and try none")
	flags.BoolVar(&f.pairs, "pairs", false, "follow each fault that is survived with a second one, as far as the budget goes")
	flags.DurationVar(&f.lasts, "for", fault.SearchFor, "how long a timed fault lasts")
	flags.StringArrayVar(&f.accept, "accept", nil, "let a queue or an effect be lost, stranded or repeated, as `VERDICT=NAME`; may be repeated")
	flags.StringArrayVar(&f.noDuplicates, "fail-on-duplicates", nil, "fail a run in which this `QUEUE` has a duplicate; may be repeated")
	flags.IntVar(&f.budget, "budget", 0, "make `N` runs, or one for each class of point if that is more (default up to 500)")
	flags.IntVar(&f.maxFailures, "max-failures", 0, "stop after `N` runs have failed")
	flags.IntVarP(&f.jobs, "jobs", "j", 1, "how many runs to make at once")
	flags.DurationVar(&f.timeout, "timeout", 0, "end the test, as failed, after this `duration` (default 5m with no fault, then 30s and ten times what that took)")
	flags.DurationVar(&f.patience, "patience", 15*time.Second, "how long an app may be silent while it starts, or recovers from a fault")
	flags.Uint16Var(&f.port, "port", 0, "listen for the test on this `PORT` of 127.0.0.1, and not on a free one")
	flags.StringVar(&f.html, "html", "", "write the first finding as a page, to `FILE`")
	flags.StringVar(&f.junit, "junit", "", "write each run as a test case of a JUnit report, to `FILE`")
	flags.BoolVar(&f.asJSON, "json", false, "print the result as JSON")
	f.brokerFlags.addTo(cmd)
	_ = flags.MarkHidden("amqps") // it exists
	for _, other := range []string{"kinds", "only", "without", "budget"} {
		cmd.MarkFlagsMutuallyExclusive("fault", other)
	}
	cmd.MarkFlagsMutuallyExclusive("kinds", "only")
}

func (f *exploreFlags) check(cmd *cobra.Command) error {
	switch {
	case f.budget < 1 && cmd.Flag("budget").Changed || f.maxFailures < 0 || f.timeout < 0:
		return errors.New("--budget must be at least 1, and neither --max-failures nor --timeout may be negative")
	case f.lasts <= 0 || f.patience <= 0:
		return errors.New("--for and --patience must be longer than 0")
	case f.jobs < 1 || f.jobs > 256:
		return fmt.Errorf("--jobs must be from 1 to 256, not %d", f.jobs)
	case f.port != 0 && f.jobs > 1:
		return errors.New("--port cannot go with --jobs: each run needs a port of its own")
	case cmd.Flag("amqps").Changed:
		return errors.New("--amqps is for serve: with --tls-cert, each run's AMQP_URL is an amqps:// one")
	case f.html == "-" || f.junit == "-":
		return errors.New("--html and --junit need the name of a file: standard output has the report")
	case f.html != "" && (f.html == f.junit || sameFile(f.html, f.junit)):
		return errors.New("--html and --junit name the same file")
	}
	if err := page.Kind.Check(f.html); err != nil {
		return pathError(f.html, err)
	}
	if err := junitKind.Check(f.junit); err != nil {
		return pathError(f.junit, err)
	}
	return nil
}

func (f *exploreFlags) searchOptions(cmd *cobra.Command) (o search.Options, err error) {
	o = search.Options{
		NoDuplicates: f.noDuplicates, Pairs: f.pairs, Budget: f.budget, HasBudget: f.budget > 0, MaxFailures: f.maxFailures,
		Real: true, For: f.lasts, Parallel: f.jobs, Picked: strings.Join(f.names, ", "), AlwaysAgain: true, WantsPage: f.html != "", OnlyPlan: f.list,
		Advice: search.Advice{
			Connect:  "The command made no connection to the address in AMQP_URL; --env gives that under other names",
			Budget:   "--budget",
			Wait:     "start the application with --app",
			LeaveOut: func(f fault.Fault) string { return fmt.Sprintf("--without kind=%s,at=%s", f.Kind, f.At) },
		},
	}
	only := f.only
	for _, kind := range f.kinds {
		only = append(only, "kind="+kind)
	}
	flag := "--only"
	if len(f.kinds) > 0 {
		flag = "--kinds"
	}
	var onlyErr, withoutErr error
	o.Only, onlyErr = selections(flag, only)
	o.Without, withoutErr = selections("--without", f.without)
	if o.Replay() {
		o.Only = []fault.Fault{{}, {Kind: fault.HalfOpen}}
	}
	if !process.CanShutDown {
		o.Without = append(o.Without, fault.Fault{Kind: fault.Shutdown})
	}
	for _, text := range f.accept {
		verdict, name, _ := strings.Cut(text, "=")
		if err := o.AddAccepted(search.Verdict(verdict), name); err != nil {
			return o, fmt.Errorf("--accept must be VERDICT=NAME, as in stranded=parking-lot: %w", err)
		}
	}
	return o, cmp.Or(f.check(cmd), onlyErr, withoutErr)
}

// selections reads lists of FIELD=VALUE, which are the fields of a Go test's simtest.Fault.
func selections(flag string, texts []string) (all []fault.Fault, err error) {
	for _, text := range texts {
		var f fault.Fault
		fields := map[string]*string{
			"kind": (*string)(&f.Kind), "at": &f.At, "queue": &f.Queue, "exchange": &f.Exchange,
			"vhost": &f.VHost, "connection": &f.Connection, "app": &f.App, "effect": &f.Effect,
		}
		for part := range strings.SplitSeq(text, ",") {
			key, value, _ := strings.Cut(part, "=")
			if fields[key] == nil || value == "" {
				return nil, fmt.Errorf("%s: %q must be FIELD=VALUE, and the fields are kind, at, queue, exchange, vhost, connection, app and effect", flag, part)
			}
			*fields[key] = value
		}
		if err := assembly.Check(f, true); err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		all = append(all, f)
	}
	return all, nil
}
