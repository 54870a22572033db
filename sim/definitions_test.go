package sim_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/core/testlimit"
	"github.com/rabbitsim/rabbitsim/internal/engine"
	"github.com/rabbitsim/rabbitsim/sim"
)

func ExampleBroker_LoadDefinitions() {
	b := sim.New()
	check(b.LoadDefinitions([]byte(`{
		"queues": [{"name": "orders", "arguments": {"x-max-length": 500}}],
		"policies": [{"name": "cap", "pattern": "^orders", "definition": {"max-length": 100}}]
	}`)))
	q, err := b.Queue("orders")
	check(err)
	fmt.Println(q.Settings["max-length"])
	fmt.Println(b.Warnings()[0].Cause)
	// Output:
	// x-max-length=100, from policy "cap"
	// queue "orders" declares x-max-length=500, but policy "cap" gives 100: the policy wins
}

func definitionsFixture(t testing.TB, name string) string {
	data, err := os.ReadFile("testdata/" + name + ".json")
	require.NoError(t, err)
	return string(data)
}

func loaded(t testing.TB, file string) *sim.Broker {
	t.Helper()
	b := sim.New()
	require.NoError(t, b.LoadDefinitions([]byte(file)))
	return b
}

// RabbitMQ 4.2.5 imported our export of shop.json. The two other files are its
// own export after that, with the password hash blanked, and its GET /api/queues.
func TestDefinitionsAgreeWithRabbitMQ(t *testing.T) {
	type queue struct {
		VHost, Name, Type, Policy string
		OperatorPolicy            string `json:"operator_policy"`
	}
	var want, got []queue
	require.NoError(t, json.Unmarshal([]byte(definitionsFixture(t, "shop-queues-on-4.2.5")), &want))
	b := loaded(t, definitionsFixture(t, "shop-exported-by-4.2.5"))
	for _, name := range b.VHosts() {
		v, err := b.VHost(name)
		require.NoError(t, err)
		for _, q := range v.Queues() {
			got = append(got, queue{name, q.Name, q.Type, q.Policy, q.OperatorPolicy})
		}
	}
	assert.Equal(t, want, got)
	assert.Empty(t, b.Warnings())

	var ours, theirs map[string]any
	require.NoError(t, json.Unmarshal(loaded(t, definitionsFixture(t, "shop")).Definitions(), &ours))
	require.NoError(t, json.Unmarshal([]byte(definitionsFixture(t, "shop-exported-by-4.2.5")), &theirs))
	for _, section := range []string{"policies", "parameters", "exchanges", "queues", "bindings"} {
		assert.ElementsMatch(t, theirs[section], ours[section], section)
	}
}

func TestLoadedDefinitionsRoute(t *testing.T) {
	b := loaded(t, string(loaded(t, definitionsFixture(t, "shop")).Definitions()))
	for key, queues := range map[string]int{"order.paid": 3, "order.paid.twice": 1, "other": 1} {
		outcome, err := b.Publish("shop", key, sim.Message{Headers: sim.Table{"tonnes": 2.0}})
		require.NoError(t, err)
		assert.Equal(t, queues, outcome.Queues, key)
	}
}

func TestDefinitionsReadTheSameHoweverSaved(t *testing.T) {
	clean := definitionsFixture(t, "shop")
	windows := "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune(windows)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for _, file := range []string{windows, string(wide)} {
		assert.Equal(t, string(loaded(t, clean).Definitions()), string(loaded(t, file).Definitions()))
	}
}

