package sameorigin_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rabbitsim/rabbitsim/internal/serve/sameorigin"
)

func TestCheck(t *testing.T) {
	const loopback, network = "127.0.0.1", "192.0.2.1"
	for _, tc := range []struct {
		name, local, host, origin, site string
		allowed                         bool
	}{
		{"a script", loopback, "127.0.0.1:80", "", "", true},
		{"IPv6", "::1", "[::1]:80", "", "", true},
		{"the address bar", loopback, "LocalHost:80", "", "none", true},
		{"its own page", loopback, "localhost:80", "http://localhost:80", "same-origin", true},
		{"another container, by name", network, "rabbitsim:80", "", "", true},
		{"another site", loopback, "localhost:80", "https://site.example", "", false},
		{"another port", loopback, "localhost:80", "http://localhost:81", "", false},
		{"a sandboxed frame", loopback, "", "null", "", false},
		{"an image", loopback, "localhost:80", "", "cross-site", false},
		{"an image on another port", loopback, "localhost:80", "", "same-site", false},
		{"a rebound name", loopback, "localhost.site.example:80", "", "", false},
		{"a rebound name over the network", network, "site.example:80", "http://site.example:80", "", false},
	} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(tc.local)})
		r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil)
		r.Host, r.Header = tc.host, http.Header{"Origin": {tc.origin}, "Sec-Fetch-Site": {tc.site}}
		assert.Equal(t, tc.allowed, sameorigin.Check(r) == nil, tc.name)
	}
}
