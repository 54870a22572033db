package main

import (
	"errors"
	"strconv"
	"strings"
)

// A size is the value of a flag that counts bytes.
type size uint64

var units = map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}

func (s *size) Set(text string) error {
	unit := strings.TrimLeft(text, "0123456789.")
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	factor, known := units[strings.ToLower(strings.TrimSpace(unit))]
	if err != nil || !known || n*factor >= 1<<63 || n > 0 && n*factor < 1 {
		return errors.New("it must be a number of bytes, or of kB, MB, GB, KiB, MiB or GiB")
	}
	*s = size(n * factor)
	return nil
}

func (s *size) String() string { return strconv.FormatFloat(float64(*s)/(1<<30), 'g', -1, 64) + "GiB" }

func (*size) Type() string { return "size" }
