package amqp091

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"slices"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/engine/access"
	"github.com/rabbitsim/rabbitsim/internal/serve/login"
)

// external is the mechanism that takes the user from the client's certificate.
const external = "EXTERNAL"

// certificate returns the client's, if it has been verified.
func (c *conn) certificate() *x509.Certificate {
	if state := c.link.TLS(); state != nil && len(state.VerifiedChains) > 0 {
		return state.VerifiedChains[0][0]
	}
	return nil
}

// mechanisms returns those that this client is offered. EXTERNAL needs TLS and, if no
// configuration names it, a certificate.
func (c *conn) mechanisms() []string {
	p := c.broker.Profile()
	all, certified := p.Node.Mechanisms, c.link.TLS() != nil
	if all == nil {
		all, certified = slices.Concat(p.Mechanisms, []string{external}), c.certificate() != nil && !p.Node.HasTLS
	}
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name == external && !certified })
}

// attributeNames are RabbitMQ's for the parts of a subject that Go shows as numbers.
var attributeNames = map[string]string{
	"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID", "1.2.840.113549.1.9.1": "EMAILADDRESS",
	"2.5.4.4": "SN", "2.5.4.42": "GIVENNAME", "2.5.4.12": "TITLE",
}

// certifiedUser returns the certificate's common name, an alternative name or, by default, its whole subject, last part first.
// With no certificate it returns "".
func (c *conn) certifiedUser() string {
	if c.certificate() == nil {
		return ""
	}
	subject := c.certificate().Subject
	switch node := &c.broker.Profile().Node; node.LoginFrom {
	case "common_name":
		return subject.CommonName
	case "subject_alternative_name", "subject_alt_name":
		return alternativeName(c.certificate(), node.AlternativeKind, node.AlternativeIndex)
	}
	var parts []string
	for _, attribute := range slices.Backward(subject.Names) {
		part := pkix.RDNSequence{{attribute}}.String()
		if name := attributeNames[attribute.Type.String()]; name != "" {
			part = name + strings.TrimPrefix(pkix.Name{CommonName: fmt.Sprint(attribute.Value)}.String(), "CN")
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}

// alternativeName returns "" if the certificate has too few of the kind.
func alternativeName(certificate *x509.Certificate, kind string, index int) string {
	var names []string
	switch kind {
	case "email":
		names = certificate.EmailAddresses
	case "uri":
		for _, uri := range certificate.URIs {
			names = append(names, uri.String())
		}
	default:
		names = certificate.DNSNames
	}
	if index >= len(names) {
		return ""
	}
	return names[index]
}

// admit checks a password, or under EXTERNAL that the certificate names a user.
func (c *conn) admit(mechanism string, given access.Credentials) (client access.Client, admitted bool) {
	local := login.Local(fmt.Sprint(c.link.Client))
	if mechanism == external {
		return access.Client{User: given.User}, given.User != "" && (local && c.broker.Open() || c.broker.Knows(given.User))
	}
	return c.server.Logins.Check(c.broker, given, local)
}
