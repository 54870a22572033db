package engine

// VHost returns the channel's virtual host, which the admin channel has too.
func (ch *Channel) VHost() *VHost { return ch.v }
