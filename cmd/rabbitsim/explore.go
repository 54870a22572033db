package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rabbitsim/rabbitsim/internal/explore/app"
	"github.com/rabbitsim/rabbitsim/internal/explore/assembly"
	"github.com/rabbitsim/rabbitsim/internal/explore/process"
	"github.com/rabbitsim/rabbitsim/internal/explore/search"
	"github.com/rabbitsim/rabbitsim/internal/host"
	"github.com/rabbitsim/rabbitsim/sim"
)

func newExploreCommand() *cobra.Command {
	flags := &exploreFlags{}
	cmd := &cobra.Command{
		Use:   "explore [flags] [-- TEST [ARG...]]",
		Short: "Run a test and its applications, in any language, again with each fault",
		Long: `Start each --app and run TEST against a new broker, first with no fault. Then do so
again with each fault at each point of that run: a lost publish, confirm, delivery
or ack, a nack, a restart, a crash of an app and more. A run fails if TEST fails,
if a message is lost or stranded, or if an effect is lost or repeated.

Each process gets AMQP_URL, RABBITSIM_URL (the HTTP API) and RABBITSIM_DIR (an empty
folder for the run).

It exits with 0 if all pass, with 1 if a fault breaks a run, and with 2 if it could
not try everything, as when TEST fails with no fault.`,
		Example: `  rabbitsim explore --app 'worker=celery -A shop worker' -j 8 -- pytest tests/test_orders.py
  rabbitsim explore --fault cut_before_confirm_1_to_orders -- node orders.test.js`,
		RunE: flags.run,
	}
	cmd.Flags().SetInterspersed(false)
	flags.addTo(cmd)
	return cmd
}

func (f *exploreFlags) run(cmd *cobra.Command, test []string) error {
	options, err := f.searchOptions(cmd)
	if err != nil {
		return err
	}
	setup, err := f.setup(cmd, test)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	out := newExploreOutput(cmd, f, func(name string) string { return replay(cmd, name, test) })
	setup.Attempted, options.Found = out.attempted, out.found
	runner, err := process.New(ctx, setup)
	if err != nil {
		return err
	}
	report, err := search.Search(ctx, runner, options)
	if ctx.Err() != nil {
		err = errors.New("the search was interrupted")
	}
	if clean := (search.CleanFailure{}); errors.As(err, &clean) {
		err = fmt.Errorf("with no fault %s, so none was tried%s", cmp.Or(clean.AppFailure, clean.Failure), indented("Output", clean.Output))
	}
	return errors.Join(out.finish(report, err), runner.Close())
}

// processQuiet is the silence that shows processes to be idle. They take longer over things than goroutines do.
const processQuiet = 2500 * time.Millisecond

// setup reads the files that each run's broker starts from.
func (f *exploreFlags) setup(cmd *cobra.Command, test []string) (process.Setup, error) {
	s := process.Setup{Test: test, Port: f.port, Timeout: f.timeout, Patience: f.patience, Names: f.names}
	if !cmd.Flag("settle-time").Changed {
		s.Quiet = processQuiet
	}
	if !cmd.Flag("patience").Changed {
		s.BackOff = app.UsualBackOff
	}
	for _, text := range f.apps {
		name, command, _ := strings.Cut(text, "=")
		if !appName.MatchString(name) || strings.TrimSpace(command) == "" {
			return s, fmt.Errorf("--app is %q, and must be NAME=COMMAND, as in 'worker=node worker.js'", text)
		}
		s.Apps = append(s.Apps, process.App{Name: name, Command: command})
	}
	for _, text := range f.variables {
		v, err := process.ParseVariable(text)
		if err == nil && slices.ContainsFunc(s.Variables, func(other process.Variable) bool { return other.Name == v.Name }) {
			err = fmt.Errorf("%s is given twice", v.Name)
		}
		if err != nil {
			return s, fmt.Errorf("--env: %w", err)
		}
		s.Variables = append(s.Variables, v)
	}
	if len(test)+len(s.Apps) == 0 {
		return s, errors.New("explore needs a command to run, or an --app, as in: rabbitsim explore -- pytest")
	}
	r, err := f.recipe(cmd)
	if err != nil {
		return s, err
	}
	s.VHost = cmp.Or(r.VHost, "/")
	if cmd.Flag("tls-cert").Changed {
		s.TLS = r.tls
	}
	var warned sync.Once
	s.NewServer = func() (*assembly.Server, func(), error) {
		b := r.newBroker(sim.WithRealClock())
		host.ViewOf(b).Host.LetSkip()
		server, err := r.newServer(b)
		if err != nil {
			closeInTime(server, b)
			return nil, nil, err
		}
		warned.Do(func() { printWarnings(cmd, b) })
		return assembly.Of(server), func() { closeInTime(server, b) }, nil
	}
	return s, nil
}

var appName = regexp.MustCompile(`^[\pL\pN_.-]+$`)

// notInAReplay are the flags that choose among the runs, or say where the report goes.
var notInAReplay = []string{"fault", "kinds", "only", "without", "budget", "max-failures", "jobs", "list", "json", "junit", "html"}

// replay returns the command line that tries one fault again.
func replay(cmd *cobra.Command, name string, test []string) string {
	words := []string{cmd.Root().Name(), cmd.Name(), "--fault", name}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		list, repeats := f.Value.(pflag.SliceValue)
		switch {
		case slices.Contains(notInAReplay, f.Name):
		case repeats:
			for _, value := range list.GetSlice() {
				words = append(words, "--"+f.Name, value)
			}
		case f.NoOptDefVal != "":
			words = append(words, "--"+f.Name+"="+f.Value.String())
		default:
			words = append(words, "--"+f.Name, f.Value.String())
		}
	})
	if len(test) > 0 {
		words = slices.Concat(words, []string{"--"}, test)
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./:=@%+,-]+$`)
