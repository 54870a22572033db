package amqp091

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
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

// attributeNames are RabbitMQ's for the parts of a subject. It shows any other as a number.
var attributeNames = map[string]string{
	"2.5.4.3": "CN", "2.5.4.4": "SN", "2.5.4.5": "SERIALNUMBER", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.10": "O", "2.5.4.11": "OU",
	"2.5.4.12": "TITLE", "2.5.4.42": "GIVENNAME", "2.5.4.43": "INITIALS", "2.5.4.44": "GENERATIONQUALIFIER", "2.5.4.65": "PSEUDONYM",
	"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID", "1.2.840.113549.1.9.1": "EMAILADDRESS",
}

// certifiedUser returns the certificate's common name, an alternative name or, by default, its whole subject, last part first.
// With no certificate it returns "".
func (c *conn) certifiedUser() string {
	if c.certificate() == nil {
		return ""
	}
	switch node := &c.broker.Profile().Node; node.LoginFrom {
	case "common_name":
		return c.certificate().Subject.CommonName
	case "subject_alternative_name", "subject_alt_name":
		return alternativeName(c.certificate(), node.AlternativeKind, node.AlternativeIndex)
	}
	return distinguishedName(c.certificate().RawSubject)
}

// distinguishedName reads the subject anew, as a pkix.Name forgets which attributes share a part.
func distinguishedName(subject []byte) string {
	var sequence pkix.RDNSequence
	_, _ = asn1.Unmarshal(subject, &sequence) // the certificate has been parsed before
	var parts []string
	for _, set := range slices.Backward(sequence) {
		var attributes []string
		for _, a := range set {
			attributes = append(attributes, cmp.Or(attributeNames[a.Type.String()], a.Type.String())+"="+escapeAttribute(fmt.Sprint(a.Value)))
		}
		parts = append(parts, strings.Join(attributes, "+"))
	}
	return strings.Join(parts, ",")
}

// escapeAttribute follows RFC 4514 and, as RabbitMQ does, writes each byte from "~" on in hexadecimal.
func escapeAttribute(value string) string {
	var escaped strings.Builder
	for i, b := range []byte(value) {
		switch {
		case b < ' ' || b >= '~':
			fmt.Fprintf(&escaped, `\%02X`, b)
		case strings.IndexByte(`"+,;<>\`, b) >= 0, i == 0 && b == '#', b == ' ' && (i == 0 || i == len(value)-1):
			escaped.Write([]byte{'\\', b})
		default:
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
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
	local := c.link.Client == nil || login.Local(c.link.Client.String())
	if mechanism == external {
		return access.Client{User: given.User}, given.User != "" && (local && c.broker.Open() || c.broker.Knows(given.User) && login.MayComeFrom(c.broker, given.User, local))
	}
	return c.server.Logins.Check(c.broker, given, local)
}
