package server_test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
)

func TestNodeChecksPasswords(t *testing.T) {
	n := newNode(t)
	n.refusesPassword("app", "wrong")
	n.refusesPassword("nobody", "app")
	n.refusesLogin("app", "app", "w", "NOT_ALLOWED - access to vhost 'w' refused for user 'app'")

	for algorithm, hash := range map[string]string{ // each is of the password "app", with the salt "salt"
		"sha256": "c2FsdLzK3gMyiJ3PTW2ArTQMtBBaHJCcdEcQ15E/bJLM9RqY",
		"sha512": "c2FsdO42Dg3+pwti+TSynesvkviCUJ3aV9sjQBnaulpSwFJp/M6jG+C59vQjoE3wPjcAfIhW6k4mgrd2zECdh1O0FxM=",
		"md5":    "c2FsdFMv09jo4BXFJhDwOqX3gc8=",
	} {
		n.play(`guest PUT users/app {"tags":"","password_hash":"` + hash + `","hashing_algorithm":"rabbit_password_hashing_` + algorithm + `"} => 204`)
		n.connect("app")
		n.refusesPassword("app", "wrong")
	}
	n.play(`guest PUT users/app {"tags":""} => 204`)
	n.refusesPassword("app", "app")
	n.play(`guest PUT users/app {"tags":"","password":""} => 204`)
	n.refusesPassword("app", "")
}

func TestNodeChecksEachOperation(t *testing.T) {
	n := newNode(t)
	for _, name := range []string{"c", "w", "r", "x"} {
		require.Empty(t, n.refusal("guest", declares(name, nil)))
		require.Empty(t, n.refusal("guest", declaresExchange(name, nil)))
	}
	get := func(queue string) step {
		return func(ch *amqp.Channel) error { _, _, err := ch.Get(queue, true); return err }
	}
	consume := func(queue string) step {
		return func(ch *amqp.Channel) error {
			_, err := ch.Consume(queue, "", true, false, false, false, nil)
			return err
		}
	}
	purge := func(queue string) step {
		return func(ch *amqp.Channel) error { _, err := ch.QueuePurge(queue, false); return err }
	}
	remove := func(queue string) step {
		return func(ch *amqp.Channel) error { _, err := ch.QueueDelete(queue, false, false, false); return err }
	}
	for _, tc := range []struct {
		name  string
		step  step
		lacks string
	}{
		{"declare", declares("c1", nil), ""},
		{"declare another", declares("x1", nil), "configure access to queue 'x1'"},
		{"declare one that exists", declares("x", nil), "configure access to queue 'x'"},
		{"declare a server-named one", declares("", nil), "configure access to queue 'amq.gen-"},
		{"passive declare", func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclarePassive("x", true, false, false, false, nil)
			return err
		}, ""},
		{"passive exchange", func(ch *amqp.Channel) error {
			return ch.ExchangeDeclarePassive("x", "topic", true, false, false, false, nil)
		}, ""},
		{"dead letters", declares("cr", amqp.Table{"x-dead-letter-exchange": "w"}), ""},
		{"dead letters from", declares("c2", amqp.Table{"x-dead-letter-exchange": "w"}), "read access to queue 'c2'"},
		{"dead letters to", declares("cr2", amqp.Table{"x-dead-letter-exchange": ""}), "write access to exchange 'amq.default'"},
		{"exchange", declaresExchange("x1", nil), "configure access to exchange 'x1'"},
		{"alternate", declaresExchange("cr", amqp.Table{"alternate-exchange": "w"}), ""},
		{"alternate from", declaresExchange("c2", amqp.Table{"alternate-exchange": "w"}), "read access to exchange 'c2'"},
		{"alternate to", declaresExchange("cr2", amqp.Table{"alternate-exchange": "x"}), "write access to exchange 'x'"},
		{"publish", publishes("w", "k", text("")), ""},
		{"publish elsewhere", publishes("r", "k", text("")), "write access to exchange 'r'"},
		{"publish to none", publishes("missing", "k", text("")), "write access to exchange 'missing'"},
		{"publish to the default", publishes("", "w", text("")), "write access to exchange 'amq.default'"},
		{"get", get("r"), ""},
		{"get another", get("w"), "read access to queue 'w'"},
		{"consume", consume("r"), ""},
		{"consume another", consume("missing"), "read access to queue 'missing'"},
		{"purge", purge("r"), ""},
		{"purge another", purge("c"), "read access to queue 'c'"},
		{"bind", binds("w", "k", "r"), ""},
		{"bind to", binds("x", "k", "x"), "write access to queue 'x'"},
		{"bind from", binds("w", "k", "x"), "read access to exchange 'x'"},
		{"unbind", func(ch *amqp.Channel) error { return ch.QueueUnbind("w", "k", "x", nil) }, "read access to exchange 'x'"},
		{"bind an exchange", func(ch *amqp.Channel) error { return ch.ExchangeBind("x", "k", "r", false, nil) }, "write access to exchange 'x'"},
		{"delete", remove("c"), ""},
		{"delete another", remove("missing"), "configure access to queue 'missing'"},
		{"delete an exchange", func(ch *amqp.Channel) error { return ch.ExchangeDelete("x", false, false) }, "configure access to exchange 'x'"},
	} {
		if got := n.refusal("app", tc.step); tc.lacks == "" {
			assert.Empty(t, got, tc.name)
		} else {
			assert.Regexp(t, `^ACCESS_REFUSED - `+tc.lacks+`\S* in vhost 'v' refused for user 'app'$`, got, tc.name)
		}
	}
}

