package xdeath_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/dlx"
	"github.com/rabbitsim/rabbitsim/internal/core/message"
	"github.com/rabbitsim/rabbitsim/internal/core/xdeath"
)

// Long histories are merged late and searched through an index, and must still follow the plain rule.
func TestLongHistoriesFollowTheRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		queue := rapid.Map(rapid.IntRange(0, 25), func(i int) string { return fmt.Sprint("q", i) })
		m, want := &message.Message{}, []dlx.Death(nil)
		for step := range rapid.IntRange(30, 120).Draw(t, "deaths") {
			d := dlx.Death{Queue: queue.Draw(t, "queue"), Reason: dlx.Expired, Count: 1, RoutingKeys: []string{fmt.Sprint(step)}, Time: time.Unix(int64(step), 0).UTC()}
			if rapid.IntRange(0, 30).Draw(t, "rejected") == 17 {
				d.Reason = dlx.Rejected
			}
			m.Key = d.RoutingKeys[0]
			new(message.Letters).Make(m, queue.Draw(t, "queue of another copy"), dlx.MaxLen, d.Time)
			m = new(message.Letters).Make(m, d.Queue, d.Reason, d.Time)
			if i := slices.IndexFunc(want, func(old dlx.Death) bool { return old.Queue == d.Queue && old.Reason == d.Reason }); i >= 0 {
				d = want[i]
				d.Count++
				want = slices.Delete(want, i, i+1)
			}
			want = slices.Insert(want, 0, d)

			next := queue.Draw(t, "next")
			end := slices.IndexFunc(want, func(d dlx.Death) bool { return d.Reason == dlx.Rejected || d.Queue == next })
			require.Equal(t, end >= 0 && want[end].Reason != dlx.Rejected, m.Path.Cycles(next))
		}
		got, err := dlx.Deaths(m.Path.Deaths.Headers())
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func TestARejectionExcusesOnlyItsOwnLap(t *testing.T) {
	rejected := xdeath.History{}.Add(dlx.Death{Queue: "work", Reason: dlx.Rejected}).Add(dlx.Death{Queue: "wait", Reason: dlx.Expired})
	expired := rejected.Add(dlx.Death{Queue: "work", Reason: dlx.Expired})
	require.True(t, expired.Cycles("wait"))
	require.False(t, expired.Cycles("elsewhere"))
	require.False(t, rejected.Cycles("work"), "and a history is not changed by what grows from it")
}
