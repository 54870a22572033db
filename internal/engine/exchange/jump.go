package exchange

// jump is Lamping and Veach's jump hash, drawing from Erlang's generator as RabbitMQ does.
func jump(seed uint64, buckets int64) (bucket int64) {
	g := newExs1024(seed)
	for next := 0.0; next < float64(buckets); next = float64(bucket+1) / g.draw() {
		bucket = int64(next)
	}
	return bucket
}

// exs1024 is Erlang's generator of that name: xorshift1024*, filled by xorshift64*.
type exs1024 struct {
	state [16]uint64
	at    int
}

func newExs1024(seed uint64) (g exs1024) {
	const mask = 1<<21 - 1
	n := seed&mask + 1
	r := (n*2097131&mask)<<43 | (n*2097133&mask)<<22 | (n*2097143&mask)<<1 | 1
	for i := len(g.state) - 1; i >= 0; i-- {
		r ^= r >> 12
		r ^= r << 25
		r ^= r >> 27
		g.state[i] = r * 2685821657736338717
	}
	return g
}

// draw returns a number from 0 to 1.
func (g *exs1024) draw() float64 {
	a := g.state[g.at]
	g.at = (g.at + 1) % len(g.state)
	b := g.state[g.at]
	b ^= b << 31
	g.state[g.at] = a ^ a>>30 ^ b ^ b>>11
	return float64(g.state[g.at]*1181783497276652981) / (1 << 64)
}
