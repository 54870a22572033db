package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/lessons"
	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func TestDemoListsEveryLesson(t *testing.T) {
	files, err := filepath.Glob("../../internal/lessons/*.scenario")
	require.NoError(t, err)
	require.Len(t, files, len(lessons.Names))
	out, status := shown(t, nil, "demo")
	assert.Zero(t, status)
	for _, file := range files {
		assert.Regexp(t, `(?m)^`+strings.TrimSuffix(filepath.Base(file), ".scenario")+` +\w`, out)
	}
}

func TestLessons(t *testing.T) {
	const twoScreens = 2 * 30
	for _, name := range lessons.Names {
		t.Run(name, func(t *testing.T) {
			source, _ := shown(t, nil, "demo", name, "--source")
			require.Contains(t, source, "\n> ")
			s, err := scenario.Parse(name, []byte(source))
			require.NoError(t, err)
			profile, _ := s.Profile()
			assert.NoError(t, s.Test(t.Context(), sim.New(sim.WithProfile(profile))), "against its result lines")

			out, status := shown(t, nil, "demo", name)
			assert.Zero(t, status)
			assert.Less(t, strings.Count(out, "\n"), twoScreens)
			assert.Equal(t, name == "policy", strings.Contains(out, "(in profile textbook)"))

			path := filepath.Join(t.TempDir(), "page.html")
			_, status = shown(t, nil, "demo", name, "--html", path)
			require.Zero(t, status)
			first, err := os.ReadFile(path)
			require.NoError(t, err)
			second, _ := shown(t, nil, "demo", name, "--html", "-")
			assert.True(t, string(first) == second, "the page differs from one run to the next")
		})
	}
}

func TestLessonsRaiseOnlyTheWarningsThatTheyTeach(t *testing.T) {
	taught := map[string][]string{"expires": {"queue-expired-with-messages"}, "policy": {"policy-conflict"}, "priority": {"priority-ignored"}, "ttl": {"ttl-behind-longer"}}
	for _, name := range lessons.Names {
		source, _ := shown(t, nil, "demo", name, "--source")
		out, _ := shown(t, strings.NewReader(source), "run", "-")
		_, warnings, _ := strings.Cut(out, "\nWarnings")
		var codes []string
		for _, match := range regexp.MustCompile(`(?m)^ +([a-z-]+): `).FindAllStringSubmatch(warnings, -1) {
			codes = append(codes, match[1])
		}
		assert.Equal(t, taught[name], slices.Compact(codes), name)
	}
}

func TestPolicyLessonLeadsWithTheChosenProfile(t *testing.T) {
	out, _ := shown(t, nil, "demo", "policy", "--profile", "textbook")
	assert.Regexp(t, `> ready=4 consumers=0\n +> ready=2 consumers=0  \(in profiles 4.2, 3.13, 4.1, 4.3\)`, out)
}
