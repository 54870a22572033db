package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheckTakesTheFilesOfANode(t *testing.T) {
	saveScenarios(t, map[string]string{
		"etc/rabbitmq.conf":    "management.load_definitions = /etc/rabbitmq/definitions.json\ndefault_policies.operator.cap.vhost_pattern = ^shop\n",
		"etc/conf.d/cap.conf":  "default_policies.operator.cap.max_length = 7\n",
		"etc/enabled_plugins":  "[rabbitmq_management,rabbitmq_random_exchange].",
		"etc/definitions.json": `{"vhosts": [{"name": "shop"}], "queues": [{"name": "q", "vhost": "shop"}], "exchanges": [{"name": "x", "vhost": "shop", "type": "x-random"}]}`,
		"guest.json":           `{"vhosts": [{"name": "/"}], "permissions": [{"user": "guest", "vhost": "/", "configure": "", "write": "", "read": ""}]}`,
		"few/enabled_plugins":  "[rabbitmq_managemen].",
		"old.conf":             "classic_queue.default_version = 1\n",
		"outer.conf":           "include old*.conf\n",
		"quoted.conf":          `default_pass = "hunter2"`,
	})
	for _, tc := range []struct {
		args   string
		status int
		says   string
	}{
		{"etc", 0, `x-max-length=7, from operator policy "cap"`},
		{"etc/rabbitmq.conf guest.json", 2, `user "guest": there is no such user`},
		{"few", 1, "did you mean rabbitmq_management?"},
		{"few/enabled_plugins etc/definitions.json", 2, "needs the plugin rabbitmq_random_exchange"},
		{"old.conf --profile 3.13", 0, "warnings: 0"},
		{"old.conf --from 3.13 --profile 4.2", 1, "upgrade-refused: 3.13 boots with the configuration, and 4.2 does not"},
		{"outer.conf", 2, "old.conf:1:1"},
		{"quoted.conf", 1, "default_pass has its value in double quotes"},
	} {
		out, status := shown(t, nil, strings.Fields("check "+tc.args)...)
		assert.Equal(t, tc.status, status, "%s\n%s", tc.args, out)
		assert.Contains(t, out, tc.says, tc.args)
		assert.NotContains(t, out, "hunter2")
	}
}
