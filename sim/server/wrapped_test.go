package server_test

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"
)

// countingListener wraps each connection as netutil.LimitListener does, by embedding it.
type countingListener struct{ net.Listener }

type countingConn struct {
	net.Conn
	reads atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return &countingConn{Conn: c}, err
}

func (c *countingConn) Read(p []byte) (int, error) {
	c.reads.Add(1)
	return c.Conn.Read(p)
}

func TestInspectionSeesThroughAWrappedListener(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a socket cannot be drained there")
	}
	web := httptest.NewTLSServer(nil) // for its certificate
	web.Close()
	trusting := web.Client().Transport.(*http.Transport).TLSClientConfig
	for name, wrap := range map[string]func(net.Listener) net.Listener{
		"embedded":         func(l net.Listener) net.Listener { return countingListener{l} },
		"tls":              func(l net.Listener) net.Listener { return tls.NewListener(l, web.TLS) },
		"tls and embedded": func(l net.Listener) net.Listener { return tls.NewListener(countingListener{l}, web.TLS) },
	} {
		t.Run(name, func(t *testing.T) {
			r := inMemory(t)
			l, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(t, err)
			go func() { _ = r.server.Serve(wrap(l)) }()
			r.dial = func(string, string) (net.Conn, error) {
				if strings.HasPrefix(name, "tls") {
					return tls.Dial("tcp", l.Addr().String(), trusting)
				}
				return net.Dial("tcp", l.Addr().String())
			}
			conn, ch := r.channel("q")
			for n := 1; n <= 200; n++ {
				require.NoError(t, ch.Publish("", "q", false, false, amqp.Publishing{Body: make([]byte, n*n)}))
				q, err := r.Queue("q")
				require.NoError(t, err)
				require.Equal(t, n, q.Ready)
			}
			require.NoError(t, conn.Close())
		})
	}
}
