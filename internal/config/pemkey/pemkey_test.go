package pemkey_test

import (
	"crypto/tls"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/config/pemkey"
)

// OpenSSL wrote one throwaway key in each form, with the password "sesame".
func TestDecrypt(t *testing.T) {
	read := func(name string) []byte {
		data, err := os.ReadFile("testdata/" + name + ".pem")
		require.NoError(t, err)
		return data
	}
	for _, form := range []string{"plain", "aes-256-cbc", "des3", "sha1", "traditional"} {
		key, err := pemkey.Decrypt(append(read("certificate"), read(form)...), "sesame")
		require.NoError(t, err, form)
		_, err = tls.X509KeyPair(read("certificate"), key)
		require.NoError(t, err, form)
		if _, err = pemkey.Decrypt(read(form), "wrong"); form != "plain" {
			require.ErrorContains(t, err, "ssl_options.password does not open it", form)
		}
	}
	_, err := pemkey.Decrypt(read("scrypt"), "sesame")
	require.ErrorContains(t, err, "not simulated")
}