func TestNodeChecksTopics(t *testing.T) {
	n := newNode(t)
	n.play(`
		guest PUT permissions/v/app {"configure":".*","write":".*","read":"^(?!secret)"} => 204
		guest PUT topic-permissions/v/app {"exchange":"amq.topic","write":"^{username}[.]","read":"^{vhost}[.]"} => 201
		guest PUT topic-permissions/v/app {"exchange":"amq.direct","write":"","read":""} => 204
		guest PUT queues/v/q {"durable":true} => 201`)
	const where = "' in exchange 'amq.topic' in vhost 'v' refused for user 'app'"
	assert.Empty(t, n.refusal("app", publishes("amq.topic", "app.a", text(""))))
	assert.Equal(t, "ACCESS_REFUSED - write access to topic 'v.a"+where, n.refusal("app", publishes("amq.topic", "v.a", text(""))))
	assert.Empty(t, n.refusal("app", binds("q", "v.#", "amq.topic")))
	assert.Equal(t, "ACCESS_REFUSED - read access to topic '#"+where, n.refusal("app", binds("q", "#", "amq.topic")))
	assert.Empty(t, n.refusal("app", publishes("amq.direct", "any", text(""))), "it is not a topic exchange")
	assert.Contains(t, n.refusal("app", binds("q", "", "secrets")), "read access to exchange 'secrets'")
	copied := n.refusal("app", publishes("amq.topic", "app.a", amqp.Publishing{Headers: amqp.Table{"CC": []any{"other"}}}))
	if n.profile == sim.RabbitMQ313 {
		assert.Empty(t, copied)
	} else {
		assert.Equal(t, "ACCESS_REFUSED - write access to topic 'other"+where, copied)
	}

	n.play(`guest DELETE topic-permissions/v/app/amq.topic => 204`)
	assert.Empty(t, n.refusal("app", publishes("amq.topic", "v.a", text(""))))
}

func TestNodeLetsOnlyAnImpersonatorNameAnotherUser(t *testing.T) {
	n := newNode(t)
	forged := publishes("amq.topic", "", amqp.Publishing{UserId: "other"})
	n.play(`guest PUT permissions/v/app {"configure":"","write":".*","read":""} => 204`)
	assert.Equal(t, "PRECONDITION_FAILED - user_id property set to 'other' but authenticated user was 'guest'", n.refusal("guest", forged))
	n.play(`guest PUT users/app {"password":"app","tags":"impersonator"} => 204`)
	assert.Empty(t, n.refusal("app", forged))
}

func TestNodeClosesTheConnectionsOfADeletedUser(t *testing.T) {
	n := newNode(t)
	closed, other := n.connect("app").NotifyClose(make(chan *amqp.Error, 1)), n.channel("guest")
	n.play(`
		guest GET connections/username/app => 200 "app"
		guest DELETE users/app => 204
		guest GET vhosts/v/permissions?columns=user => 200 [{"user":"guest"}]`)
	assert.Equal(t, "CONNECTION_FORCED - user 'app' is deleted", receive(t, closed).Reason)
	assert.NoError(t, other.Qos(0, 0, false))
}

