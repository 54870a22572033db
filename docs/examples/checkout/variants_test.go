package checkout

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// search runs TestCheckout in a process of its own, since a search that finds something fails its test.
func search(ctx context.Context, v Variant) (output string, err error) {
	out, err := exec.CommandContext(ctx, os.Args[0], "-test.run=^TestCheckout$", "-test.v", "-test.timeout=5m", "-variant="+string(v)).CombinedOutput()
	return string(out), err
}

// TestCheckout itself searches the plain one.
func TestNoSoundVariantIsAccused(t *testing.T) {
	t.Parallel()
	for _, v := range []Variant{QuorumPool, Republishes} {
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
		// verdict is one that the search must give, and fault one that must fail its run.
		verdict, fault string
	}{
		{AcksFirst, `lost: effect "charge"`, "crash_before_effect_1_charge_in_worker"},
		{MarksPaidFirst, `lost: effect "charge"`, "crash_before_effect_1_charge_in_worker"},
		{NoIdempotencyKey, `repeated: effect "charge"`, "crash_after_effect_1_charge_in_worker"},
		{NewKeyEachTry, `repeated: effect "charge"`, "fail_after_effect_1_charge_in_worker"},
		{IgnoresStatus, `lost: effect "charge"`, "fail_before_effect_1_charge_in_worker"},
		{IgnoresStoreError, `lost: effect "mark-paid"`, "fail_before_effect_1_mark-paid_in_worker"},
		{NoWayBack, `lost: .* queue "payments"`, "fail_before_effect_1_charge_in_worker"},
		{MarksSentFirst, `lost: .* written but never stored`, "crash_before_publish_1_to_orders_in_relay"},
		{NoConfirms, `lost: .* written but never stored`, "cut_before_publish_1_to_orders_in_relay"},
		{IgnoresNacks, `lost: .* nacked and never sent again`, "nack_publish_1_to_orders_in_relay"},
		{TransientMessages, `lost: .* transient at a restart`, "restart_before_delivery_1_from_payments_in_worker"},
		{StopsQuietly, `stranded: queue "payments"`, "cancel_after_delivery_1_from_payments_in_worker"},
	} {
		t.Run(string(mistake.Variant), func(t *testing.T) {
			t.Parallel()
			out, err := search(t.Context(), mistake.Variant)
			require.Error(t, err, "nothing was found")
			require.Regexp(t, mistake.verdict, out)
			require.Contains(t, out, "--- FAIL: TestCheckout/"+mistake.fault+" ")
		})
	}
}
