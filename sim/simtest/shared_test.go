package simtest_test

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/sim"
	"github.com/rabbitsim/rabbitsim/sim/simtest"
)

func newShared(t *testing.T, options ...sim.Option) *simtest.Shared {
	s, err := simtest.NewShared(options...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func TestSharedVHostsHaveTheirOwnFaultsLossesAndWarnings(t *testing.T) {
	s := newShared(t)
	rough, calm := s.VHost(t, ""), s.VHost(t, "")
	require.NotEqual(t, rough.URL(), calm.URL())
	conn, ch := open(t, calm, "", "orders")
	fill(t, calm, "orders", nil, "transient")

	_, roughCh := open(t, rough, "", "orders")
	fill(t, rough, "lossy", sim.Table{"x-max-length": 0, "x-dead-letter-exchange": "nowhere"}, "lost")
	rough.NackNext(1)
	restart := rough.Inject(simtest.Fault{Kind: simtest.Restart, At: "confirm"})
	assert.True(t, confirmed(ch, "", "orders", "first"))
	assert.False(t, confirmed(roughCh, "", "orders", "nacked"))
	assert.False(t, confirmed(roughCh, "", "orders", "cut"))
	assert.True(t, restart.Struck())
	rough.BlockPublishers()
	require.NoError(t, rough.DropConnections())
	require.NoError(t, rough.Restart())
	rough.RefuseConnections()
	_, err := amqp.Dial(rough.URL())
	assert.Error(t, err)

	assert.False(t, conn.IsClosed())
	_, ch = open(t, calm, "")
	assert.True(t, confirmed(ch, "", "orders", "second"))
	calm.AssertBodies("orders", "transient", "first", "second")
	calm.AssertNoLoss()
	assert.Empty(t, calm.Warnings())
	assert.Empty(t, calm.Stories("lost"))
	assert.NotEmpty(t, rough.Warnings())
	_, lost := rough.Losses()
	assert.Equal(t, 1, lost)
}

func TestSharedVHostIsLeftClean(t *testing.T) {
	s := newShared(t)
	t.Run("first", func(t *testing.T) {
		s.VHost(t, "")
		b := s.VHost(t, "/")
		assert.Equal(t, s.URL(), b.URL())
		fill(t, b, "lossy", sim.Table{"x-max-length": 0, "x-dead-letter-exchange": "nowhere"}, "lost")
		b.Inject(simtest.Fault{Kind: simtest.Cut, At: "publish"}).Optional()
		fill(t, b, "orders", nil)
		_, err := b.DeleteQueue("lossy")
		require.NoError(t, err)
		b.NackNext(5)
		b.RefuseConnections()
		b.BlockPublishers()
	})
	assert.Equal(t, []string{"/"}, s.Broker().VHosts())
	b := s.VHost(t, "/")
	_, ch := open(t, b, "")
	assert.True(t, confirmed(ch, "", "orders", "order"))
	b.AssertBodies("orders", "order")
	b.AssertNoLoss()
	assert.Empty(t, b.Warnings())
	assert.Empty(t, b.Stories("lost"))
}

func TestNewSharedReturnsWhatIsWrong(t *testing.T) {
	_, err := simtest.NewShared(simtest.WithLockStep())
	assert.ErrorContains(t, err, "needs a synctest bubble")
}

func TestSharedBrokerOverTLS(t *testing.T) {
	s := newShared(t, simtest.WithTLS())
	_, err := amqp.DialTLS(s.VHost(t, "").URL(), s.TLSConfig(""))
	assert.NoError(t, err)
}

func TestASharedClockDoesNotExpireAnotherTestsMessages(t *testing.T) {
	for call, move := range map[string]func(*simtest.Broker){
		"Advance":      func(b *simtest.Broker) { b.Advance(time.Hour) },
		"AdvanceUntil": func(b *simtest.Broker) { b.AdvanceUntil(has(b, "mine", 0)) },
	} {
		t.Run(call, func(t *testing.T) {
			s := newShared(t)
			other := s.VHost(t, "")
			try := func() string {
				r, done := &recorder{}, make(chan struct{})
				go func() {
					defer close(done)
					b := s.VHost(r, "")
					fill(t, b, "mine", sim.Table{"x-message-ttl": 3_600_000}, "mine")
					move(b)
					b.AssertBodies("mine")
				}()
				<-done
				r.finish()
				return r.failures.String()
			}
			fill(t, other, "orders", nil, "no TTL")
			assert.Empty(t, try())

			fill(t, other, "quotes", sim.Table{"x-message-ttl": 60_000}, "bid")
			assert.Contains(t, try(), "cannot move the shared clock: "+t.Name()+` is using vhost "test-1", where in 1m0s a message in queue "quotes" is due`)
			other.Advance(time.Minute - time.Millisecond)
			other.AssertBodies("quotes", "bid")
			other.Advance(time.Millisecond)
			other.AssertBodies("quotes")
		})
	}
}
