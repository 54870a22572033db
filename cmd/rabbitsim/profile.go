package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

// A profileFlag is the value of --profile or --from.
type profileFlag struct{ sim.Profile }

func (f *profileFlag) Type() string { return "NAME" }

func (f *profileFlag) Set(name string) (err error) {
	f.Profile, err = sim.ParseProfile(name)
	return err
}

// addProfileFlag gives every command --profile, whose default the environment may set.
func addProfileFlag(root *cobra.Command) {
	flag := &profileFlag{}
	root.PersistentFlags().Var(flag, "profile", "the RabbitMQ to simulate: "+profile.Names+"; $"+profile.Variable+" sets the default")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("profile") {
			return nil
		}
		p, err := profile.FromEnvironment(os.Getenv)
		if err != nil {
			return err
		}
		return flag.Set(p.Name)
	}
}

// profileOf returns the profile that the command line or the environment chose.
func profileOf(cmd *cobra.Command) sim.Profile {
	return cmd.Flag("profile").Value.(*profileFlag).Profile
}

// profileFor returns the profile to play a scenario in. Its own gives way only to --profile.
func profileFor(cmd *cobra.Command, s *scenario.Scenario) sim.Profile {
	if p, named := s.Profile(); named && !cmd.Flags().Changed("profile") {
		return p
	}
	return profileOf(cmd)
}

// profileForBroker returns the profile of a real broker's version, which gives way only to --profile.
func profileForBroker(cmd *cobra.Command, version string) (*profile.Profile, error) {
	if cmd.Flags().Changed("profile") {
		return profile.All[profileOf(cmd)], nil
	}
	return profile.Parse(version)
}
