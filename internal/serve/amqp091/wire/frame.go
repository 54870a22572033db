// Package wire reads and writes the frames of AMQP 0-9-1, as RabbitMQ amends it.
//
// It works on byte slices and does no I/O. Decoding never allocates more than
// the bytes at hand justify, whatever their length fields claim.
package wire

import (
	"encoding/binary"
	"fmt"
)

// ProtocolHeader is what a client sends first.
const ProtocolHeader = "AMQP\x00\x00\x09\x01"

// FrameType says what a frame's payload is.
type FrameType uint8

// The frame types.
const (
	FrameMethod    FrameType = 1
	FrameHeader    FrameType = 2
	FrameBody      FrameType = 3
	FrameHeartbeat FrameType = 8
)

const (
	prefixSize = 7 // type, channel, payload size
	frameEnd   = 0xCE
	overhead   = prefixSize + 1
)

// Frame is one frame. Its payload is part of the bytes that it was cut from.
type Frame struct {
	Type    FrameType
	Channel uint16
	Payload []byte
}

// Cut returns the first frame of data and its length, which is 0 if the frame
// has not all arrived. After an error the stream cannot be followed any further.
func Cut(data []byte, frameMax int) (f Frame, n int, err error) {
	if len(data) < prefixSize {
		return f, 0, nil
	}
	f.Type, f.Channel = FrameType(data[0]), binary.BigEndian.Uint16(data[1:])
	// RabbitMQ forgives a client that leaves the overhead out of its count.
	size := binary.BigEndian.Uint32(data[3:])
	if int64(size) > int64(frameMax) {
		return f, 0, fmt.Errorf("%v: {frame_too_large,%d,%d}", f, size, frameMax-overhead)
	}
	n = int(size) + overhead
	if len(data) < n {
		return f, 0, nil
	}
	f.Payload = data[prefixSize : n-1]
	if end := data[n-1]; end != frameEnd {
		return f, 0, fmt.Errorf("%v: {invalid_frame_end_marker,%d}", f, end)
	}
	return f, n, nil
}

// Whole returns the frame that Cut has found data to be.
func Whole(data []byte) Frame {
	return Frame{FrameType(data[0]), binary.BigEndian.Uint16(data[1:]), data[prefixSize : len(data)-1]}
}

// String describes the frame as RabbitMQ's errors do.
func (f Frame) String() string {
	const shown = 16
	if len(f.Payload) > shown {
		return fmt.Sprintf("type %d, first %d octets = %s", f.Type, shown, octets(f.Payload[:shown]))
	}
	return fmt.Sprintf("type %d, all octets = %s", f.Type, octets(f.Payload))
}

// AppendFrame appends f to dst.
func AppendFrame(dst []byte, f Frame) []byte {
	return endFrame(append(beginFrame(dst, f.Type, f.Channel), f.Payload...), len(dst))
}

func beginFrame(dst []byte, t FrameType, channel uint16) []byte {
	return append(dst, byte(t), byte(channel>>8), byte(channel), 0, 0, 0, 0)
}

// endFrame completes the frame that begins at dst[start].
func endFrame(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start+3:], uint32(len(dst)-start-prefixSize))
	return append(dst, frameEnd)
}
