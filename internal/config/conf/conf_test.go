package conf_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
	"github.com/rabbitsim/rabbitsim/internal/engine/profile"
)

const sample = `# the shop's broker
default_user = $(SEED_USER)
default_pass = 'se#cret'  # quoted
default_vhost = $(default_queue_type)-shop
default_queue_type = quorum
consumer_timeout = later
	consumer_timeout=60000 # the last one counts
frame_max = 64KB
heartbeat = 0
log.console = $(NOT_SET)
log.console = true
auth_mechanisms.2 = EXTERNAL
auth_mechanisms.1 = PLAIN
ssl_options.verify = verify_peer
deprecated_features.permit.global_qos = false
deprecated_features.permit.ram_node_type = false
management.load_definitions = definitions.json
`

func read(text string) (*conf.Config, error) {
	c, err := conf.Read(func(name string) (string, bool) { return "ann", name == "SEED_USER" }, conf.File{Data: []byte(text)})
	if err != nil {
		return nil, err
	}
	return c, c.Usable(&profile.RabbitMQ42)
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", " \r\n"), strings.TrimSpace(sample)} {
		c, err := read(text)
		require.NoError(t, err)
		assert.Equal(t, []string{"ann", "se#cret", "quorum-shop", "definitions.json"}, []string{c.User, c.Password, c.VHost, c.Definitions})
		assert.EqualValues(t, 60_000, c.ConsumerTimeout)
		assert.Equal(t, 65_536, *c.FrameMax)
		assert.Zero(t, *c.Heartbeat)
		assert.Nil(t, c.ChannelMax)
		assert.Equal(t, []string{"PLAIN", "EXTERNAL"}, c.Mechanisms)
		assert.Equal(t, conf.TLS{Verify: true, Require: true}, c.TLS)
		assert.Equal(t, map[string]bool{"global_qos": false}, c.Permits)
		assert.Equal(t, []string{"log.console", "deprecated_features.permit.ram_node_type"}, c.PassedOver)
	}
}

func TestMistakesAreNamedWithoutThePassword(t *testing.T) {
	for text, want := range map[string]string{
		"\ndefault_pass hunter2":             `line 2: expected "key = value"`,
		"default_pass =\u00a0hunter2":        "no-break",
		"default_pass: hunter2":              `expected "key = value"`,
		"default_pass = #hunter2":            "needs single quotes",
		"default_pass\u00a0= hunter2":        "no-break",
		"default_pass = hunter2\xe9":         "not UTF-8",
		"default_pass = encrypted:hunter2":   "encrypted",
		"default_pass = hunter2$(TYPO)":      "uses $(TYPO)",
		"default_user = $(default_user)":     "uses $(default_user)",
		"consumer_timeout = 30m":             `consumer_timeout is "30m", and must be a whole number`,
		"consumer_timeout = 0":               "of 1 or more",
		"max_message_size = 536870913":       "to 536870912",
		"default_queue_type = lazy":          "one of classic, quorum, stream",
		"definitions.import_backend = https": "must be one of local_filesystem",
		"include conf.d/*.conf":              "not followed",
		"[{rabbit, [{heartbeat, 5}]}].":      "not the format of rabbitmq.conf",
		strings.Repeat("#", conf.MaxSize+1):  "larger than the limit",
		"consumer_timout = 5":                "did you mean consumer_timeout?",
		"default_pass = 'hunter2' x":         "more text after the quote",
		"cluster_name = " + strings.Repeat("x", 4000) + "\ndefault_user = " + strings.Repeat("$(cluster_name)", 1000): "grows past the limit",
	} {
		_, err := read(text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestSoundSettingsAreRead(t *testing.T) {
	c, err := read(`cluster_name = $( SEED_USER )
default_vhost = $(cluster_name)-shop
default_user = $(default_vhost)
default_pass = '''it's # mine'''
default_queue_type = rabbit_quorum_queue
ssl_cert_login_from = subject_alternative_name
frame_max = 0`)
	require.NoError(t, err)
	assert.Equal(t, []string{"ann-shop", "it's # mine", "quorum", "subject_alternative_name"}, []string{c.User, c.Password, c.DefaultQueueType, c.LoginFrom})
	assert.Zero(t, *c.FrameMax)
	assert.Empty(t, c.Mistakes(&profile.RabbitMQ42))
}

func TestEachVersionHasItsOwnSettings(t *testing.T) {
	c, err := read("classic_queue.default_version = 1")
	require.NoError(t, err, "one version boots with it")
	assert.Empty(t, c.Mistakes(&profile.RabbitMQ313))
	assert.Len(t, c.Mistakes(&profile.RabbitMQ42), 1)
}

func TestPlugins(t *testing.T) {
	plugins, err := conf.ReadPlugins(conf.File{Data: []byte("% ours\r\n[rabbitmq_management,\r\n 'rabbitmq_random_exchange'].\r\n")})
	require.NoError(t, err)
	assert.Equal(t, []string{"rabbitmq_management", "rabbitmq_random_exchange"}, plugins.Names)
	for _, text := range []string{"[a]", "a, b", "[a b].", "[a,]."} {
		_, err := conf.ReadPlugins(conf.File{Data: []byte(text)})
		assert.ErrorContains(t, err, "ends with a full stop", text)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Add("[rabbitmq_management].")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = conf.ReadPlugins(conf.File{Data: []byte(text)})
		c, err := read(text)
		if err != nil || strings.ContainsAny(text, "\r\x00") || !strings.Contains(text, "\n") || !utf8.ValidString(text) {
			return
		}
		twice, err := read(text + "\n" + text)
		require.NoError(t, err)
		require.Equal(t, []any{c.User, c.Password, c.Used, c.PassedOver}, []any{twice.User, twice.Password, twice.Used, twice.PassedOver}, "a setting that is repeated changes nothing")
	})
}
