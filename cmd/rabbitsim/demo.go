package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/lessons"
	"github.com/rabbitsim/rabbitsim/internal/playground"
	"github.com/rabbitsim/rabbitsim/internal/text/spell"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func newDemoCommand() *cobra.Command {
	var (
		view   view
		source bool
	)
	cmd := &cobra.Command{
		Use:   "demo [LESSON]",
		Short: "List the lessons, or play one",
		Long: `List the lessons, or play one. Their results were recorded from RabbitMQ 4.2.5,
unless the lesson says otherwise. Where another profile behaves differently, the
lesson shows both.`,
		Example: `  rabbitsim demo overflow
  rabbitsim demo retry --step
  rabbitsim demo ttl --html ttl.html
  rabbitsim demo quorum --source > mine.scenario`,
		ValidArgs: lessons.Names,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("demo plays one lesson at a time")
			}
			if len(args) == 0 || slices.Contains(lessons.Names, args[0]) {
				return nil
			}
			nearest, _ := spell.Nearest(args[0], lessons.Names)
			return fmt.Errorf("there is no lesson %q; did you mean %q? \"rabbitsim demo\" lists them", args[0], nearest)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 && (view.step || source || cmd.Flags().Changed("html")):
				return errors.New(`name a lesson; "rabbitsim demo" lists them`)
			case len(args) == 0:
				listLessons(cmd)
				return nil
			case source:
				_, err := fmt.Fprint(cmd.OutOrStdout(), lessons.Text(args[0]))
				return err
			}
			s, err := scenario.Parse(args[0], []byte(lessons.Text(args[0])))
			if err != nil {
				return err
			}
			b, others := playground.Brokers(profileFor(cmd, s), pluginsOf(cmd))
			return view.show(cmd, s, b, others...)
		},
	}
	view.addFlags(cmd)
	cmd.Flags().BoolVar(&source, "source", false, "print the lesson's scenario file instead of playing it")
	cmd.MarkFlagsMutuallyExclusive("source", "html")
	return cmd
}

func listLessons(cmd *cobra.Command) {
	for _, name := range lessons.Names {
		title, _, _ := strings.Cut(lessons.Text(name), "\n")
		fmt.Fprintf(cmd.OutOrStdout(), "%-14s %s\n", name, strings.TrimPrefix(title, "# "))
	}
	fmt.Fprintln(cmd.OutOrStdout(), "\nPlay one with \"rabbitsim demo NAME\", or open them in a browser with \"rabbitsim play\".")
}
