package wire

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/message"
)

// ClassBasic is the only class that has content.
const ClassBasic = 60

// Header is a content header.
type Header struct {
	Class      uint16
	Weight     uint16
	BodySize   uint64
	Properties *message.Properties // nil if there are none
}

var errFlags = errors.New("its flags name a property that basic does not have")

// Header decodes a content header frame's payload, and keeps no part of it.
func (d *Decoder) Header(payload []byte) (Header, error) {
	var h Header
	c := coder{Decoder: d, buf: payload}
	h.layout(&c)
	if err := c.finish(); err != nil {
		return h, fmt.Errorf("cannot decode the content header: %w", err)
	}
	return h, nil
}

// AppendContent appends a content header and as many body frames as frameMax calls for.
func AppendContent(dst []byte, channel uint16, p *message.Properties, body []byte, frameMax int) []byte {
	dst = AppendHeader(dst, channel, Header{Class: ClassBasic, BodySize: uint64(len(body)), Properties: p})
	room := frameMax - overhead
	dst = slices.Grow(dst, len(body)+(len(body)/room+1)*overhead)
	for len(body) > 0 {
		n := min(len(body), room)
		dst = AppendFrame(dst, Frame{FrameBody, channel, body[:n]})
		body = body[n:]
	}
	return dst
}

// AppendHeader appends a content header frame to dst.
func AppendHeader(dst []byte, channel uint16, h Header) []byte {
	c := coder{buf: beginFrame(dst, FrameHeader, channel)}
	h.layout(&c)
	return endFrame(c.buf, len(dst))
}

func (h *Header) layout(c *coder) {
	var flags message.Flags
	if h.Properties != nil {
		flags = h.Properties.Flags
	}
	c.short(&h.Class)
	c.short(&h.Weight)
	c.longLong(&h.BodySize)
	c.short((*uint16)(&flags))
	if flags == 0 {
		return
	}
	if c.decoding() {
		if flags&(message.HasClusterID-1) != 0 {
			c.fail(errFlags)
		}
		h.Properties = &message.Properties{Flags: flags}
	}

	p := h.Properties
	text := func(flag message.Flags, v *string) {
		if flags&flag != 0 {
			c.shortString(v)
		}
	}
	text(message.HasContentType, &p.ContentType)
	text(message.HasContentEncoding, &p.ContentEncoding)
	if flags&message.HasHeaders != 0 {
		c.table(&p.Headers)
	}
	if flags&message.HasDeliveryMode != 0 {
		c.octet(&p.DeliveryMode)
	}
	if flags&message.HasPriority != 0 {
		c.octet(&p.Priority)
	}
	text(message.HasCorrelationID, &p.CorrelationID)
	text(message.HasReplyTo, &p.ReplyTo)
	text(message.HasExpiration, &p.Expiration)
	text(message.HasMessageID, &p.MessageID)
	if flags&message.HasTimestamp != 0 {
		seconds := uint64(p.Timestamp)
		if c.longLong(&seconds); c.decoding() {
			p.Timestamp = int64(seconds)
		}
	}
	text(message.HasType, &p.Type)
	text(message.HasUserID, &p.UserID)
	text(message.HasAppID, &p.AppID)
	text(message.HasClusterID, &p.ClusterID)
}
