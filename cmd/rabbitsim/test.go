package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/sim"
)

func newTestCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test PATH...",
		Short: "Play scenarios against their result lines",
		Long: `Test plays scenario files, and the *.scenario files in folders, each on a new
broker, and shows where one first differs from its "> result" lines.

It exits with 1 if any differs, and with 2 if any is unreadable or has a mistake.`,
		Example: "  rabbitsim test orders.scenario scenarios/",
		Args:    needsPaths,
		RunE:    runTest,
	}
}

func runTest(cmd *cobra.Command, paths []string) error {
	files, err := scenarioFiles(cmd, paths)
	if err != nil {
		return err
	}
	failed, mistakes := 0, false
	for _, file := range files {
		s, err := readScenario(cmd, file)
		if err == nil && len(s.Steps()) == 0 {
			err = inFile(file, errNoSteps)
		}
		if err != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), printableLines(err.Error()))
			failed, mistakes = failed+1, true
		} else if err := s.Test(cmd.Context(), sim.New(sim.WithProfile(profileFor(cmd, s)), pluginsOf(cmd))); err != nil {
			fmt.Fprintln(cmd.OutOrStdout(), "FAIL", printableLines(err.Error()))
			failed++
		}
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%d passed, %d failed\n", len(files)-failed, failed)
	switch {
	case mistakes:
		return errors.New("not every scenario could be read")
	case failed > 0:
		return errFailed
	}
	return nil
}
