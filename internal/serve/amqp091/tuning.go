package amqp091

import (
	"cmp"
	"math"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/core/queue"
	"github.com/rabbitsim/rabbitsim/internal/serve/amqp091/wire"
)

// RabbitMQ's default tuning.
const (
	maxFrameMax      = 131072
	maxChannels      = 2047
	heartbeatSeconds = 60
)

// proposal returns the broker's connection.tune.
func (c *conn) proposal() *wire.Method {
	or := func(configured *int, usual int) int { return *cmp.Or(configured, &usual) }
	node := &c.broker.Profile().Node
	m := &wire.Method{ID: wire.ConnectionTune, ChannelMax: uint16(or(node.ChannelMax, maxChannels)), FrameMax: uint32(or(node.FrameMax, maxFrameMax))}
	if !c.link.InMemory() || c.door.Heartbeats() {
		m.Heartbeat = uint16(or(node.Heartbeat, heartbeatSeconds))
	}
	return m
}

func (c *conn) tune() {
	m, most := c.method, c.proposal()
	if c.negotiated("frame_max", int64(m.FrameMax), int64(c.broker.Profile().MinFrame), int64(most.FrameMax)) &&
		c.negotiated("channel_max", int64(m.ChannelMax), 1, int64(most.ChannelMax)) {
		c.frameMax, c.channelMax = int(min(cmp.Or(m.FrameMax, math.MaxInt32), math.MaxInt32)), int(cmp.Or(m.ChannelMax, math.MaxUint16))
		c.heartbeat, c.state = time.Duration(m.Heartbeat)*time.Second, opening
	}
}

// negotiated checks the client's answer. On either side 0 means no limit.
func (c *conn) negotiated(name string, value, least, most int64) bool {
	switch {
	case most == 0:
	case value == 0:
		c.fail(queue.NotAllowed, "negotiated %s = 0 (no limit) is higher than the maximum allowed value (%d)", name, most)
	case value > most:
		c.fail(queue.NotAllowed, "negotiated %s = %d is higher than the maximum allowed value (%d)", name, value, most)
	case value < least:
		c.fail(queue.NotAllowed, "negotiated %s = %d is lower than the minimum allowed value (%d)", name, value, least)
	}
	return c.state == tuning
}
