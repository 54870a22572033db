package amqp091

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAlternativeNameIsPickedByKindAndIndex(t *testing.T) {
	c := &x509.Certificate{DNSNames: []string{"a.test", "b.test"}, EmailAddresses: []string{"ann@a.test"}, URIs: []*url.URL{{Scheme: "spiffe", Host: "shop"}}}
	assert.Equal(t, "a.test", alternativeName(c, "", 0))
	assert.Equal(t, "b.test", alternativeName(c, "dns", 1))
	assert.Equal(t, "ann@a.test", alternativeName(c, "email", 0))
	assert.Equal(t, "spiffe://shop", alternativeName(c, "uri", 0))
	assert.Empty(t, alternativeName(c, "email", 1))
}

// The name is the one that RabbitMQ 4.2.5 logged for a certificate with this subject.
func TestASubjectIsNamedAsInRabbitMQ(t *testing.T) {
	at := func(n int, value string) pkix.AttributeTypeAndValue {
		return pkix.AttributeTypeAndValue{Type: asn1.ObjectIdentifier{2, 5, 4, n}, Value: value}
	}
	subject, err := asn1.Marshal(pkix.RDNSequence{
		{at(7, "Zürich")}, {at(17, "123")}, {at(43, "AB")}, {at(11, "x"), at(10, "a, b~=c")},
		{at(9, "s")}, {at(65, "p")}, {at(44, "j")}, {at(46, "q")}, {at(3, "Zoë")},
	})
	require.NoError(t, err)
	require.Equal(t,
		`CN=Zo\C3\AB,2.5.4.46=q,GENERATIONQUALIFIER=j,PSEUDONYM=p,2.5.4.9=s,OU=x+O=a\, b\7E=c,INITIALS=AB,2.5.4.17=123,L=Z\C3\BCrich`,
		distinguishedName(subject))
}
