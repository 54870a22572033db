package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckAsALinter(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"refused.json": `{"queues": [
  {"name": "a", "arguments": {"x-message-ttl": "1"}},
  {"name": "é"}, {"name": "b", "arguments": {"x-max-length": -1}}]}`,
		"doubtful.json": `{"exchanges": [{"name": "x", "type": "direct"}], "queues": [
 {"name": "a", "arguments": {"x-ttl": 1}},
 {"name": "b", "arguments": {"x-ttl": 1}}],
"bindings": [{"source": "x", "destination": "a", "destination_type": "queue", "routing_key": "#"}]}`,
		"mirrored.json": `{"policies": [{"name": "p", "pattern": "", "definition": {"ha-mode": "all"}}]}`,
		"quorum.json":   `{"queues": [{"name": "q", "arguments": {"x-queue-type": "quorum"}}]}`,
		"rabbitmq.conf": "load_definitions = /no/such/folder/whole.json\nconsumer_timeout = 7200000",
		"whole.json": `{"vhosts": [{"name": "/"}], "queues": [
 {"name": "a", "vhost": "/", "arguments": {"x-ttl": 1}}]}`,
		"lost.conf": "load_definitions = lost.json",
	} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	for _, tc := range []struct {
		args   string
		status int
		says   []string
	}{
		{"refused.json doubtful.json", 2, []string{`refused.json:2:3: queue "a"`, `refused.json:3:18: queue "b"`, "doubtful.json:3:2: warning unknown-argument"}},
		{"doubtful.json --ignore unknown-argument:a,wildcard-on-direct:x->a", 1, []string{"doubtful.json:3:2", "warnings: 1"}},
		{"doubtful.json --only wildcard-on-direct", 1, []string{"doubtful.json:4:14", "warnings: 1"}},
		{"doubtful.json --only no-effect,wildcard-on-dierct", 2, []string{`--only: no warning has the code "wildcard-on-dierct"; the nearest is wildcard-on-direct`}},
		{"doubtful.json --ignore unknown-argumnet:a", 1, []string{"the nearest is unknown-argument", "warnings: 3"}},
		{"quorum.json --from 4.2 --profile 4.3", 1, []string{"once you have reviewed it, leave it out with --ignore upgrade-behaviour:q"}},
		{"quorum.json --from 4.2 --profile 4.3 --ignore upgrade-behaviour:q", 0, nil},
		{"mirrored.json --ignore not-simulated", 1, []string{"mirrored.json:1:15: warning import-refused"}},
		{"mirrored.json --profile 3.13", 0, []string{"warnings: 0"}},
		{"rabbitmq.conf", 1, []string{"x-consumer-timeout=7200000", "whole.json:2:2"}},
		{"rabbitmq.conf quorum.json", 2, []string{`"vhost" is missing`}},
		{"lost.conf", 2, []string{"this is a rabbitmq.conf", "lost.json"}},
		{"doubtful.json --json", 1, []string{`"line": 4`, `"kind": "binding"`}},
	} {
		out, status := shown(t, nil, strings.Fields("check "+tc.args)...)
		assert.Equal(t, tc.status, status, tc.args)
		for _, says := range tc.says {
			assert.Contains(t, out, says, tc.args)
		}
	}

	out, _ := shown(t, nil, "check", "--sarif", "mirrored.json")
	var log sarifLog
	require.NoError(t, json.Unmarshal([]byte(out), &log))
	result := log.Runs[0].Results[0]
	assert.True(t, slices.ContainsFunc(log.Runs[0].Tool.Driver.Rules, func(r sarifRule) bool { return r.ID == result.RuleID }))
	assert.Equal(t, newSARIFResult("import-refused", "warning", result.Message.Text, location{File: "mirrored.json", Line: 1, Column: 15}), result)

	out, status := shown(t, nil, "check", "--sarif", "mirrored.json", "missing.json")
	assert.Equal(t, 2, status)
	assert.NotContains(t, out, "runs", "a run without the file would close its alerts")
}

