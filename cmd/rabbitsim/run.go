package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/atomicfile"
	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/show/page"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func newRunCommand() *cobra.Command {
	var (
		view               view
		definitions, vhost string
	)
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Play a scenario, and tell what happened and why",
		Long: `Play a scenario on a new broker, and tell with the simulated time what happened
and why. FILE may be - for standard input. Result lines are not needed, and not
checked: that is the job of "rabbitsim test".`,
		Example: `  rabbitsim run retry.scenario
  rabbitsim run retry.scenario --html retry.html
  echo 'publish orders a' | rabbitsim run - --definitions definitions.json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("run takes one scenario file, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-" && definitions == "-" || view.step && (args[0] == "-" || definitions == "-") {
				return errors.New("only one of the scenario, --definitions and --step can read standard input")
			}
			if sameFile(view.html, args[0]) || sameFile(view.html, definitions) {
				return fmt.Errorf("--html would overwrite %q, which is being read", view.html)
			}
			s, err := readScenario(cmd, args[0])
			if err != nil {
				return err
			}
			b := sim.New(sim.WithProfile(profileFor(cmd, s)), pluginsOf(cmd))
			if cmd.Flags().Changed("definitions") {
				if err := loadForVHost(cmd, b, definitions, vhost); err != nil {
					return err
				}
			}
			if !slices.Contains(b.VHosts(), vhost) {
				return fmt.Errorf("there is no vhost %q, only %q; others come from --definitions", vhost, b.VHosts())
			}
			if b, err = b.VHost(vhost); err != nil {
				return err
			}
			if len(s.Steps()) == 0 { // no error: the definitions may have something to show
				fmt.Fprintln(cmd.ErrOrStderr(), printableLines(inFile(args[0], errNoSteps).Error()))
			}
			view.warnings = true
			return view.show(cmd, s, b)
		},
	}
	view.addFlags(cmd)
	cmd.Flags().StringVar(&definitions, "definitions", "", "start from the topology in a RabbitMQ definitions `FILE`")
	cmd.Flags().StringVar(&vhost, "vhost", "/", "play in the virtual host `NAME` of the definitions")
	return cmd
}

// A view is how run and demo show a scenario.
type view struct {
	html     string
	step     bool
	warnings bool
}

func (v *view) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&v.html, "html", "", "write a page to `FILE` (- for standard output) instead of the timeline")
	cmd.Flags().BoolVar(&v.step, "step", false, "wait for Enter before each step")
}

func (v *view) show(cmd *cobra.Command, s *scenario.Scenario, b *sim.Broker, others ...*sim.Broker) error {
	if cmd.Flags().Changed("html") {
		return v.writePage(cmd, s, b, others)
	}
	width, ok := terminal(cmd)
	options := scenario.NarrateOptions{Warnings: v.warnings, Width: width, Color: ok && wantsColor()}
	if v.step {
		fmt.Fprintln(cmd.ErrOrStderr(), "Press Enter to play each step.")
		options.Pause = waitForEnter(cmd.InOrStdin())
	}
	return s.Narrate(cmd.Context(), cmd.OutOrStdout(), options, b, others...)
}

func wantsColor() bool {
	// The old Windows console, which cannot show colour, sets neither variable.
	oldConsole := runtime.GOOS == "windows" && os.Getenv("TERM") == "" && os.Getenv("WT_SESSION") == ""
	return !oldConsole && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func (v *view) writePage(cmd *cobra.Command, s *scenario.Scenario, b *sim.Broker, others []*sim.Broker) error {
	switch {
	case v.html == "":
		return errors.New("--html needs the name of a file")
	case v.step:
		return errors.New("--step is for the timeline, and cannot go with --html: the page has its own controls")
	}
	for _, w := range b.Warnings() { // those of the definitions
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", w)
	}
	var html bytes.Buffer
	if err := s.WritePage(cmd.Context(), &html, b, others...); err != nil {
		return err
	}
	if isOutput(cmd, v.html) {
		_, err := html.WriteTo(cmd.OutOrStdout())
		return err
	}
	if err := atomicfile.Write(v.html, page.Kind, html.Bytes()); err != nil {
		return pathError(v.html, err)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Open it in a browser.\n", field.Printable(v.html))
	return nil
}

// waitForEnter returns a pause that lasts for a line of input. Once the input has ended it no longer waits.
func waitForEnter(in io.Reader) func() error {
	lines := bufio.NewScanner(in)
	return func() error {
		lines.Scan()
		return lines.Err()
	}
}
