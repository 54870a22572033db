package textfile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
)

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	for name, data := range map[string]string{
		"clean":        "a\n订\n",
		"mark":         "\ufeffa\n订\n",
		"joined files": "\ufeffa\n\ufeff订\n",
		"CRLF":         "a\r\n订\r\n",
		"CR":           "a\r订\r",
		"UTF-16LE":     "\xff\xfea\x00\r\x00\n\x00\xa2\x8b\n\x00",
		"UTF-16BE":     "\xfe\xff\x00a\x00\n\x8b\xa2\x00\n",
	} {
		text, err := textfile.Decode([]byte(data))
		require.NoError(t, err, name)
		require.Equal(t, "a\n订\n", text, name)
	}
}

func TestTextIsSavedAsItWas(t *testing.T) {
	for model, want := range map[string]string{
		"":                          "b\n订\n",
		"a\nb\r\n":                  "b\n订\n",
		"\ufeffa\r\nb\n":            "\ufeffb\r\n订\r\n",
		"a\rb":                      "b\r订\r",
		"\xff\xfea\x00\r\x00\n\x00": "\xff\xfeb\x00\r\x00\n\x00\xa2\x8b\r\x00\n\x00",
		"\xfe\xff\x00a\x00\n":       "\xfe\xff\x00b\x00\n\x8b\xa2\x00\n",
	} {
		data, err := textfile.EncodeLike([]byte(model), "b\n订\n")
		require.NoError(t, err)
		require.Equal(t, want, string(data), "%q", model)
	}
	_, err := textfile.EncodeLike([]byte("\xff\xfe"), "caf\xe9\n")
	require.ErrorContains(t, err, "save it as UTF-8")
	data, err := textfile.EncodeLike([]byte("\ufeff"), "caf\xe9\n")
	require.NoError(t, err)
	require.Equal(t, "\ufeffcaf\xe9\n", string(data))
}

func TestWhatIsNotTextIsRefused(t *testing.T) {
	for name, data := range map[string]string{
		"UTF-16LE, not marked":     "a\x00\n\x00",
		"UTF-16BE, not marked":     "\x00a\x00\n",
		"UTF-16LE, starting blank": "\n\x00a\x00\n\x00",
		"UTF-16, cut short":        "\xff\xfea\x00b",
		"UTF-16, half a pair":      "\xff\xfe\x3d\xd8a\x00",
		"UTF-32LE":                 "\xff\xfe\x00\x00a\x00\x00\x00",
		"UTF-32BE":                 "\x00\x00\xfe\xff\x00\x00\x00a",
	} {
		_, err := textfile.Decode([]byte(data))
		require.ErrorContains(t, err, "save it as UTF-8", name)
	}
}

func TestOddBytesAreLeftToTheCaller(t *testing.T) {
	for _, want := range []string{"", "a", "caf\xe9", "\ufffd", "get q\n> a correlation-id=\x00\xff\n"} {
		for _, mark := range []string{"", "\ufeff"} {
			text, err := textfile.Decode([]byte(mark + want))
			require.NoError(t, err)
			require.Equal(t, want, text)
		}
	}
}

func TestReadStopsAtTheLimit(t *testing.T) {
	data, err := textfile.Read(strings.NewReader("abc"), 3)
	require.NoError(t, err)
	require.Equal(t, "abc", string(data))
	_, err = textfile.Read(strings.NewReader("abcd"), 3)
	require.ErrorContains(t, err, "limit of 3 bytes")
}
