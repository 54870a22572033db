package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// saveCertificate writes a key and a certificate that is its own authority, for a broker and a client alike.
func saveCertificate(t *testing.T, path string) *tls.Config {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ann"}, IsCA: true, BasicConstraintsValid: true,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})...)
	require.NoError(t, os.WriteFile(path, both, 0o600))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(both)
	return &tls.Config{RootCAs: pool, Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
}

func TestServeFollowsAContainersFiles(t *testing.T) {
	saveScenarios(t, map[string]string{
		"etc/10-first.conf": "listeners.tcp.default = 0.0.0.0:5672\ndefault_queue_type = stream\nload_definitions = topology\n",
		"etc/20-second.conf": `default_queue_type = quorum
			ssl_options.certfile = both.pem
			ssl_options.cacertfile = both.pem
			ssl_options.verify = verify_peer
			ssl_options.fail_if_no_peer_cert = true
			auth_mechanisms.1 = PLAIN
			auth_mechanisms.2 = EXTERNAL`,
		"enabled_plugins":          "[rabbitmq_management,rabbitmq_prometheus,rabbitmq_random_exchange].",
		"etc/topology/orders.json": `{"vhosts": [{"name": "/"}], "queues": [{"name": "orders", "vhost": "/", "durable": true}]}`,
	})
	client := saveCertificate(t, "etc/both.pem")
	next, stop := servingLines(t, "", "--config", "etc", "--amqps", "127.0.0.1:0")
	plain, _, secure := next(), next(), next()
	assert.Contains(t, plain, "@127.0.0.1:")

	_, err := amqp.DialTLS(secure, &tls.Config{RootCAs: client.RootCAs})
	assert.Error(t, err, "a certificate is required")
	conn, err := amqp.DialTLS_ExternalAuth(secure, client)
	require.NoError(t, err)
	ch, err := conn.Channel()
	require.NoError(t, err)
	require.NoError(t, ch.ExchangeDeclare("any", "x-random", true, false, false, false, nil))
	_, err = ch.QueueDeclare("orders", true, false, false, false, amqp.Table{"x-queue-type": "classic"})
	assert.ErrorContains(t, err, "'quorum'")
	assert.Zero(t, stop())
}

func TestServeNamesWhatIsWrongWithAContainersFiles(t *testing.T) {
	saveScenarios(t, map[string]string{
		"bad.conf": "\nheartbeat = soon", "verify.conf": "ssl_options.verify = verify_peer", "empty/readme": "",
		"plugins":      "[rabbitmq_management, rabbitmq_shovel].",
		"missing.conf": "log.console = true\nload_definitions = missing.json",
	})
	saveCertificate(t, "both.pem")
	for want, flags := range map[string]string{
		`bad.conf: line 2: heartbeat is "soon"`:      "--config bad.conf",
		"no *.conf file in this folder":              "--config empty",
		"missing.json: ":                             "--config missing.conf",
		"settings are passed over: log.console":      "--config missing.conf",
		"bad.conf: line 1: expected a list of names": "--enabled-plugins bad.conf",
		"plugins are passed over: rabbitmq_shovel\n": "--enabled-plugins plugins --config missing.conf",
		"--amqps needs a certificate":                "--amqps 127.0.0.1:0",
		"TLS needs a certificate":                    "--tls-key both.pem",
		"the certificate bad.conf":                   "--tls-cert bad.conf",
		"verify_peer needs an authority":             "--tls-cert both.pem --config verify.conf",
		"bad.conf: it has no certificate":            "--tls-cert both.pem --tls-ca bad.conf",
	} {
		out, status := shown(t, nil, strings.Fields("serve --amqp 127.0.0.1:0 --http 127.0.0.1:0 "+flags)...)
		assert.Equal(t, 2, status, out)
		assert.Contains(t, out, want)
	}
}

func TestServeTakesItsFirstUserFromTheEnvironment(t *testing.T) {
	saveScenarios(t, map[string]string{
		"user.conf": "default_user = bob\ndefault_pass = other", "load.conf": "load_definitions = users.json",
		"users.json": `{"vhosts": [{"name": "a/shop"}], "users": [{"name": "eve", "password": "own", "tags": []}],
			"permissions": [{"user": "eve", "vhost": "a/shop", "configure": "", "write": "", "read": ""}]}`,
	})
	t.Setenv("RABBITMQ_DEFAULT_USER", "ann")
	t.Setenv("RABBITMQ_DEFAULT_VHOST", "a/shop")
	for flags, want := range map[string][]string{
		"--config user.conf":                    {"ann:other"},
		"--config user.conf --config load.conf": {"eve:own"},
	} {
		amqpURL, httpURL, stop := serving(t, "", strings.Fields(flags)...)
		assert.Regexp(t, `^amqp://ann:\w+@127.0.0.1:\d+/a%2Fshop$`, amqpURL)
		assert.NotContains(t, amqpURL, "other")
		postStatus(t, as(httpURL, "ann:other")+"/sim/reset", "", "")
		assert.Equal(t, want, admitted(t, amqpURL, "ann:other", "ann:wrong", "bob:other", "eve:own", "guest:guest"), flags)
		assert.Zero(t, stop())
	}
}

// RabbitMQ 4.2.5 does the same with such files.
func TestServeCompletesItsChainOpensItsKeyAndWantsACertificate(t *testing.T) {
	saveScenarios(t, map[string]string{"tls.conf": `ssl_options.cacertfile = authorities.pem
		ssl_options.certfile = broker.pem
		ssl_options.password = sesame
		ssl_options.verify = verify_peer` + "\n"})
	client := saveCertificate(t, "root.pem")
	issuer, err := x509.ParseCertificate(client.Certificates[0].Certificate[0])
	require.NoError(t, err)
	signer := client.Certificates[0].PrivateKey.(*ecdsa.PrivateKey)
	issue := func(name string) []byte {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		template := *issuer
		template.RawSubject, template.SubjectKeyId, template.Subject = nil, nil, pkix.Name{CommonName: name}
		der, err := x509.CreateCertificate(rand.Reader, &template, issuer, key.Public(), signer)
		require.NoError(t, err)
		issuer, err = x509.ParseCertificate(der)
		require.NoError(t, err)
		signer = key
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	}
	root := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Raw})
	require.NoError(t, os.WriteFile("authorities.pem", append(root, issue("intermediate")...), 0o600))
	leaf := issue("broker")
	der, err := x509.MarshalECPrivateKey(signer)
	require.NoError(t, err)
	locked, err := x509.EncryptPEMBlock(rand.Reader, "EC PRIVATE KEY", der, []byte("sesame"), x509.PEMCipherAES256) //nolint:staticcheck // as old keys are
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("broker.pem", append(leaf, pem.EncodeToMemory(locked)...), 0o600))

	next, stop := servingLines(t, "", "--config", "tls.conf", "--amqps", "127.0.0.1:0")
	_, _, secure := next(), next(), next()
	_, err = amqp.DialTLS(secure, client)
	assert.NoError(t, err)
	_, err = amqp.DialTLS(secure, &tls.Config{RootCAs: client.RootCAs})
	assert.Error(t, err)
	assert.Zero(t, stop())
}
