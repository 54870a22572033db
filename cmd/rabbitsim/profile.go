package main

import (
	"github.com/spf13/cobra"

	"github.com/rabbitsim/rabbitsim/sim"
)

// A profileFlag is the value of --profile.
type profileFlag struct{ sim.Profile }

func (f *profileFlag) Type() string { return "name" }

func (f *profileFlag) Set(name string) (err error) {
	f.Profile, err = sim.ParseProfile(name)
	return err
}

func addProfileFlag(root *cobra.Command) {
	root.PersistentFlags().Var(&profileFlag{}, "profile", "the rules that the simulator follows: 4.2 or textbook")
}

// profileOf returns the profile that the command line chose.
func profileOf(cmd *cobra.Command) sim.Profile {
	return cmd.Flag("profile").Value.(*profileFlag).Profile
}