func TestARefusedFileNamesTheCauseAndChangesNothing(t *testing.T) {
	const sound = `{"vhosts": [{"name": "new"}], "exchanges": [{"name": "new", "type": "direct"}],
		"policies": [{"name": "work", "pattern": "", "definition": {"max-length": 0, "ha-mode": "all"}}], `
	named := strings.ReplaceAll(sound, `[{"name"`, `[{"vhost": "/", "name"`)
	for file, want := range map[string]string{
		"":                            "it is empty",
		"[]":                          "it is a list, and must be a JSON object",
		`{"name": "left-pad"}`:        "not a definitions file",
		"{\n \"queues\": [{},]}":      "line 2, column 16: JSON allows no comma before ']'",
		"{\r\n// é\r\n}":              "line 2, column 1: JSON allows no comments",
		`{"é": “a”}`:                  "line 1, column 7: JSON does not allow the character U+201C",
		"{\"queues\": [\n":            "line 1, column 13: the JSON ends too soon",
		"{} {}":                       "line 1, column 4: there is more text",
		"{\"b\xfcro\": 1}":            "line 1, column 4: the byte 0xfc is not UTF-8",
		strings.Repeat("[", 1e6):      "line 1, column 65: nested more than 64 deep",
		strings.Repeat(" ", 32<<20+1): "larger than the limit of 33554432 bytes",

		sound + `"queues": {}}`:                                                       `"queues" is an object, and must be a list`,
		sound + `"queues": ["a"]}`:                                                    `entry 1 of "queues" is the text "a"`,
		sound + `"queues": [{"name": "a"}, {}]}`:                                      `queue number 2: "name" is missing`,
		sound + `"queues": [{"name": "audit\n", "durable": false}]}`:                  `its name has a line break`,
		sound + `"queues": [{"name": ""}]}`:                                           `its name is empty`,
		sound + `"queues": [{"name": "a", "durable": 1}]}`:                            `queue "a": "durable" is 1, and must be true or false`,
		named + `"queues": [{"name": "a", "vhost": "old"}]}`:                          `vhost "old" does not exist`,
		sound + `"queues": [{"name": "a", "arguments": {"x-message-ttl": "5"}}]}`:     `queue "a": invalid arg 'x-message-ttl'`,
		sound + `"queues": [{"name": "a", "arguments": {"x-message-ttl": 5.0}}]}`:     "expected integer, got double",
		sound + `"queues": [{"name": "a", "arguments": {"x-expires": null}}]}`:        `"x-expires": RabbitMQ does not allow null`,
		sound + `"queues": [{"name": "a", "arguments": {"n": 9223372036854775808}}]}`: "does not fit in 64 bits",

		named + `"queues": [{"name": "a"}]}`:                                                                      `queue "a": "vhost" is missing`,
		sound + `"users": [{"tags": []}]}`:                                                                        `user number 1: "name" is missing`,
		sound + `"users": [{"name": "u"}]}`:                                                                       `user "u": "tags" is missing`,
		sound + `"users": [{"name": "u", "tags": [], "password_hash": "${HASH}"}]}`:                               `nothing fills in`,
		sound + `"permissions": [{"user": "u", "configure": "", "write": "", "read": ""}]}`:                       `user "u": there is no such user`,
		sound + `"permissions": [{"user": "guest", "configure": "(", "write": "", "read": ""}]}`:                  `missing closing )`,
		sound + `"topic_permissions": [{"user": "guest", "exchange": "x"}]}`:                                      `"write" is missing`,
		sound + `"bindings": [{"source": "new", "destination": "r", "destination_type": "queue"}]}`:               `there is no queue "r"`,
		sound + `"parameters": [{"component": "vhost-limits", "name": "limits", "value": {"max-queues": null}}]}`: `max-queues`,

		// These two are refused only for what the broker has already.
		named + `"queues": [{"name": "a", "vhost": "büro", "arguments": {"x-queue-mode": "lazy"}}]}`:                                          `queue "a" in vhost "büro": invalid arg 'x-queue-mode'`,
		sound + `"bindings": [{"source": "by-size", "destination": "audit", "destination_type": "queue", "arguments": {"x-match": "most"}}]}`: `binding number 1 ("by-size" to "audit")`,

		sound + `"parameters": [{"component": "operator_policy", "name": "o", "value": {"pattern": "("}}]}`: `parameter "o": "definition" is missing`,
		`{"exchanges": [{"name": "x", "type": "topc"}]}`:                                                    `exchange "x": unknown exchange type 'topc'`,
		`{"policies": [{"name": "p", "pattern": "", "definition": {"max-lengtg": 1}}]}`:                     `policy "p": a policy cannot set "max-lengtg"; did you mean "max-length"?`,
		`{"vhosts": [{"name": "v", "metadata": {"default_queue_type": "qourum"}}]}`:                         `vhost "v": the default queue type "qourum"`,
	} {
		b := loaded(t, definitionsFixture(t, "shop"))
		_, err := b.Publish("", "orders.large", sim.Message{})
		require.NoError(t, err)
		state := func() string { return fmt.Sprint(string(b.Definitions()), b.Queues(), b.Trace(), b.Warnings()) }
		before := state()
		assert.ErrorContains(t, b.LoadDefinitions([]byte(file)), want)
		assert.Equal(t, before, state(), want)
	}
}

