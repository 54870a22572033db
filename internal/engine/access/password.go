package access

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"strings"
)

const (
	algorithmPrefix  = "rabbit_password_hashing_"
	defaultAlgorithm = "sha256"
	saltSize         = 4
)

var algorithms = map[string]func() hash.Hash{"sha256": sha256.New, "sha512": sha512.New, "md5": md5.New}

// A Password is a salted hash in RabbitMQ's form. The zero value matches nothing.
type Password struct {
	algorithm string
	// salted is the salt, and then the digest of the salt and the password.
	salted string
}

// NewPassword hashes a user's password. The salt comes from the name, so that an export is the same in every run.
func NewPassword(user, password string) Password {
	salt := sha256.Sum256([]byte(user))
	return Password{defaultAlgorithm, salted(defaultAlgorithm, string(salt[:saltSize]), password)}
}

func salted(algorithm, salt, password string) string {
	h := algorithms[algorithm]()
	h.Write([]byte(salt + password))
	return string(h.Sum([]byte(salt)))
}

// ParseHash reads a password_hash and its hashing_algorithm. Either may be "". Its errors do not show the hash.
func ParseHash(encoded, algorithm string) (Password, error) {
	p := Password{algorithm: defaultAlgorithm}
	if algorithm != "" {
		var named bool
		if p.algorithm, named = strings.CutPrefix(algorithm, algorithmPrefix); !named || algorithms[p.algorithm] == nil {
			return Password{}, fmt.Errorf("the hashing algorithm %.60q is not %s with sha256, sha512 or md5", algorithm, algorithmPrefix)
		}
	}
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return Password{}, errors.New("the password hash is not base64")
	}
	p.salted = string(raw)
	return p, nil
}

// Matches reports whether the password is the one that was hashed. As in RabbitMQ, a blank one never is.
func (p Password) Matches(password string) bool {
	return len(p.salted) > saltSize && password != "" &&
		subtle.ConstantTimeCompare([]byte(p.salted), []byte(salted(p.algorithm, p.salted[:saltSize], password))) == 1
}

// Hash returns the password_hash and the hashing_algorithm of an export.
func (p Password) Hash() (encoded, algorithm string) {
	if p.algorithm == "" {
		return "", algorithmPrefix + defaultAlgorithm
	}
	return base64.StdEncoding.EncodeToString([]byte(p.salted)), algorithmPrefix + p.algorithm
}
