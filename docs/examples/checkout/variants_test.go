package checkout

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

var progressLine = regexp.MustCompile(`(?m)^ *(=== |--- PASS).*\n`)

// search runs TestCheckout in a process of its own, since a search that finds something fails its test.
func search(ctx context.Context, v Variant) (output string, err error) {
	out, err := exec.CommandContext(ctx, os.Args[0], "-test.run=^TestCheckout$", "-test.v", "-test.timeout=5m",
		"-variant="+string(v), "-at-once="+strconv.Itoa(*atOnce)).CombinedOutput()
	return progressLine.ReplaceAllString(string(out), ""), err
}

// TestCheckout itself searches the plain one.
func TestNoSoundVariantIsAccused(t *testing.T) {
	t.Parallel()
	for _, v := range []Variant{QuorumPool, Republishes, BacksOff} {
		t.Run(string(v), func(t *testing.T) {
			t.Parallel()
			out, err := search(t.Context(), v)
			require.NoError(t, err, out)
			require.Regexp(t, `rabbitsim: 0 of \d{3} runs with faults failed`, out)
			require.NotContains(t, out, "Not judged")
		})
	}
}

func TestEachMistakeIsFound(t *testing.T) {
	t.Parallel()
	for _, mistake := range []struct {
		Variant
		// verdict is one that the search must give, and fault how the name of a failed run must begin.
		verdict, fault string
	}{
		{AcksFirst, `lost: .*"(charge|shipping)"`, "crash_before_effect"},
		{MarksPaidFirst, `lost: effect "charge"`, "crash_before_effect"},
		{NoIdempotencyKey, `repeated: effect "charge"`, "crash_after_effect"},
		{NewKeyEachTry, `repeated: effect "charge"`, "fail_after_effect"},
		{IgnoresStatus, `lost: effect "charge"`, "fail_before_effect"},
		{IgnoresStoreError, `lost: effect "mark-paid"`, "fail_before_effect"},
		{NoWayBack, `lost: .* queue "payments"`, "fail_before_effect"},
		{MarksSentFirst, `lost: .* written but never stored`, "crash_before_publish"},
		{NoConfirms, `lost: .* written but never stored`, "cut_before_publish"},
		{IgnoresNacks, `lost: .* nacked and never sent again`, "nack"},
		{TransientMessages, `lost: .* transient at a restart`, "restart"},
		{StopsQuietly, `stranded: queue "payments"`, "cancel"},
	} {
		t.Run(string(mistake.Variant), func(t *testing.T) {
			t.Parallel()
			out, err := search(t.Context(), mistake.Variant)
			require.Error(t, err, "nothing was found")
			require.Regexp(t, mistake.verdict, out)
			require.Contains(t, out, "--- FAIL: TestCheckout/"+mistake.fault+"_")
		})
	}
}
