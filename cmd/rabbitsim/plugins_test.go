package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPluginsFlag(t *testing.T) {
	saveScenarios(t, map[string]string{"a.scenario": "exchange a x-random\nexchange b x-consistent-hash\n"})
	for flags, want := range map[string]int{
		"":                                   1,
		"--plugins rabbitmq_random_exchange": 1,
		"--plugins rabbitmq_random_exchange,rabbitmq_consistent_hash_exchange":           0,
		"--plugins rabbitmq_random_exchange --plugins rabbitmq_consistent_hash_exchange": 0,
		"--plugins rabbitmq_shovel": 2,
	} {
		out, status := shown(t, nil, strings.Fields("test a.scenario "+flags)...)
		assert.Equal(t, want, status, "%s: %s", flags, out)
	}
}

func TestPluginsAreRefusedWhereTheBrokerIsReal(t *testing.T) {
	for _, command := range []string{"diff", "record"} {
		out, status := shown(t, nil, command, "--plugins", "rabbitmq_random_exchange")
		assert.Equal(t, 2, status)
		assert.Contains(t, out, "unknown flag: --plugins")
	}
}
