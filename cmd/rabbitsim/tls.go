package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/config/conf"
	"github.com/rabbitsim/rabbitsim/internal/config/pemkey"
)

// serverTLS takes each file from its flag, or else from the configuration.
func (f *containerFlags) serverTLS(t conf.TLS) (*tls.Config, error) {
	t.Cert, t.Key, t.CA = cmp.Or(f.tls.Cert, t.Cert), cmp.Or(f.tls.Key, t.Key), cmp.Or(f.tls.CA, t.CA)
	switch t.Verify = t.Verify || f.tls.CA != ""; {
	case t.Cert+t.Key+t.CA == "":
		return nil, nil
	case t.Cert == "":
		return nil, errors.New("TLS needs a certificate: give --tls-cert, or ssl_options.certfile")
	case t.Verify && t.CA == "":
		return nil, errors.New("verify_peer needs an authority: give --tls-ca, or ssl_options.cacertfile")
	}
	t.Key = cmp.Or(t.Key, t.Cert) // one file may have both
	certificate, err := loadKeyPair(t)
	if err != nil {
		return nil, fmt.Errorf("the certificate %s with the key %s: %w", t.Cert, t.Key, err)
	}
	authorities, err := loadAuthorities(t.CA)
	if err != nil {
		return nil, pathError(t.CA, err)
	}
	completeChain(&certificate, authorities)
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	if !t.Verify {
		return config, nil
	}
	config.ClientCAs, config.ClientAuth = x509.NewCertPool(), tls.VerifyClientCertIfGiven
	for _, authority := range authorities {
		config.ClientCAs.AddCert(authority)
	}
	if t.Require {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return config, nil
}

func loadKeyPair(t conf.TLS) (tls.Certificate, error) {
	chain, err := os.ReadFile(t.Cert)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := os.ReadFile(t.Key)
	if err == nil {
		key, err = pemkey.Decrypt(key, t.Password)
	}
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(chain, key)
}

// loadAuthorities returns none for the path "".
func loadAuthorities(path string) (all []*x509.Certificate, err error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if c, err := x509.ParseCertificate(block.Bytes); err == nil {
			all = append(all, c)
		}
	}
	if err == nil && all == nil {
		err = errors.New("it has no certificate in PEM")
	}
	return all, err
}

// completeChain adds the issuers of a lone certificate, as Erlang does, so that a client need trust only the root.
func completeChain(certificate *tls.Certificate, authorities []*x509.Certificate) {
	if len(certificate.Certificate) > 1 {
		return
	}
	last, left := certificate.Leaf, slices.Clone(authorities)
	for {
		i := slices.IndexFunc(left, func(issuer *x509.Certificate) bool {
			return !issuer.Equal(last) && last.CheckSignatureFrom(issuer) == nil
		})
		if i < 0 {
			return
		}
		last = left[i]
		left = slices.Delete(left, i, i+1)
		certificate.Certificate = append(certificate.Certificate, last.Raw)
	}
}
