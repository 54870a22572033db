package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const skippedPolicy = `{"queues": [{"name": "q\u001b", "arguments": {"x-max-length": 5}}],
	"policies": [{"name": "p", "pattern": "q", "definition": {"max-age": "7D"}}]}`

func TestCheckExitStatus(t *testing.T) {
	for _, tc := range []struct {
		file, args, says string
		status           int
	}{
		{skippedPolicy, "- --ignore policy-skipped,no-effect", "classic queue \"q\\x1b\"\n  x-consumer-timeout=1800000, the default\n  x-max-length=5\n", 0},
		{skippedPolicy, "-", `warning policy-skipped: policy "p" never applies`, 1},
		{skippedPolicy, "- --json", `"code": "policy-skipped"`, 1},
		{"{,}", "-", "rabbitsim: <stdin>:1:2: ", 2},
		{"", "missing.json", "rabbitsim: missing.json: ", 2},
		{"", "", "needs one definitions file", 2},
	} {
		out, status := shown(t, strings.NewReader(tc.file), strings.Fields("check "+tc.args)...)
		assert.Equal(t, tc.status, status, tc.args)
		assert.Contains(t, out, tc.says)
		assert.NotContains(t, out, "\x1b")
	}
}

func TestCheckAsJSON(t *testing.T) {
	out, status := shown(t, strings.NewReader(`{"queues": [{"name": "q", "arguments": {"x-overflow": "reject-publish"}}],
		"policies": [{"name": "p", "pattern": "q", "definition": {"max-length": 0}}]}`), "check", "--json", "-")
	assert.Zero(t, status)
	assert.JSONEq(t, `{"warnings": [], "queues": [{"vhost": "/", "name": "q", "type": "classic", "policy": "p", "settings": {
		"consumer-timeout": {"value": 1800000, "source": "default"},
		"max-length": {"value": 0, "source": "policy", "policy": "p"},
		"overflow": {"value": "reject-publish", "source": "argument"}}}]}`, out)
}