func TestWhatIsNotLoadedIsNamed(t *testing.T) {
	for _, tc := range []struct{ code, says, file string }{
		{"not-simulated", `shovel "move"`, `"parameters": [{"component": "shovel", "name": "move", "value": {"src-uri": "amqp://u:secret@h"}}]`},
		{"import-refused", "ha-mode, for queue mirroring", `"policies": [{"name": "p", "pattern": "", "definition": {"ha-mode": "all"}}]`},
		{"not-simulated", "federation-upstream-set", `"policies": [{"name": "p", "pattern": "", "definition": {"federation-upstream-set": "all"}}]`},
		{"not-simulated", "mqtt_default_vhosts", `"global_parameters": [{"name": "cluster_name"}, {"name": "mqtt_default_vhosts", "value": {}}]`},
		{"not-simulated", `"x-recent-history"`, `"exchanges": [{"name": "x", "type": "x-recent-history"}], "bindings": [{"source": "x", "destination": "q", "destination_type": "queue"}]`},
		{"no-effect", `move it into "arguments"`, `"queues": [{"name": "q", "x-message-ttl": 5}]`},
		{"no-effect", `write "routing_key": ""`, `"bindings": [{"source": "amq.direct", "destination": "q", "destination_type": "queue"}]`},
		{"no-effect", `rename it to "bindings"`, `"binding": []`},
		{"no-effect", `move it into the vhost's "metadata"`, `"vhosts": [{"name": "/", "default_queue_type": "quorum"}]`},
		{"no-effect", `rename it to "arguments"`, `"queues": [{"name": "q", "args": {}}]`},
		{"no-effect", `rename it to "apply-to"`, `"policies": [{"name": "p", "pattern": "", "apply_to": "all", "definition": {"max-length": 1}}]`},
		{"no-effect", "makes a classic queue", `"queues": [{"name": "q", "type": "quorum"}]`},
		{"no-effect", "inequivalent arg 'durable'", `"queues": [{"name": "q"}, {"name": "q", "durable": false}]`},
		{"no-effect", "inequivalent arg 'type'", `"exchanges": [{"name": "x", "type": "topic"}, {"name": "x", "type": "direct"}]`},
	} {
		if !strings.Contains(tc.file, `"queues"`) {
			tc.file += `, "queues": [{"name": "q"}]`
		}
		b := loaded(t, "{"+tc.file+"}")
		require.Equal(t, []string{tc.code}, warningCodes(b), tc.file)
		assert.Contains(t, b.Warnings()[0].String(), tc.says)
		assert.NotContains(t, b.Warnings()[0].String(), "secret")
		require.Len(t, b.Queues(), 1)
		assert.Equal(t, "classic", b.Queues()[0].Type)
	}
}

