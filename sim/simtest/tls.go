package simtest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	"github.com/rabbitsim/rabbitsim/sim"
)

// WithTLS is an option for [New], for [NewShared], and for [Explore] with [WithTCP]. The broker's URL is then an
// amqps:// one, for clients that use [Broker.TLSConfig]. It needs a socket, and
// so cannot be used in a synctest bubble.
func WithTLS() sim.Option {
	return option{name: "WithTLS", set: func(c *config) { c.authority = newAuthority() }}
}

// TLSConfig returns a client's configuration that trusts a broker made [WithTLS].
//
// Unless commonName is "", it has a client certificate for that name, and may log in
// with EXTERNAL. As in RabbitMQ the user is then "CN=" and the name, or the name
// alone under "ssl_cert_login_from = common_name"; see [sim.ParseConfig].
func (b *Broker) TLSConfig(commonName string) *tls.Config {
	b.t.Helper()
	a := b.config.authority
	if a == nil {
		b.t.Fatalf("simtest: TLSConfig needs the option WithTLS")
		return nil
	}
	c := &tls.Config{RootCAs: a.pool}
	if commonName != "" {
		certificate, err := a.issue(&x509.Certificate{Subject: pkix.Name{CommonName: commonName}})
		if err != nil {
			b.t.Fatalf("simtest: no certificate can be made for %q: %v", commonName, err)
		}
		c.Certificates = []tls.Certificate{certificate}
	}
	return c
}

// TLSConfig is [Broker.TLSConfig].
func (s *Shared) TLSConfig(commonName string) *tls.Config { return s.whole.TLSConfig(commonName) }

// An authority signs the certificates of one broker and its clients. Its own is the broker's too.
type authority struct {
	own  tls.Certificate
	pool *x509.CertPool
}

func newAuthority() *authority {
	a := &authority{pool: x509.NewCertPool()}
	own, err := a.issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "rabbitsim"}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	})
	if err != nil {
		panic(err) // the template is fixed
	}
	a.own = own
	a.pool.AddCert(own.Leaf)
	return a
}

// issue signs a certificate with a new key. The first signs itself.
func (a *authority) issue(template *x509.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	parent, signer := template, crypto.PrivateKey(key)
	if a.own.Leaf != nil {
		parent, signer = a.own.Leaf, a.own.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

func (a *authority) secure(l net.Listener) net.Listener {
	return tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{a.own}, ClientCAs: a.pool, ClientAuth: tls.VerifyClientCertIfGiven})
}