func TestNodeLimits(t *testing.T) {
	t.Run("connections", func(t *testing.T) {
		n := newNode(t)
		n.play(`guest PUT user-limits/app/max-connections {"value":1} => 204`)
		n.connect("app")
		n.play(`guest GET connections/username/app => 200 "app"`)
		n.refusesLogin("app", "app", "v", "NOT_ALLOWED - connection refused for user 'app': user connection limit (1) is reached")
		n.play(`guest PUT vhost-limits/v/max-connections {"value":1} => 204`)
		n.refusesLogin("guest", "guest", "v", "NOT_ALLOWED - access to vhost 'v' refused for user 'guest': connection limit (1) is reached")
		n.play(`guest PUT vhost-limits/v/max-connections {"value":-1} => 204`)
		n.connect("guest")
	})
	t.Run("channels", func(t *testing.T) {
		n := newNode(t)
		n.play(`guest PUT user-limits/app/max-channels {"value":1} => 204`)
		n.channel("app")
		n.play(`app GET channels?columns=number => 200 [{"number":1}]`)
		second := n.connect("app")
		closed := second.NotifyClose(make(chan *amqp.Error, 1))
		_, err := second.Channel()
		require.Error(t, err)
		assert.Regexp(t, `^NOT_ALLOWED - number of channels opened for user '\w+@\w+' has reached the maximum allowed user limit of \(1\)$`, receive(t, closed).Reason)
	})
	t.Run("queues", func(t *testing.T) {
		n := newNode(t)
		n.play(`guest PUT vhost-limits/v/max-queues {"value":1} => 204`)
		assert.Empty(t, n.refusal("app", declares("c1", nil)))
		assert.Empty(t, n.refusal("app", declares("c1", nil)))
		assert.Equal(t, "PRECONDITION_FAILED - cannot declare queue 'c2': queue limit in vhost 'v' (1) is reached", n.refusal("app", declares("c2", nil)))
		n.play(`
			guest PUT queues/v/c2 {"durable":true} => 400 queue limit in vhost 'v' (1) is reached
			guest DELETE vhost-limits/v/max-queues => 204
			guest PUT queues/v/c2 {"durable":true} => 201`)
	})
}

func TestNodeEnforcesWhatDefinitionsSetUp(t *testing.T) {
	n := newNode(t)
	n.play(`guest POST definitions {"users":[{"name":"maker","password":"maker","tags":[]}],` +
		`"permissions":[{"user":"maker","vhost":"v","configure":"^m","write":"","read":""}],` +
		`"parameters":[{"component":"vhost-limits","vhost":"v","name":"limits","value":{"max-queues":1}}]} => 204`)
	n.refusesPassword("maker", "wrong")
	n.refusesPassword("nobody", "maker")
	n.refusesLogin("maker", "maker", "w", "NOT_ALLOWED - access to vhost 'w' refused for user 'maker'")
	assert.Equal(t, "ACCESS_REFUSED - configure access to queue 'x' in vhost 'v' refused for user 'maker'", n.refusal("maker", declares("x", nil)))
	assert.Empty(t, n.refusal("maker", declares("m1", nil)))
	assert.Equal(t, "PRECONDITION_FAILED - cannot declare queue 'm2': queue limit in vhost 'v' (1) is reached", n.refusal("maker", declares("m2", nil)))
	n.play(`
		maker GET users => 401
		nobody GET users => 401`)
}

func TestNodeAnswersProbesWithoutCredentials(t *testing.T) {
	n := newNode(t)
	if n.profile == sim.RabbitMQ313 || n.profile == sim.RabbitMQ41 {
		t.Skip("it lacks some of these, or fails them")
	}
	n.play(`
		nobody GET version => 200
		nobody GET health/checks/is-in-service => 200
		nobody GET health/checks/ready-to-serve-clients => 200
		nobody GET health/checks/below-node-connection-limit => 200
		nobody GET health/checks/reached-target-cluster-size => 200
		nobody GET health/checks/alarms => 401`)
}