func TestCheckWarnsOfTheRestOfARefusedFile(t *testing.T) {
	const file = `{
"policies": [
  {"name": "limit", "pattern": "^capped$", "priority": 2, "definition": {"max-length": LIMIT}},
  {"name": "low", "pattern": "^capped$", "definition": {"overflow": "drop-head"}},
  {"name": "wait", "pattern": "^wait$", "definition": {"message-ttl": 5}}],
"exchanges": [{"name": "dlx", "type": "TYPE"}, {"name": "in", "type": "direct", "arguments": {"alternate-exchange": "dlx"}}, {"name": "sorted", "type": "headers"}],
"queues": [
  {"name": "dead", "arguments": {"x-message-ttl": TTL}},
  {"name": "capped", "arguments": {"x-overflow": "reject-publish"}},
  {"name": "a", "arguments": {"x-dead-letter-exchange": "dlx"}},
  {"name": "b", "arguments": {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}},
  {"name": "c", "arguments": {"x-dead-letter-exchange": "amq.fanout"}},
  {"name": "d", "arguments": {"x-dead-letter-exchange": "sorted"}},
  {"name": "wait", "arguments": {"x-dead-letter-exchange": "nowhere"}}],
"bindings": [
  {"source": "dlx", "destination": "dead", "destination_type": "queue"},
  {"source": "amq.fanout", "destination": "dead", "destination_type": "queue"},
  {"source": "sorted", "destination": "dead", "destination_type": "queue", "arguments": {"x-match": "MATCH"}}]}`
	faults := []string{"LIMIT", `"5"`, "TYPE", "fanuot", "TTL", `"5"`, "MATCH", "some"}
	sound := []string{"LIMIT", "5", "TYPE", "fanout", "TTL", "5", "MATCH", "all"}
	for i := 0; i < len(faults); i += 2 {
		text := strings.NewReplacer(sound...).Replace(strings.Replace(file, faults[i], faults[i+1], 1))
		out, status := shown(t, strings.NewReader(text), "check", "-", "--ignore", "policy-hidden")
		assert.Equal(t, 2, status, faults[i])
		assert.Contains(t, out, "<stdin>:14:3: warning dead-letter-exchange-missing", faults[i])
		assert.Contains(t, out, "warnings: 1\n", faults[i])
	}

	out, _ := shown(t, strings.NewReader(`{"queues": {}, "bindings": [{"source": "amq.topic", "destination": "q", "destination_type": "queue"}]}`), "check", "-")
	assert.NotContains(t, out, "warning")
}

// largeDefinitions has n queues and bindings, and a policy for each hundred.
func largeDefinitions(n int) string {
	var queues, bindings, policies []string
	for i := range n {
		name := fmt.Sprintf("team%d.q%d", i/100, i)
		queues = append(queues, fmt.Sprintf(`{"name": %q}`, name))
		bindings = append(bindings, fmt.Sprintf(`{"source": "amq.topic", "destination": %q, "destination_type": "queue", "routing_key": %[1]q}`, name))
	}
	for i := range n / 100 {
		policies = append(policies, fmt.Sprintf(`{"name": "p%d", "pattern": "^team%[1]d\\.", "definition": {"dead-letter-exchange": "amq.fanout"}}`, i))
	}
	return fmt.Sprintf(`{"queues": [{"name": "dead"}, %s], "policies": [%s], "bindings": [{"source": "amq.fanout", "destination": "dead", "destination_type": "queue"}, %s]}`,
		strings.Join(queues, ","), strings.Join(policies, ","), strings.Join(bindings, ","))
}

// BenchmarkCheckScaling reports how many times as long check takes on ten times as much.
func BenchmarkCheckScaling(b *testing.B) {
	check := func(file string, times int) time.Duration {
		start := time.Now()
		for range times {
			root := newRootCommand()
			root.SetArgs([]string{"check", "-"})
			root.SetIn(strings.NewReader(file))
			root.SetOut(io.Discard)
			require.Zero(b, execute(b.Context(), root))
		}
		return time.Since(start) / time.Duration(times)
	}
	small, large := largeDefinitions(1000), largeDefinitions(10_000)
	var smallTook, largeTook time.Duration
	for b.Loop() {
		smallTook += check(small, 10)
		largeTook += check(large, 1)
	}
	b.ReportMetric(float64(largeTook)/float64(smallTook), "large/small")
}
