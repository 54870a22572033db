package amqp091

import (
	"crypto/x509"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAlternativeNameIsPickedByKindAndIndex(t *testing.T) {
	c := &x509.Certificate{DNSNames: []string{"a.test", "b.test"}, EmailAddresses: []string{"ann@a.test"}, URIs: []*url.URL{{Scheme: "spiffe", Host: "shop"}}}
	assert.Equal(t, "a.test", alternativeName(c, "", 0))
	assert.Equal(t, "b.test", alternativeName(c, "dns", 1))
	assert.Equal(t, "ann@a.test", alternativeName(c, "email", 0))
	assert.Equal(t, "spiffe://shop", alternativeName(c, "uri", 0))
	assert.Empty(t, alternativeName(c, "email", 1))
}
