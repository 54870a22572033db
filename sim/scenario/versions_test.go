package scenario_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

// These rules of RabbitMQ 4.3 were read in its source. No broker wrote the results.
func TestUnrecordedRulesOf43(t *testing.T) {
	const q = "queue q x-queue-type=quorum "
	const dead = ` x-dead-letter-exchange="" x-dead-letter-routing-key=dead; queue dead; `
	const timedOut = "> error 406 PRECONDITION_FAILED - delivery acknowledgement on channel 1 timed out. Timeout value used: -1 ms. " +
		"This timeout value can be configured, see consumers doc guide to learn more"
	const again = " redelivered x-acquired-count=1"
	for name, steps := range map[string]string{
		"no priority is 4, and above 31 is 31": q + `; publish q three priority=3; > ack; publish q none; > ack; publish q five priority=5; > ack;
			publish q top priority=31; > ack; publish q over priority=200; > ack; drain q; > top; > over; > five; > none; > three`,
		"what waited behind a head goes with it, before lower levels": q + dead + `publish q r expiration=50; > ack; get q; > r;
			publish q blocker priority=9 expiration=100; > ack; publish q late priority=9 expiration=10; > ack;
			publish q low priority=1 expiration=100; > ack; advance 99ms; inspect dead; > ready=0 consumers=0; nack r requeue=true; advance 1ms;
			drain dead; > r x-death=[q:expired:1]; > blocker x-death=[q:expired:1]; > late x-death=[q:expired:1]; > low x-death=[q:expired:1]`,
		"BCC is no part of the size": q + `x-max-length-bytes=7; publish q a header.BCC=[elsewhere]; > ack; inspect q; > ready=1 consumers=0;
			publish q ab header.BCC=[elsewhere]; > ack; inspect q; > ready=0 consumers=0`,
		"the first returned leads those due with it": q + `x-delayed-retry-type=all x-delayed-retry-min=100;
			publish q a b; > ack ack; publish q c priority=8; > ack; publish q d priority=9; > ack; consume w q; > w <- d; > w <- c; > w <- a; > w <- b;
			cancel w; recover; advance 99ms; drain q; > empty; advance 1ms; drain q; > d` + again + "; > a" + again + "; > b" + again + "; > c" + again,
		"the operator's type and the lower maximum win": q + `x-delayed-retry-max=70;
			policy p q delayed-retry-type=disabled delayed-retry-min=10 delayed-retry-max=500;
			operator-policy o q delayed-retry-type=all delayed-retry-min=100 delayed-retry-max=900;
			publish q a; > ack; get q; > a; nack requeue=true; advance 69ms; get q; > empty; advance 1ms; get q; > a` + again,
		"the lower maximum of two policies wins": q + `; policy p q delayed-retry-max=70;
			operator-policy o q delayed-retry-type=all delayed-retry-min=100 delayed-retry-max=900;
			publish q a; > ack; get q; > a; nack requeue=true; advance 69ms; get q; > empty; advance 1ms; get q; > a` + again,
		"the lower timeout wins": q + `x-consumer-timeout=100; policy p q consumer-timeout=200; publish q a; > ack;
			consume w q; > w <- a; advance 99ms; advance 1ms; > w cancelled`,
		"the timeout is 30 minutes": q + "; publish q a; > ack; get q; > a; advance 29m59.999s; advance 1ms; " + timedOut,
		"overdue messages return in order of delivery": q + `x-consumer-timeout=100; publish q a; > ack; publish q b priority=9; > ack;
			consume w q; > w <- b; > w <- a; advance 100ms; > w cancelled; drain q; > b` + again + "; > a" + again,
		"each timeout cancels again, and the tag stays taken": q + `x-consumer-timeout=100; consume w q; publish q a; > ack; > w <- a; advance 50ms;
			publish q b; > ack; > w <- b; advance 50ms; > w cancelled; advance 50ms; > w cancelled;
			consume w q; > error 530 NOT_ALLOWED - attempt to reuse consumer tag 'w'`,
		"a cancel ends a consumer that has timed out": q + `x-consumer-timeout=100; consume w q; publish q a; > ack; > w <- a;
			advance 100ms; > w cancelled; cancel w; ack a; inspect q; > ready=1 consumers=0`,
		"a single active consumer gives way": q + `x-consumer-timeout=100 x-single-active-consumer=true; consume v q; consume w q;
			publish q a; > ack; > v <- a; advance 100ms; > v cancelled; > w <- a` + again + "; inspect q; > ready=0 consumers=1",
		"a transient queue is refused before its locator": `queue q durable=false x-queue-master-locator=random;
			> error 541 INTERNAL_ERROR - Feature ` + "`transient_nonexcl_queues`" + ` is deprecated. By default, this feature is not permitted anymore. ` +
			"The feature will be removed from a future major RabbitMQ version, regardless of th",
		"the disconnected timeout does nothing on one node": q + "x-consumer-disconnected-timeout=0; publish q a; > ack; consume w q; > w <- a; advance 1m",
		"an age needs a number": `queue s x-queue-type=stream x-max-age=D;
			> error 406 PRECONDITION_FAILED - invalid arg 'x-max-age' for queue 's' in vhost '/': invalid_max_age`,
		// Of three destinations the key "c" picks the second, and "order.2" the third, as recorded.
		"modulus hash has a place for each binding, exchanges first": `exchange h x-modulus-hash; exchange z fanout; queue a; queue behind; bind behind z "";
			bind a h 1; bind a h 2; bind-exchange z h 3; publish a first exchange=h; > ack; publish c second exchange=h; > ack;
			publish order.2 third exchange=h; > ack; drain behind; > first; drain a; > second; > third`,
	} {
		t.Run(name, func(t *testing.T) {
			text := strings.ReplaceAll(strings.ReplaceAll(steps, ";\n", ";"), ";", "\n")
			require.NoError(t, mustParse(t, text).Test(t.Context(), sim.New(sim.WithProfile(sim.RabbitMQ43))))
		})
	}
}

func TestScenarioNamesItsProfile(t *testing.T) {
	p, named := mustParse(t, "# Old.\nprofile 3.13.7\nqueue q\n").Profile()
	assert.True(t, named)
	assert.Equal(t, sim.RabbitMQ313, p)
	_, named = mustParse(t, "queue q\n").Profile()
	assert.False(t, named)

	for text, cause := range map[string]string{
		"profile":                  "takes one name",
		"profile 4.0.9":            "the nearest is 4.1",
		"profile 3.8":              "the nearest is 3.13",
		"profile 5.0":              "the nearest is 4.3",
		"profile latest":           "3.13, 4.1, 4.2, 4.3 or textbook",
		"queue q\nprofile 4.3":     "before its first step",
		"profile 4.1\nprofile 4.3": "once",
	} {
		_, err := scenario.Parse("f", []byte(text))
		assert.ErrorContains(t, err, cause)
	}
}
