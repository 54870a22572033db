package sim_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

// played returns a broker after those steps, which ";" may separate. None may be refused.
func played(t *testing.T, steps string, options ...sim.Option) *sim.Broker {
	t.Helper()
	s, err := scenario.Parse(t.Name(), []byte(strings.ReplaceAll(steps, "; ", "\n")))
	require.NoError(t, err)
	b := sim.New(options...)
	recorded, err := s.Record(t.Context(), b)
	require.NoError(t, err)
	require.NotContains(t, recorded.String(), "> error")
	return b
}

func warningCodes(b *sim.Broker) (codes []string) {
	for _, w := range b.Warnings() {
		codes = append(codes, w.Code)
	}
	return codes
}

const (
	asQuorum = " x-queue-type=quorum"
	intoDead = ` x-dead-letter-exchange="" x-dead-letter-routing-key=dead`
)

// Each case is one set of steps with a gap, which the mistake fills and then its fix.
var warningCases = []struct{ code, steps, mistake, fix, says string }{
	{"unknown-argument", "queue q %s=1", "x-max-lengtg", "x-max-length", `nearest known one is "x-max-length"`},
	{"unknown-argument", "exchange x direct %s=amq.fanout", "x-alternate-exchange", "alternate-exchange", `exchange "x"`},
	{"no-effect", "queue q %s", "x-queue-mode=lazy", "", "ignored it since 3.12"},
	{"no-effect", "exchange x direct alternate-exchange=%s", "typo", "amq.fanout", `the alternate exchange "typo"`},
	{"no-effect", "queue q x-consumer-timeout=%s", `"9000"`, "9000", "not an integer"},
	{"no-effect", "queue q x-stream-filter-size-bytes=32 x-queue-type=%s", "classic", "stream", "a classic queue does not read it"},
	{"no-effect", "queue q x-overflow=reject-publish %s", "", "x-max-length=1", "no length limit"},
	{"no-effect", "queue dead; queue q x-max-length=1 x-overflow=reject-publish-dlx%s", "", intoDead, "it only nacks"},
	{"no-effect", "queue dead; queue q x-dead-letter-strategy=at-least-once %s" + asQuorum + intoDead, "", "x-overflow=reject-publish", "needs reject-publish"},
	{"no-effect", "queue q; policy p ^q$ dead-letter-routing-key=q %s", "", `dead-letter-exchange=""`, "no dead-letter exchange"},
	{"quorum-reject-publish-dlx", "queue dead; queue q x-max-length=1 x-overflow=reject-publish-dlx%s" + intoDead, asQuorum, "", "drops its head"},
	{"unseen-refusal", "queue q x-max-length=1 x-overflow=reject-publish" + asQuorum + "; publish q a b; c: %s", "tx-select; c: publish q c; c: tx-commit", "publish q c", "the publisher is not told"},
	{"policy-conflict", "queue q x-max-length=5; policy p q max-length=%s", "9", "5", "gives 9: the argument wins"},
	{"policy-conflict", "policy p q max-length=%s; queue q x-max-length=5", "2", "5", "gives 2: the policy wins"},
	{"policy-conflict", "queue q x-max-length=5; operator-policy p q max-length=%s", "2", "9", "the operator policy wins"},
	{"policy-conflict", "queue q x-max-length=5 x-overflow=drop-head; operator-policy p q overflow=%s", "reject-publish", "drop-head", "the argument wins"},
	{"policy-skipped", "queue q; policy p q max-length=1 %s", "max-age=7D", "", `never applies, though it matches queue "q": a classic queue does not support its key "max-age"`},
	{"policy-skipped", "queue q; queue s x-queue-type=stream; policy p . max-length=1; %s", "queues", "policy logs ^s max-age=1D priority=1", `does not apply to queue "s"`},
	{"policy-hidden", "queue q; policy low %s max-length=1; policy high q max-length=2 priority=1", "q", "^other", `policy "low" never applies`},
	{"policy-hidden", "queue q; queue r; policy all . expires=9000; policy one q max-length=2 priority=1 %s", "", "expires=5000", `"q" goes without expires`},
	{"policy-tie", "queue q; queue r; policy a q max-length=1 priority=%s; policy b . max-length=2", "0", "1", `policy "a" matches too, at the same priority 0`},
	{"policy-tie", `policy a ".*probe.*" max-length=1; policy b %s max-length=2`, "^billing", `"^billing\\.(?!.*probe)"`, `a queue named "billing.probe"`},
	{"policy-tie", "policy a %s max-length=1; policy b ^orders max-length=2", `"^[a-z]{2,}"`, "users", `a queue named "orders"`},
	{"dead-letter-exchange-missing", "queue dead; exchange dlx fanout; bind dead dlx k; queue q x-dead-letter-exchange=%s", "dxl", "dlx", "does not exist (x-dead-letter-exchange=dxl)"},
	{"dead-letter-exchange-missing", "queue dead; queue q x-max-length=0 x-dead-letter-exchange=dlx; %s; exchange dlx fanout; bind dead dlx k; publish q b", "publish q a", "queues", `message "a"`},
	{"dead-letter-unroutable", "queue dead; queue q x-dead-letter-exchange=amq.direct; %s", "queues", "bind dead amq.direct q", "nothing is bound"},
	{"dead-letter-unroutable", "queue %s; queue q" + intoDead, "gone", "dead", `the key "dead" reaches no queue`},
	{"dead-letter-unroutable", "queue dead; queue q x-dead-letter-exchange=amq.topic; bind q amq.direct paid; bind dead amq.topic %s", "q", "*", `the key "paid"`},
	{"dead-letter-unroutable", "queue dead; queue q x-max-length=0 x-dead-letter-exchange=amq.match; bind dead amq.match k n=1; publish q a header.n=%s", "2", "1", "no binding matches its headers"},
	{"dead-letter-refused", "queue dead x-overflow=reject-publish x-max-length=%s; queue q x-max-length=0" + intoDead + "; publish q a b", "1", "2", `message "b": refused by "dead"`},
	{"dead-letter-cycle", `queue dead x-message-ttl=5 x-dead-letter-exchange="" x-dead-letter-routing-key=q; queue q %s` + intoDead, "x-message-ttl=5", "", `comes back to it from "q"`},
	{"dead-letter-cycle", `queue dead x-message-ttl=5 x-dead-letter-exchange="" x-dead-letter-routing-key=q; queue q` + intoDead + "; publish q a expiration=9; %s; advance 1s", "queues", "get q; reject", `not let back into "q"`},
	{"default-delivery-limit", "queue q %s" + asQuorum + "; publish q a; consume w q" + strings.Repeat("; nack requeue=true", 21), "", "x-delivery-limit=20", "x-delivery-limit=20, the default"},
	{"queue-expired-with-messages", "queue q x-expires=1000; publish q a b; %s; advance 1s", "queues", "purge q", "with 2 messages in it"},
	{"ttl-behind-longer", "queue q x-max-priority=5; publish q a expiration=500 priority=1; publish q b priority=5 expiration=%s", "501", "500", "waits behind"},
	{"ttl-behind-longer", "queue q" + asQuorum + "; publish q a expiration=500; publish q b priority=5 expiration=%s", "501", "500", "waits behind"},
	{"ttl-behind-longer", "queue q; publish q a expiration=500; publish q b expiration=%s", "499", "500", "waits behind one that lives longer"},
}

