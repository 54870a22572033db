package sim_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/scenario"
)

func withApp(t *testing.T, options ...sim.Option) *sim.Broker {
	b := sim.New(options...)
	require.NoError(t, b.SetUser(sim.User{Name: "app", Password: "hunter2", Tags: []string{"management"}}))
	require.NoError(t, b.SetPermission(sim.Permission{User: "app", Configure: "^app", Write: "^amq.topic$", Read: "^app"}))
	return b
}

func publishAs(t *testing.T, b *sim.Broker, user, exchange, key string) error {
	ch, err := b.ChannelAs(user)
	require.NoError(t, err)
	_, err = ch.Publish(exchange, key, sim.Message{Body: []byte("m")})
	return err
}

func lastWarning(t *testing.T, b *sim.Broker) sim.Warning {
	all := b.Warnings()
	require.NotEmpty(t, all)
	return all[len(all)-1]
}

func TestARefusalNamesThePatternAndTheName(t *testing.T) {
	b := withApp(t)
	require.NoError(t, b.SetTopicPermission(sim.TopicPermission{User: "app", Exchange: "amq.topic", Write: "^{username}-"}))
	require.NoError(t, publishAs(t, b, "app", "amq.topic", "app-1"))
	require.Empty(t, b.Warnings())

	require.ErrorIs(t, publishAs(t, b, "app", "", "q"), sim.ErrAccessRefused)
	assert.Equal(t, "access-refused", lastWarning(t, b).Code)
	assert.Contains(t, lastWarning(t, b).Cause, "its write pattern `^amq.topic$` does not match exchange \"amq.default\"")

	require.ErrorIs(t, publishAs(t, b, "app", "amq.topic", "other"), sim.ErrAccessRefused)
	assert.Contains(t, lastWarning(t, b).Cause, "write pattern `^app-` does not match the routing key \"other\"")
	require.NoError(t, b.DeleteTopicPermission("app", "amq.topic"))
	require.NoError(t, publishAs(t, b, "app", "amq.topic", "other"))

	require.NoError(t, b.DeletePermission("app"))
	_, err := b.ChannelAs("app")
	require.ErrorIs(t, err, sim.ErrNotAllowed)
	assert.Contains(t, lastWarning(t, b).Cause, `no permissions in vhost "/"`)
}

func TestWhateverCouldRefuseSomebodyEndsAnOpenBroker(t *testing.T) {
	load := func(file string) func(*sim.Broker) error {
		return func(b *sim.Broker) error { return b.LoadDefinitions([]byte(file)) }
	}
	for name, tc := range map[string]struct {
		setUp func(*sim.Broker) error
		open  bool
	}{
		"a queue":          {load(`{"users":[],"queues":[{"name":"q"}]}`), true},
		"a vhost's limit":  {func(b *sim.Broker) error { return b.SetVHostLimits(sim.Limits{"max-queues": 1}) }, true},
		"a user":           {func(b *sim.Broker) error { return b.SetUser(sim.User{Name: "app"}) }, false},
		"a user in a file": {load(`{"users":[{"name":"app","password":"p","tags":[]}]}`), false},
		"a permission":     {func(b *sim.Broker) error { return b.SetPermission(sim.Permission{User: "guest", Read: "^a"}) }, false},
		"a topic permission": {func(b *sim.Broker) error {
			return b.SetTopicPermission(sim.TopicPermission{User: "guest", Exchange: "x"})
		}, false},
		"no permission": {func(b *sim.Broker) error { return b.DeletePermission("guest") }, false},
		"no guest":      {func(b *sim.Broker) error { return b.DeleteUser("guest") }, false},
	} {
		b := sim.New()
		require.NoError(t, tc.setUp(b), name)
		_, err := b.ChannelAs("stranger")
		assert.Equal(t, tc.open, err == nil, "%s: %v", name, err)
		assert.NoError(t, publishAs(t, b, "", "amq.topic", "k"), "%s: the test's own channel", name)
	}
}

func TestLimitsBindChannelsMadeFromGo(t *testing.T) {
	b := withApp(t)
	require.NoError(t, b.SetUser(sim.User{Name: "app", Limits: sim.Limits{"max-channels": 1}}))
	first, err := b.ChannelAs("app")
	require.NoError(t, err)
	_, err = b.ChannelAs("app")
	require.ErrorIs(t, err, sim.ErrNotAllowed)
	assert.Equal(t, "limit-reached", lastWarning(t, b).Code)

	require.NoError(t, b.SetVHostLimits(sim.Limits{"max-connections": 1}))
	_, err = b.Channel()
	require.ErrorIs(t, err, sim.ErrNotAllowed)

	require.NoError(t, b.DeleteUser("app"))
	require.ErrorIs(t, first.Err(), sim.ErrConnectionForced)
	_, err = b.Channel()
	require.NoError(t, err)
}

