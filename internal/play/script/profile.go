package script

import (
	"errors"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

const profileWord = "profile"

func (p *parser) profile(words []string) (*profile.Profile, error) {
	switch {
	case len(words) != 1:
		return nil, errors.New("profile takes one name: " + profile.Names)
	case slices.ContainsFunc(p.lines, func(l Line) bool { return l.Step != nil || l.Profile != nil }):
		return nil, errors.New("a scenario names its profile once, before its first step")
	}
	return profile.Parse(words[0])
}

// ProfileOf returns the profile that the lines name, or nil.
func ProfileOf(lines []Line) *profile.Profile {
	for _, l := range lines {
		if l.Step != nil || l.Profile != nil {
			return l.Profile
		}
	}
	return nil
}

// WithProfile returns the lines so that they name that profile, or none if it is nil.
func WithProfile(lines []Line, p *profile.Profile) []Line {
	lines = slices.Clone(lines)
	i := slices.IndexFunc(lines, func(l Line) bool { return l.Profile != nil })
	if i >= 0 {
		lines = slices.Delete(lines, i, i+1)
	}
	if p == nil {
		return lines
	}
	return slices.Insert(lines, max(i, 0), Line{Text: profileWord + " " + p.Name, Profile: p})
}
