# Sourced by scripts that need a server. Starts `rabbitsim serve` on free ports
# until the script exits, and sets AMQP_URL and a scratch folder, $scratch.
# It passes on any $serve_flags, and builds the command unless RABBITSIM names it.
scratch=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
[ -n "${RABBITSIM:-}" ] || go build -o "${RABBITSIM:=$scratch/rabbitsim}" ./cmd/rabbitsim
"$RABBITSIM" serve --amqp 127.0.0.1:0 --http 127.0.0.1:0 ${serve_flags:-} >"$scratch/urls" &
for _ in $(seq 100); do
  AMQP_URL=$(grep -so 'amqp://[^ ]*' "$scratch/urls") && break
  sleep 0.1
done
export AMQP_URL=${AMQP_URL:?rabbitsim serve did not start}
