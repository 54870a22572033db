// Package pemkey opens a private key that has a password, in the two forms that OpenSSL writes.
// The standard library reads only the older one.
package pemkey

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"hash"
)

var (
	errPassword = errors.New("the key is encrypted, and ssl_options.password does not open it")
	errScheme   = errors.New("the key is encrypted in a way that is not simulated: use PBKDF2 with AES or 3DES, as openssl pkcs8 -topk8 does")
)

// Decrypt returns the first encrypted key in a PEM file, decrypted, or else the file as it is.
func Decrypt(file []byte, password string) ([]byte, error) {
	for block, rest := pem.Decode(file); block != nil; block, rest = pem.Decode(rest) {
		switch {
		case block.Type == "ENCRYPTED PRIVATE KEY":
			key, err := decryptPKCS8(block.Bytes, password)
			return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), err
		case block.Headers["DEK-Info"] != "":
			key, err := x509.DecryptPEMBlock(block, []byte(password)) //nolint:staticcheck // weak, but RabbitMQ reads it
			if err != nil {
				return nil, errPassword
			}
			return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: key}), nil
		}
	}
	return file, nil
}

// encrypted is an EncryptedPrivateKeyInfo with PBES2 and PBKDF2, of RFC 8018.
type encrypted struct {
	Scheme struct {
		ID     asn1.ObjectIdentifier
		Params struct {
			Derivation struct {
				ID     asn1.ObjectIdentifier
				Params struct {
					Salt      []byte
					Rounds    int
					KeyLength int                      `asn1:"optional"`
					Hash      pkix.AlgorithmIdentifier `asn1:"optional"`
				}
			}
			Cipher struct {
				ID asn1.ObjectIdentifier
				IV []byte
			}
		}
	}
	Data []byte
}

const (
	pbkdf2ID  = "1.2.840.113549.1.5.12"
	maxRounds = 10_000_000
)

var hashes = map[string]func() hash.Hash{"": sha1.New, "1.2.840.113549.2.7": sha1.New, "1.2.840.113549.2.9": sha256.New, "1.2.840.113549.2.11": sha512.New}

var ciphers = map[string]struct {
	keySize int
	open    func(key []byte) (cipher.Block, error)
}{
	"2.16.840.1.101.3.4.1.2": {16, aes.NewCipher}, "2.16.840.1.101.3.4.1.22": {24, aes.NewCipher}, "2.16.840.1.101.3.4.1.42": {32, aes.NewCipher},
	"1.2.840.113549.3.7": {24, des.NewTripleDESCipher},
}

func decryptPKCS8(der []byte, password string) ([]byte, error) {
	var e encrypted
	_, err := asn1.Unmarshal(der, &e)
	derivation, used := e.Scheme.Params.Derivation, e.Scheme.Params.Cipher
	newHash, kind := hashes[derivation.Params.Hash.Algorithm.String()], ciphers[used.ID.String()]
	if err != nil || derivation.ID.String() != pbkdf2ID || derivation.Params.Rounds > maxRounds || newHash == nil || kind.open == nil {
		return nil, errScheme
	}
	secret, err := pbkdf2.Key(newHash, password, derivation.Params.Salt, derivation.Params.Rounds, kind.keySize)
	if err != nil {
		return nil, err
	}
	block, err := kind.open(secret)
	if err != nil || len(used.IV) != block.BlockSize() || len(e.Data)%block.BlockSize() != 0 {
		return nil, errScheme
	}
	cipher.NewCBCDecrypter(block, used.IV).CryptBlocks(e.Data, e.Data)
	var key asn1.RawValue // which ends before the padding
	if _, err := asn1.Unmarshal(e.Data, &key); err != nil {
		return nil, errPassword
	}
	if _, err := x509.ParsePKCS8PrivateKey(key.FullBytes); err != nil {
		return nil, errPassword
	}
	return key.FullBytes, nil
}
