package sim_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

// Every recording of a reported problem that is not listed must lose nothing.
func TestReportedLossesNameTheirCause(t *testing.T) {
	losses := map[string]struct {
		bodies, cause, warning string
	}{
		"commit-into-a-full-quorum-queue-hides-the-loss": {"c", `refused by "quorum", which is full (x-max-length=1); the publisher is not told: lost`, "unseen-refusal"},
		"dead-letter-keeps-a-key-that-nothing-binds":     {"routed", `dead-lettered to "failed" with key "order.paid", which nothing binds: lost`, "dead-letter-unroutable"},
		"policy-pattern-matches-inside-longer-names":     {"a a", `dropped from "presales-europe" to keep its limit (x-max-length=1, from policy "cap")`, ""},
		"policy-pattern-may-use-lookahead":               {"a", `dropped from "billing.jobs" to keep its limit (x-max-length=1, from policy "cap")`, ""},
		"quorum-default-limit-drops-after-21-deliveries": {"stubborn", `returned to "jobs" too often (x-delivery-limit=20, the default)`, "default-delivery-limit"},
		"retry-loop-of-expiries-drops-the-message":       {"unread", `not let back into "jobs", as that would close a dead-letter cycle`, "dead-letter-cycle"},
		"short-delay-waits-behind-long-delay":            {warning: "ttl-behind-longer"},
		"policy-with-a-foreign-key-is-skipped-whole":     {warning: "policy-skipped"},
		"consumer-timeout-as-text-is-accepted":           {warning: "no-effect"},
	}
	paths, err := filepath.Glob("scenario/testdata/4.2/field/*.scenario")
	require.NoError(t, err)
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".scenario")
		want := losses[name]
		delete(losses, name)
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			s, err := scenario.Parse(name, text)
			require.NoError(t, err)
			b := sim.New()
			require.NoError(t, s.Test(t.Context(), b))

			var bodies []string
			var stories string
			lost, _ := b.Losses()
			for _, e := range lost {
				bodies, stories = append(bodies, e.Body), stories+fmt.Sprint(b.Stories(e.Body))
			}
			assert.Equal(t, want.bodies, strings.Join(bodies, " "))
			assert.Contains(t, stories, want.cause)
			if want.warning != "" {
				assert.Contains(t, warningCodes(b), want.warning)
			}
		})
	}
	assert.Empty(t, losses, "no such recording")
}

func TestAStoryEndsWithWhatBecameOfTheMessage(t *testing.T) {
	for _, tc := range []struct {
		steps, ending string
		lost          int
	}{
		{"publish q a", `with key "q", which names no queue: lost`, 1},
		{"exchange in direct; exchange mid fanout; bind-exchange mid in k; publish k a exchange=in", `and on to "mid", where nothing binds it: lost`, 1},
		{"queue q; bind q amq.match k n=1; publish k a exchange=amq.match header.n=2", `"k", where no binding matches its headers: lost`, 1},
		{"queue q; bind q amq.match k n=1; exchange x direct alternate-exchange=amq.match; publish k a exchange=x", `on to "amq.match", where no binding matches its headers: lost`, 1},
		{"exchange x direct alternate-exchange=typo; publish k a exchange=x", `which nothing binds, and the alternate exchange "typo" does not exist: lost`, 1},
		{"exchange x fanout; bind-exchange x x k; publish k a exchange=x", "round a loop of exchanges: lost", 1},
		{"exchange x fanout; bind-exchange amq.topic x k; queue q x-max-length=0 x-dead-letter-exchange=x; publish q a", `on to "amq.topic", where nothing binds it: lost`, 1},
		{"queue q; tx-select; publish q a; tx-rollback", "in a transaction that was not committed", 0},
		{"queue q; tx-select; publish q a; disconnect", "in a transaction that was not committed", 0},
		{"queue q x-max-length=10 x-overflow=reject-publish" + asQuorum + "; publish q m{1..11}; get q; get q; publish q a", "and is not yet down to 80% of that: nacked", 0},
		{"publish q a mandatory=true", "returned to the publisher", 0},
		{"queue q; publish q a; consume w q; ack", `acknowledged in "q"`, 0},
		{"queue q; publish q a; drain q", "with automatic acknowledgement", 0},
		{"queue q; publish q a; get q; close-channel", `returned unacknowledged to "q"`, 0},
		{"queue q; publish q a; get q; reject", "without requeue; the queue has no dead-letter exchange: lost", 1},
		{"queue q; publish q a; purge q", `purged from "q"`, 0},
		{"queue q; publish q a; disconnect; restart", "it was not persistent: lost", 1},
		{"queue q durable=false; publish q a delivery-mode=2; disconnect; restart", "it was not durable: lost", 1},
		{"queue q auto-delete=true; publish q b a; prefetch 1; consume w q; cancel w", "its last consumer is gone: lost", 2},
		{"queue q x-expires=5; publish q a; advance 1s", "(x-expires=5): lost", 1},
		{"queue q x-max-length=0 x-overflow=reject-publish; publish q a", "which is full (x-max-length=0): nacked", 0},
		{"queue q; nack-next 1; publish q a", "nacked by an injected fault", 0},
		{"queue dead; queue q" + intoDead + "; publish q b expiration=900; publish q a expiration=100; advance 1s", `entered "dead"`, 0},
		{"queue q x-message-ttl=5 x-overflow=reject-publish x-dead-letter-strategy=at-least-once" + asQuorum + intoDead + "; publish q a; advance 1s", "until a dead-letter target takes it", 0},
	} {
		b := played(t, tc.steps)
		stories := b.Stories("a")
		require.Len(t, stories, 1, tc.steps)
		assert.True(t, strings.HasSuffix(stories[0].String(), tc.ending+"\n"), stories[0].String())
		_, lost := b.Losses()
		assert.Equal(t, tc.lost, lost, tc.steps)
	}
}

func TestAPublishThatClosesItsChannelHasAStory(t *testing.T) {
	b := newRig(t)
	_, err := b.channel().Publish("nope", "k", sim.Message{MessageID: "a"})
	require.Error(t, err)
	require.Len(t, b.Stories("a"), 1)
	assert.Contains(t, b.Stories("a")[0].String(), `published to "nope" with key "k", and refused with 404 NOT_FOUND - no exchange 'nope'`)
}

func TestARefusedDeadLetterIsNotSaidToHaveLeftItsQueue(t *testing.T) {
	b := played(t, "queue dead; queue q x-max-length=0 x-overflow=reject-publish-dlx"+intoDead+"; publish q a")
	assert.Contains(t, b.Stories("a")[0].String(), `kept out of "q" under reject-publish-dlx; dead-lettered to`)
}

func TestEachPublishHasItsOwnStory(t *testing.T) {
	b := played(t, "queue q; publish q a a; publish q b message-id=a; publish q c")
	assert.Len(t, b.Stories("a"), 3)
	assert.Empty(t, b.Stories(""))
}

func TestLossesOutliveTheTrace(t *testing.T) {
	b := played(t, "publish nowhere first m{1..150}; queue q; publish q a; get q; ack", sim.WithTraceLimit(2))
	first, total := b.Losses()
	assert.Equal(t, 151, total)
	require.Len(t, first, 100)
	assert.Equal(t, "first", first[0].Body)
	assert.Empty(t, b.Stories("first"))
	assert.Contains(t, b.Stories("a")[0].String(), "(earlier events dropped)")
}
