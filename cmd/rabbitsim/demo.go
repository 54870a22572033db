package main

import (
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/text/spell"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

//go:embed lessons
var lessonFiles embed.FS

// lessonNames are in the order to teach them.
var lessonNames = []string{
	"overflow", "confirms", "ttl", "expires", "dead-letter", "retry", "priority", "quorum", "stream", "policy", "migrate",
	"upgrade", "delayed-retry",
}

func lessonText(name string) string {
	text, err := lessonFiles.ReadFile("lessons/" + name + ".scenario")
	if err != nil {
		panic(err) // every one of lessonNames is embedded
	}
	return string(text)
}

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
		ValidArgs: lessonNames,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("demo plays one lesson at a time")
			}
			if len(args) == 0 || slices.Contains(lessonNames, args[0]) {
				return nil
			}
			nearest, _ := spell.Nearest(args[0], lessonNames)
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
				_, err := fmt.Fprint(cmd.OutOrStdout(), lessonText(args[0]))
				return err
			}
			s, err := scenario.Parse(args[0], []byte(lessonText(args[0])))
			if err != nil {
				return err
			}
			b, others := brokersOfEachProfile(profileFor(cmd, s), pluginsOf(cmd))
			return view.show(cmd, s, b, others...)
		},
	}
	view.addFlags(cmd)
	cmd.Flags().BoolVar(&source, "source", false, "print the lesson's scenario file instead of playing it")
	cmd.MarkFlagsMutuallyExclusive("source", "html")
	return cmd
}

func listLessons(cmd *cobra.Command) {
	for _, name := range lessonNames {
		title, _, _ := strings.Cut(lessonText(name), "\n")
		fmt.Fprintf(cmd.OutOrStdout(), "%-14s %s\n", name, strings.TrimPrefix(title, "# "))
	}
	fmt.Fprintln(cmd.OutOrStdout(), "\nPlay one with \"rabbitsim demo NAME\", or open them in a browser with \"rabbitsim play\".")
}

// brokersOfEachProfile returns a new broker with the chosen profile, and one with each of the others.
func brokersOfEachProfile(chosen sim.Profile, plugins sim.Option) (b *sim.Broker, others []*sim.Broker) {
	for _, p := range sim.Profiles() {
		if p != chosen {
			others = append(others, sim.New(sim.WithProfile(p), plugins))
		}
	}
	return sim.New(sim.WithProfile(chosen), plugins), others
}
