// Package textfile reads and writes text as editors and shells save it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns all of r, or an error as soon as it proves longer than limit bytes.
func Read(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err == nil && len(data) > limit {
		return nil, fmt.Errorf("larger than the limit of %d bytes", limit)
	}
	return data, err
}

// Decode returns data as UTF-8 with "\n" line ends and no byte-order mark. It
// reads UTF-16, which Windows PowerShell writes, only after a mark. Otherwise
// bytes that are not UTF-8 are kept for the caller to judge.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	text := string(decoded)
	// The decoder reports broken UTF-16 only by writing U+FFFD in its place.
	replaced := strings.Contains(text, "\ufffd") && !bytes.HasSuffix(data, decoded)
	// Further down a NUL may be data: a recorded result shows a property as it is.
	firstLine, _, _ := strings.Cut(strings.TrimLeft(text, "\n"), "\n")
	if err != nil || replaced || strings.Contains(firstLine, "\x00") {
		return "", errors.New("it is neither UTF-8 nor valid UTF-16 with a byte-order mark: save it as UTF-8")
	}
	// Files that were joined keep a mark at the start of each.
	text = strings.ReplaceAll(strings.TrimLeft(text, "\ufeff"), "\n\ufeff", "\n")
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n"), nil
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), nil
}

// The forms that [Decode] reads, and many programs do not.
const (
	Marked = "UTF-8 with a byte-order mark"
	UTF16  = "UTF-16"
	OldMac = "saved with CR alone for its line ends"
)

// Form returns which of those data has, or "".
func Form(data []byte) string {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")), bytes.HasPrefix(data, []byte("\xfe\xff")):
		return UTF16
	case bytes.HasPrefix(data, []byte("\ufeff")):
		return Marked
	case bytes.Contains(data, []byte("\r")) && !bytes.Contains(data, []byte("\n")):
		return OldMac
	}
	return ""
}

// EncodeLike undoes [Decode]: it returns text with the encoding, the byte-order
// mark and the line ends of model. Where those are mixed, the first line's count.
func EncodeLike(model []byte, text string) ([]byte, error) {
	as, mark := encoding.Nop, "\ufeff"
	switch {
	case bytes.HasPrefix(model, []byte("\xff\xfe")):
		as = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(model, []byte("\xfe\xff")):
		as = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case !bytes.HasPrefix(model, []byte(mark)):
		mark = ""
	}
	model, err := as.NewDecoder().Bytes(model)
	if err != nil {
		return nil, err
	}
	end := "\n"
	if first, _, found := bytes.Cut(model, []byte("\n")); found && bytes.HasSuffix(first, []byte("\r")) {
		end = "\r\n"
	} else if !found && bytes.Contains(first, []byte("\r")) {
		end = "\r"
	}
	data, err := as.NewEncoder().Bytes([]byte(mark + strings.ReplaceAll(text, "\n", end)))
	if back, _ := Decode(data); err != nil || back != text {
		return nil, errors.New("its encoding or line ends cannot hold the new text: save it as UTF-8 with LF")
	}
	return data, nil
}
