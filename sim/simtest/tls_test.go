package simtest_test

import (
	"errors"
	"fmt"
	"net"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/server"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func configured(t *testing.T, text string) sim.Option {
	option, passedOver, err := sim.ParseConfig(text)
	require.NoError(t, err)
	require.Empty(t, passedOver)
	return option
}

func TestTLS(t *testing.T) {
	b := simtest.New(t, simtest.WithTLS())
	require.Contains(t, b.URL(), "amqps://")
	_, err := amqp.Dial(b.URL())
	assert.ErrorContains(t, err, "certificate", "a client that does not trust it")

	for _, dial := range []func(string, string) (net.Conn, error){nil, b.Dial} {
		conn, err := amqp.DialConfig(b.URL(), amqp.Config{TLSClientConfig: b.TLSConfig(""), Dial: dial})
		require.NoError(t, err)
		ch, err := conn.Channel()
		require.NoError(t, err)
		fill(t, b, "q", nil)
		require.NoError(t, ch.Publish("", "q", false, false, amqp.Publishing{}))
	}
	b.AwaitReady("q", 2)
}

func TestExternalTakesTheUserFromTheCertificate(t *testing.T) {
	for config, user := range map[string]string{"": `CN=ann\, billing`, "ssl_cert_login_from = common_name": "ann, billing"} {
		b := simtest.New(t, simtest.WithTLS(), configured(t, config))
		_, err := amqp.DialTLS_ExternalAuth(b.URL(), b.TLSConfig(""))
		assert.ErrorIs(t, err, amqp.ErrSASL)
		stranger := b.TLSConfig("")
		stranger.Certificates = simtest.New(t, simtest.WithTLS()).TLSConfig("eve").Certificates
		_, err = amqp.DialTLS_ExternalAuth(b.URL(), stranger)
		assert.Error(t, err)

		_, err = amqp.DialTLS_ExternalAuth(b.URL(), b.TLSConfig("ann, billing"))
		require.NoError(t, err)
		assert.Equal(t, user, b.Connections()[0].User)
	}
}

func TestTLSSaysWhereItCannotBeUsed(t *testing.T) {
	failures, _ := record(func(b *simtest.Broker) { b.TLSConfig("") })
	assert.Contains(t, failures, "needs the option WithTLS")
	synctest.Test(t, func(t *testing.T) {
		failures, _ := record(func(*simtest.Broker) {}, simtest.WithTLS())
		assert.Contains(t, failures, "needs a socket")
	})
	time.Sleep(200 * time.Millisecond) // a bubble that has not been left has a watcher by now, for the leak check to find
}

func TestConfigurationChangesWhatAClientSees(t *testing.T) {
	b := simtest.New(t, simtest.WithServer(server.WithSettleTime(0)), configured(t, `
		consumer_timeout = 90000
		default_queue_type = quorum
		max_message_size = 10
		heartbeat = 7
		frame_max = 16KB
		channel_max = 3
		deprecated_features.permit.transient_nonexcl_queues = false`))
	conn, ch := open(t, b, "", "q")
	assert.Equal(t, []any{7 * time.Second, 16384, uint16(3)}, []any{conn.Config.Heartbeat, conn.Config.FrameSize, conn.Config.ChannelMax})
	assert.Equal(t, "quorum", b.Queues()[0].Type)
	assert.ErrorContains(t, b.DeclareQueue("t", sim.Table{"x-queue-type": "classic"}, sim.Transient), "not permitted per the configuration")
	_, err := b.Publish("", "q", sim.Message{Body: make([]byte, 11)})
	assert.ErrorContains(t, err, "message size 11 is larger than configured max size 10")

	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	fill(t, b, "q", nil, "held")
	_, _, err = ch.Get("q", false)
	require.NoError(t, err)
	b.Advance(89 * time.Second)
	b.AssertUnacked("q", 1)
	b.Advance(time.Second)
	assert.Contains(t, (<-closed).Reason, "Timeout value used: 90000 ms")

	assert.NoError(t, simtest.New(t, sim.WithProfile(sim.RabbitMQ43), configured(t, "deprecated_features.permit.transient_nonexcl_queues = true")).
		DeclareQueue("t", nil, sim.Transient))
	_, passedOver, err := sim.ParseConfig("log.console = true\nload_definitions = d.json")
	require.NoError(t, err)
	assert.Equal(t, []string{"log.console", "load_definitions"}, passedOver)
}

func TestAFrameMaxOfZeroIsNoLimit(t *testing.T) {
	b := simtest.New(t, configured(t, "frame_max = 0"))
	conn, err := amqp.DialConfig(b.URL(), amqp.Config{Dial: b.Dial, FrameSize: -1}) // the client asks for no limit either
	require.NoError(t, err)
	ch, err := conn.Channel()
	require.NoError(t, err)
	fill(t, b, "q", nil)
	require.NoError(t, ch.Publish("", "q", false, false, amqp.Publishing{Body: make([]byte, 1<<20)}))
	d, _, err := ch.Get("q", true)
	require.NoError(t, err)
	assert.Len(t, d.Body, 1<<20)
	assert.Zero(t, conn.Config.FrameSize)
}

func TestASettingThatOnlyAnotherVersionTakesIsAWarning(t *testing.T) {
	old, _, err := sim.ParseConfig("classic_queue.default_version = 1")
	require.NoError(t, err)
	assert.Empty(t, sim.New(old, sim.WithProfile(sim.RabbitMQ313)).Warnings())
	warnings := sim.New(old).Warnings()
	require.Len(t, warnings, 1)
	assert.Equal(t, "import-refused", warnings[0].Code)
}

func TestAnOldClientsSmallFramesPassOnlyOn313(t *testing.T) {
	for profile, passes := range map[sim.Profile]bool{sim.RabbitMQ313: true, sim.RabbitMQ41: false} {
		_, err := amqp.DialConfig(simtest.New(t, sim.WithProfile(profile)).URL(), amqp.Config{FrameSize: 4096})
		assert.Equal(t, passes, err == nil, "%v: %v", profile, err)
	}
}

func TestStrictAuthKnowsACertificatesUser(t *testing.T) {
	b := simtest.New(t, simtest.WithTLS(), sim.WithStrictAuth())
	_, err := amqp.DialTLS_ExternalAuth(b.URL(), b.TLSConfig("ann"))
	assert.ErrorIs(t, err, amqp.ErrCredentials)
	assert.Contains(t, fmt.Sprint(b.Warnings()), "CN=ann")

	require.NoError(t, errors.Join(b.SetUser(sim.User{Name: "CN=ann"}), b.SetPermission(sim.Permission{User: "CN=ann"})))
	_, err = amqp.DialTLS_ExternalAuth(b.URL(), b.TLSConfig("ann"))
	assert.NoError(t, err)
}