func TestTheFirstUserAndVHostCanBeNamed(t *testing.T) {
	b := sim.New(sim.WithStrictAuth(), sim.WithDefaultUser("root", "p"), sim.WithDefaultVHost("shop"))
	assert.Equal(t, []string{"shop"}, b.VHosts())
	assert.Equal(t, []sim.User{{Name: "root", Tags: []string{"administrator"}}}, b.Users())
	require.NoError(t, publishAs(t, b, "", "amq.topic", "k"))
	other, err := b.VHost("other")
	require.NoError(t, err)
	require.NoError(t, publishAs(t, other, "root", "amq.topic", "k"))
	_, err = b.ChannelAs("guest")
	require.ErrorIs(t, err, sim.ErrNotAllowed)
}

func TestBadUsersAndPermissionsChangeNothing(t *testing.T) {
	b := withApp(t, sim.WithStrictAuth())
	before := b.Definitions()
	for want, err := range map[string]error{
		"1 to 255 bytes":             b.SetUser(sim.User{}),
		"not base64":                 b.SetUser(sim.User{Name: "app", PasswordHash: "hunter2!"}),
		"sha256, sha512 or md5":      b.SetUser(sim.User{Name: "app", PasswordHash: "YWJj", HashingAlgorithm: "bcrypt"}),
		"not both":                   b.SetUser(sim.User{Name: "app", Password: "hunter2", PasswordHash: "YWJj"}),
		"or max-channels":            b.SetUser(sim.User{Name: "app", Limits: sim.Limits{"max-queues": 1}}),
		"or max-queues":              b.SetVHostLimits(sim.Limits{"max-connections": 1, "max-users": 1}),
		"the read permission":        b.SetPermission(sim.Permission{User: "app", Read: "("}),
		`"nobody" does not exist`:    b.SetPermission(sim.Permission{User: "nobody"}),
		"no user 'nobody'":           b.DeleteUser("nobody"),
		"no topic permission":        b.DeleteTopicPermission("app", "x"),
		`"password" must be text`:    b.LoadDefinitions([]byte(`{"users":[{"name":"a","tags":[]},{"name":"b","tags":[],"password":["hunter2"]}]}`)),
		`user "b": the password has`: b.LoadDefinitions([]byte(`{"users":[{"name":"b","tags":[],"password_hash":"hunter2!"}]}`)),
		`"c": there is no such user`: b.LoadDefinitions([]byte(`{"users":[{"name":"b","tags":[]}],"permissions":[{"user":"c","configure":"","write":"","read":""}]}`)),
	} {
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.Equal(t, string(before), string(b.Definitions()))
}

func TestUsersSurviveAnExport(t *testing.T) {
	b, copied := withApp(t, sim.WithStrictAuth()), sim.New(sim.WithStrictAuth())
	require.NoError(t, b.SetUser(sim.User{Name: "app", Password: "hunter2", Limits: sim.Limits{"max-channels": 2}}))
	require.NoError(t, b.SetTopicPermission(sim.TopicPermission{User: "app", Exchange: "amq.topic", Write: "^a"}))
	require.NoError(t, b.SetVHostLimits(sim.Limits{"max-queues": 3}))
	require.NoError(t, copied.LoadDefinitions(b.Definitions()))
	assert.Equal(t, string(b.Definitions()), string(copied.Definitions()))
	assert.Equal(t, b.Users(), copied.Users())
	require.ErrorIs(t, publishAs(t, copied, "app", "amq.topic", "b"), sim.ErrAccessRefused)
	assert.NotContains(t, string(b.Definitions()), "hunter2")
}

func TestNoPasswordOrHashIsRecorded(t *testing.T) {
	const hash = "c2VjcmV0LWhhc2gh"
	b := sim.New(sim.WithStrictAuth())
	transcript := scenario.Transcribe(b)
	require.NoError(t, b.LoadDefinitions([]byte(`{"users":[{"name":"a","tags":[],"password":"hunter2"},{"name":"b","tags":[],"password_hash":"`+hash+`"}]}`)))
	require.NoError(t, b.SetPermission(sim.Permission{User: "b"}))
	require.ErrorIs(t, publishAs(t, b, "b", "amq.topic", "k"), sim.ErrAccessRefused)
	require.NoError(t, b.DeleteUser("b"))
	recorded := fmt.Sprint(b.Trace(), b.Warnings(), b.Users(), transcript)
	assert.Contains(t, recorded, "write access to exchange 'amq.topic'")
	assert.NotContains(t, recorded, "hunter2")
	assert.NotContains(t, recorded, hash)
}
