package exchange

import (
	"encoding/binary"
	"iter"
)

// This file is Erlang's phash2, which rests on Jenkins' lookup2.

const golden uint32 = 0x9e3779b9

const hashMask = 1<<27 - 1

// hashList is phash2 of a list of binaries.
func hashList(items iter.Seq[string]) uint32 {
	var h uint32
	for item := range items {
		h = hashBinary(h, item)
	}
	return hashEnd(h) & hashMask
}

func hashBinary(h uint32, text string) uint32 {
	k := golden
	a, b, c := k, k, k*13+h
	if text == "" {
		return c
	}
	word := binary.LittleEndian.Uint32
	rest := []byte(text)
	for ; len(rest) >= 12; rest = rest[12:] {
		a, b, c = mix(a+word(rest), b+word(rest[4:]), c+word(rest[8:]))
	}
	var tail [12]byte
	copy(tail[:], rest)
	return mixed(a+word(tail[:]), b+word(tail[4:]), c+uint32(len(text))+word(tail[8:])<<8)
}

func mixed(a, b, c uint32) uint32 {
	_, _, c = mix(a, b, c)
	return c
}

func mix(a, b, c uint32) (_, _, _ uint32) {
	for _, shift := range [...][3]int{{13, 8, 13}, {12, 16, 5}, {3, 10, 15}} {
		a = (a - b - c) ^ c>>shift[0]
		b = (b - c - a) ^ a<<shift[1]
		c = (c - a - b) ^ b>>shift[2]
	}
	return a, b, c
}
