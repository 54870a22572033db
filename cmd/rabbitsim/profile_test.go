package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhoChoosesTheProfile(t *testing.T) {
	const transient = "queue q durable=false\n" // which only 4.3 refuses
	for _, tc := range []struct {
		environment, line, flag string
		status                  int
	}{
		{"", "", "", 0},
		{"4.3.5", "", "", 1},
		{"4.3", "profile 4.1\n", "", 0},
		{"", "profile 4.3\n", "", 1},
		{"4.3", "profile 4.3\n", "--profile 3.13", 0},
		{"four", "", "", 2},
	} {
		t.Setenv("RABBITSIM_PROFILE", tc.environment)
		saveScenarios(t, map[string]string{"a.scenario": tc.line + transient})
		out, status := shown(t, nil, strings.Fields("test a.scenario "+tc.flag)...)
		assert.Equal(t, tc.status, status, "%+v: %s", tc, out)
	}
}

func TestCheckAnUpgrade(t *testing.T) {
	const file = `{"queues": [{"name": "fine"}, {"name": "brief", "durable": false}]}`
	out, status := shown(t, strings.NewReader(file), "check", "-", "--from", "3.13", "--profile", "4.3")
	assert.Equal(t, 1, status)
	assert.Contains(t, out, `warning upgrade-refused: queue "brief" is transient`)
	assert.NotContains(t, out, "fine")

	out, status = shown(t, strings.NewReader(file), "check", "-", "--from", "3.13", "--json")
	assert.Zero(t, status)
	assert.Contains(t, out, `"warnings": []`)
}
