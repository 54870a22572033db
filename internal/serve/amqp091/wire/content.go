package wire

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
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
	for part := range slices.Chunk(body, room) {
		dst = AppendFrame(dst, Frame{FrameBody, channel, part})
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

	for _, p := range h.Properties.All() {
		if flags&p.Flag == 0 {
			continue
		}
		switch v := p.Value.(type) {
		case *string:
			c.shortString(v)
		case *uint8:
			c.octet(v)
		case *field.Table:
			c.table(v)
		case *int64:
			n := uint64(*v)
			if c.longLong(&n); c.decoding() {
				*v = int64(n)
			}
		}
	}
}