func TestAFileThatOnlyAnotherVersionImportsLoadsWithAWarning(t *testing.T) {
	b := sim.New(sim.WithProfile(sim.RabbitMQ313))
	require.NoError(t, b.LoadDefinitions([]byte(`{"exchanges": [{"name": "x", "type": "x-local-random", "durable": true}], "queues": [{"name": "q"}]}`)))
	assert.Len(t, b.Queues(), 1)
	require.Equal(t, []string{"import-refused"}, warningCodes(b))
	assert.Contains(t, b.Warnings()[0].Cause, "RabbitMQ 3.13.7 refuses the import")
}

func TestAPolicyKeepsItsEffectBesideKeysThatAreNotSimulated(t *testing.T) {
	queues := loaded(t, `{"queues": [{"name": "federated"}, {"name": "mirrored"}], "policies": [
		{"name": "all", "pattern": "", "definition": {"ha-mode": "all", "max-length": 5}},
		{"name": "upstream", "pattern": "^fed", "priority": 1, "definition": {"federation-upstream": "eu"}}]}`).Queues()
	assert.Equal(t, "upstream", queues[0].Policy)
	assert.NotContains(t, queues[0].Settings, "max-length")
	assert.EqualValues(t, 5, queues[1].Settings["max-length"].Value)
}

func TestOneVHostsFileGoesToTheBrokersOwn(t *testing.T) {
	root := sim.New()
	b, err := root.VHost("staging")
	require.NoError(t, err)
	require.NoError(t, b.LoadDefinitions([]byte(`{"metadata": {"default_queue_type": "quorum"}, "queues": [{"name": "q"}, {"name": "amq.gen-1"}]}`)))
	require.Len(t, b.Queues(), 1)
	assert.Equal(t, "quorum", b.Queues()[0].Type)
	assert.Empty(t, root.Queues())
}

func TestLoadingAgainLeavesQueuesAlone(t *testing.T) {
	const file = `{"queues": [{"name": "q", "arguments": {"x-expires": 2000}}]}`
	b := loaded(t, file)
	require.NoError(t, b.Advance(time.Second))
	require.NoError(t, b.LoadDefinitions([]byte(file)))
	require.NoError(t, b.Advance(time.Second))
	assert.Empty(t, b.Queues())
	assert.Empty(t, b.Warnings())
}

func TestAnExportLeavesOutWhatBelongsToAConnection(t *testing.T) {
	b := sim.New()
	ch, err := b.Channel()
	require.NoError(t, err)
	for name, flags := range map[string][]sim.Flag{"": nil, "mine": {sim.Exclusive}} {
		name, err := ch.DeclareQueue(name, nil, flags...)
		require.NoError(t, err)
		require.NoError(t, b.Bind(name, "amq.fanout", "", nil))
	}
	assert.Equal(t, string(sim.New().Definitions()), string(b.Definitions()))
}

func TestPoliciesInAVHostAreLimited(t *testing.T) {
	assert.ErrorContains(t, sim.New().LoadDefinitions(largeDefinitions(0, 2001)), "more than the limit of 2000 policies")
}

func FuzzLoadDefinitions(f *testing.F) {
	f.Add(definitionsFixture(f, "shop"))
	f.Add(`{"policies":[{"name":"a","pattern":".*(?!b)c{2}","definition":{"ha-mode":1,"expires":1}},{"name":"b","pattern":"[^a]|","definition":{"routing-key":[1e3]}}]}`)
	f.Add(`{"queues":[{"name":"a","type":"quorum","arguments":{"x":{"y":[-0.0]}}}],"bindings":[{"source":"","destination":"a","destination_type":"queue","routing_key":"a"}]}`)
	f.Add("\xff\xfe{\x00}\x00")
	f.Fuzz(func(t *testing.T, file string) {
		b := sim.New()
		if b.LoadDefinitions([]byte(file)) != nil {
			require.Equal(t, sim.New().Definitions(), b.Definitions())
			require.Empty(t, b.Warnings())
			return
		}
		for _, w := range b.Warnings() {
			require.NotContains(t, w.String(), "\x1b")
		}
		exported := string(b.Definitions())
		require.Equal(t, exported, string(loaded(t, exported).Definitions()))
	})
}