func TestAMistakeRaisesItsWarningAndItsFixNone(t *testing.T) {
	for _, tc := range warningCases {
		t.Run(tc.code, func(t *testing.T) {
			b := played(t, fmt.Sprintf(tc.steps, tc.mistake))
			require.Equal(t, []string{tc.code}, warningCodes(b), b.Warnings())
			assert.Contains(t, b.Warnings()[0].String(), tc.says)

			assert.Empty(t, played(t, fmt.Sprintf(tc.steps, tc.fix)).Warnings())
		})
	}
}

func TestAnArgumentWithoutItsPrefixIsNoticed(t *testing.T) {
	b := sim.New()
	require.NoError(t, b.DeclareQueue("tagged", sim.Table{"owner": "billing"}))
	assert.Empty(t, b.Warnings())
	require.NoError(t, b.DeclareQueue("q", sim.Table{"message-ttl": 5}))
	assert.Equal(t, []string{"unknown-argument"}, warningCodes(b))
}

func TestMultiplyingDeadLettersWarn(t *testing.T) {
	for queues, runsAway := range map[int]bool{3: false, 12: true} {
		b := sim.New(sim.WithTraceLimit(0))
		for i := range queues {
			require.NoError(t, b.DeclareQueue(fmt.Sprint(i), sim.Table{"x-max-length": 0, "x-dead-letter-exchange": "amq.fanout"}))
			require.NoError(t, b.Bind(fmt.Sprint(i), "amq.fanout", "", nil))
		}
		_, err := b.Publish("", "0", sim.Message{})
		assert.Equal(t, runsAway, err != nil)
		assert.Equal(t, runsAway, strings.Contains(fmt.Sprint(warningCodes(b)), "dead-letter-runaway"))
	}
}

func TestASoundRetryTopologyRaisesNone(t *testing.T) {
	for _, kind := range []string{"classic", "quorum"} {
		b := played(t, `exchange jobs direct; exchange retry direct
			policy retried ^work dead-letter-exchange=retry max-length=100 overflow=reject-publish
			policy waiting ^work.wait$ dead-letter-exchange=jobs message-ttl=5000 priority=1
			operator-policy cap . max-length=10000
			queue work x-queue-type=`+kind+`; queue work.wait x-queue-type=`+kind+`; queue parked
			bind work jobs resize; bind work.wait retry resize
			consume w work; publish resize a b exchange=jobs; ack b`+strings.Repeat("; reject; advance 5s", 25)+"; republish parked a; ack a")
		assert.Empty(t, b.Warnings())
		assert.Contains(t, b.Stories("a")[0].String(), `2m5s  expired in "work.wait"`)
		_, lost := b.Losses()
		assert.Zero(t, lost)
	}
}

func TestAWarningIsRaisedOnceAndIsSafeToPrint(t *testing.T) {
	b, err := sim.New().VHost("shop\x1b[2J")
	require.NoError(t, err)
	require.NoError(t, b.DeclareQueue("q\x1b[2J", sim.Table{"x-max-length": 0, "x-dead-letter-exchange": "\x1b[2J"}))
	for range 3 {
		_, err := b.Publish("", "q\x1b[2J", sim.Message{Body: []byte("\x1b[2J")})
		require.NoError(t, err)
	}
	require.Len(t, b.Warnings(), 1)
	assert.Contains(t, b.Warnings()[0].String(), `dead-letter-exchange-missing in vhost "shop\x1b[2J": `)
	assert.NotContains(t, b.Warnings()[0].String(), "\x1b")
}

func TestTheDocsListEveryWarningCode(t *testing.T) {
	source, err := os.ReadFile("../internal/explain/warnings.go")
	require.NoError(t, err)
	docs, err := os.ReadFile("../docs/warnings.md")
	require.NoError(t, err)
	codes := regexp.MustCompile(`Code\w+ += "(.+)"`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, codes)
	for _, code := range codes {
		assert.Contains(t, string(docs), "| `"+code[1]+"` |")
	}
}
