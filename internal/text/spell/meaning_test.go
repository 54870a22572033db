package spell

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMeant(t *testing.T) {
	known := []string{"x-expires", "x-max-age", "x-message-ttl", "x-dead-letter-exchange", "x-max-length", "x-max-length-bytes"}
	for word, want := range map[string]string{
		"x-ttl": "x-message-ttl", "TTL": "x-message-ttl", "xMessageTTL": "x-message-ttl", "x_dlx": "x-dead-letter-exchange",
		"maxBytes": "x-max-length-bytes", "x-max-legnht": "x-max-length", "x-expire": "x-expires", "x-owner": "", "": "", "x-max-rate": "",
	} {
		assert.Equal(t, want, Meant(word, known), word)
	}
}
