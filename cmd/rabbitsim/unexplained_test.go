package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each row of expect.tsv has a mistake or a sound file, its command, what must happen, and what a warning must name.
// RabbitMQ 4.2.5 wrote the scenarios' results.
func TestMistakesAreExplained(t *testing.T) {
	t.Chdir("testdata/unexplained")
	table, err := os.ReadFile("expect.tsv")
	require.NoError(t, err)
	findings := regexp.MustCompile(`(?m)^Warnings\n(?s:.*)|^.*:\d+:\d+: .*`)
	for _, row := range strings.Split(strings.TrimRight(string(table), "\r\n"), "\n")[1:] {
		f := strings.Split(strings.TrimSuffix(row, "\r"), "\t")
		file, command, must, names := f[0], f[1], f[2], f[3]
		t.Run(file, func(t *testing.T) {
			out, status := shown(t, nil, command, file)
			found := strings.Join(findings.FindAllString(out, -1), "\n")
			if must != "warns" {
				assert.Zero(t, status, out)
				assert.Empty(t, found)
				return
			}
			assert.Regexp(t, names, found, out)
			if command == "check" {
				assert.NotZero(t, status)
				assert.Equal(t, 0, strings.Count(found, "\n"), "one mistake is one finding:\n%s", found)
			} else {
				out, status = shown(t, nil, "test", file)
				assert.Zero(t, status, out)
			}
		})
	}
}

func TestTheTimelineGivesTheCauseAtItsStep(t *testing.T) {
	for file, says := range map[string]string{
		"short-delay-jumps-the-queue":       "7s late, as a message that overtakes others by priority",
		"stream-reader-gives-one-back":      `"e1" given back to "events", which a stream takes for an acknowledgement`,
		"number-header-into-a-stream":       `no form for the decimal in its header "amount"`,
		"reply-awaited-elsewhere":           `does not exist (a request with amq.rabbitmq.reply-to must be published on the very channel`,
		"exchange-goes-with-its-subscriber": `exchange "news" deleted: it is auto-delete`,
		"subscriber-comes-back-unbound":     `which nothing binds (queue "inbox" was not bound again with the key "sport.#"`,
		"channel-stays-blocked":             "has kept this publisher blocked",
	} {
		out, _ := shown(t, nil, "run", "testdata/unexplained/"+file+".scenario")
		timeline, _, _ := strings.Cut(out, "Warnings")
		assert.Contains(t, timeline, says)
	}
}