// largeDefinitions has queues that are each bound, dead-letter, and match one of the policies.
func largeDefinitions(queues, policies int) []byte {
	var qs, bindings, ps []string
	for i := range queues {
		name := fmt.Sprintf("team%d.queue%d", i%policies, i)
		qs = append(qs, fmt.Sprintf(`{"name": %q, "arguments": {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "team0.queue0"}}`, name))
		bindings = append(bindings, fmt.Sprintf(`{"source": "amq.topic", "destination": %q, "destination_type": "queue", "routing_key": %[1]q}`, name))
	}
	for i := range policies {
		ps = append(ps, fmt.Sprintf(`{"name": "team%d", "pattern": "^team%[1]d\\.", "apply-to": "queues", "definition": {"max-length": 1000}}`, i))
	}
	return fmt.Appendf(nil, `{"queues": [%s], "bindings": [%s], "policies": [%s]}`, strings.Join(qs, ","), strings.Join(bindings, ","), strings.Join(ps, ","))
}

// BenchmarkDefinitions loads and checks files with 100 policies. A ratio of 10 is linear.
func BenchmarkDefinitions(b *testing.B) {
	small, large := largeDefinitions(1000, 100), largeDefinitions(10_000, 100)
	timed := func(file []byte) time.Duration {
		start := time.Now()
		broker := sim.New()
		require.NoError(b, broker.LoadDefinitions(file))
		require.Empty(b, broker.Warnings())
		return time.Since(start)
	}
	var smallTime, largeTime time.Duration
	for b.Loop() {
		for range 10 { // so that both sides make as much garbage
			smallTime += timed(small)
		}
		largeTime += timed(large)
	}
	b.ReportMetric(10*float64(largeTime)/float64(smallTime), "10000/1000")
	b.ReportMetric(float64(largeTime.Milliseconds())/float64(b.N), "ms/10000-queues")
}

func TestDefinitionsThatSetOffALoopLoadWholeAndSaySo(t *testing.T) {
	testlimit.Set(t, &engine.LoopCopies, 1000)
	const file = `{"queues": [{"name": "new"}], "policies": [
		{"name": "empty", "pattern": "^[0-9]", "definition": {"max-length": 0, "dead-letter-exchange": "amq.fanout"}}]}`
	b := newRig(t, sim.WithTraceLimit(0))
	for i := range 12 {
		b.declare(fmt.Sprintf("%02d", i), nil)
		require.NoError(t, b.Bind(fmt.Sprintf("%02d", i), "amq.fanout", "", nil))
	}
	b.publish("11", "a") // the others have the policy by then
	require.ErrorContains(t, b.LoadDefinitions([]byte(file)), "the file was loaded, but under its policies dead letters multiplied in a loop")
	b.holds("new")
}

func TestAQueueThatTheFilesPolicyExpiresDoesNotStopTheLoadHalfWay(t *testing.T) {
	b := sim.New(sim.WithProfile(sim.RabbitMQ43)) // where a new policy does not renew a quorum queue
	require.NoError(t, b.DeclareQueue("q", sim.Table{"x-queue-type": "quorum"}))
	require.NoError(t, b.Advance(time.Hour))
	require.NoError(t, b.LoadDefinitions([]byte(`{"policies": [{"name": "p", "pattern": "^q$", "definition": {"expires": 1000}}],
		"queues": [{"name": "q", "arguments": {"x-max-length": -1}}, {"name": "last"}]}`)))
	_, err := b.Peek("last")
	require.NoError(t, err)
	require.Equal(t, []string{"no-effect"}, warningCodes(b))
}
