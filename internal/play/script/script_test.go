package script_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rabbitsim/rabbitsim/internal/core/field"
	"github.com/rabbitsim/rabbitsim/internal/play/script"
)

func step(t require.TestingT, text string) *script.Step {
	lines, err := script.Parse([]byte(text))
	require.NoError(t, err)
	require.Len(t, lines, 1)
	return lines[0].Step
}

func TestStepParts(t *testing.T) {
	require.Equal(t, &script.Step{
		Client:  "alice",
		Verb:    "publish",
		Words:   []string{"", "a b", "k=v", "m9", "m10", "m{1..2}", "订单"},
		Options: field.Table{"expiration": "500", "mandatory": true},
		Table:   field.Table{"n": int64(1), "a b": nil},
	}, step(t, `alice: publish "" "a b" "k=v" m{9..10} expiration=500 "m{1..2}" 订单 mandatory=true header.n=1 headers={"a b"=null}`))
}

func TestValues(t *testing.T) {
	for source, want := range map[string]any{
		`-7`: int64(-7), `int8(-1)`: int8(-1), `int16(2)`: int16(2), `int32(3)`: int32(3), `uint8(255)`: uint8(255),
		`1.5`: 1.5, `float32(0.5)`: float32(0.5), `float64(-Inf)`: math.Inf(-1), `decimal(-0.05)`: field.Decimal{Scale: 2, Value: -5},
		`true`: true, `null`: nil, `7D`: "7D", `"7"`: "7", ``: "", `a=b`: "a=b", `{a}`: "{a}", `1e3`: "1e3",
		`99999999999999999999`: "99999999999999999999", `bytes(00ff)`: []byte{0, 255}, `timestamp(60)`: time.Unix(60, 0).UTC(),
		`[]`: []any{}, `[a,,1]`: []any{"a", int64(1)}, `[[a,b],"c,]"]`: []any{[]any{"a", "b"}, "c,]"},
		`{}`: field.Table{}, `{a={"b=c"=[x,y]},d=""}`: field.Table{"a": field.Table{"b=c": []any{"x", "y"}}, "d": ""},
	} {
		require.Equal(t, want, step(t, "queue q x-v="+source).Table["x-v"], source)
	}
}

func TestAMistypedPolicyOptionIsLeftToTheBroker(t *testing.T) {
	require.Equal(t, field.Table{"priority": "high"}, step(t, "policy p . priority=high").Table)
}

func TestMistakes(t *testing.T) {
	for text, cause := range map[string]string{
		"pubilsh q a":                       `unknown verb "pubilsh"; did you mean "publish"?`,
		"w:get q":                           `needs a space after it, as in "w: get"`,
		"w:":                                "a verb must follow",
		"get q autoack=true":                `get has no option "autoack"; did you mean "auto-ack"?`,
		"queue q max-length=1":              `did you mean "x-max-length"?`,
		"queue q durabel=true":              `did you mean "durable"?`,
		"publish q a tenant=acme":           `"header.tenant"`,
		"purge q now=true":                  "purge takes no options",
		"queue q durable=yes":               `durable must be true or false, not "yes"`,
		"queue q x-max-length = 1":          "no spaces",
		"get q auto-ack":                    "needs a value, as in auto-ack=true",
		"queue q # orders":                  "a comment needs a line of its own",
		"bind q x":                          `KEY is missing; write "bind QUEUE EXCHANGE KEY"`,
		"publish q":                         "BODY is missing",
		"ack a b":                           `"b" is a word too many`,
		`publish q "a`:                      "is not closed",
		`publish q "a\d"`:                   "invalid escape",
		`publish q “a”`:                     "typographic quote",
		"publish q a priority=256":          "from 0 to 255",
		"publish q m{3..1}":                 "counts down",
		"publish q caf\xe9":                 "not UTF-8",
		"queue q x-a=int8(128)":             "not a valid int8",
		"queue q x-a={a=1":                  "is not closed",
		"queue q x-a={a=1,b}":               "is not key=value",
		"advance 5":                         "such as 500ms",
		"advance -1s":                       "from 0",
		"prefetch 65536":                    "from 0 to 65535",
		"nack-next many":                    "COUNT must be an integer",
		`consume "" q`:                      "must be a name",
		"> ack":                             "must follow its step",
		"queue " + strings.Repeat("q", 256): "at most 255 bytes",
	} {
		_, err := script.Parse([]byte("queue q\n# next\n" + text))
		require.ErrorContains(t, err, "line 3: ", text)
		require.ErrorContains(t, err, cause, text)
	}
}

func TestLimits(t *testing.T) {
	for _, tc := range []struct{ text, cause string }{
		{"publish q m{1..99999999999}", "at most 2000000 messages"},
		{"publish q m{0..99999999999999999999999}", "at most 2000000 messages"},
		{"publish q m{99999999999999999999999..99999999999999999999999}", "too large"},
		{"publish q a\npublish q m{1..2000000}", "line 2: \"m{1..2000000}\": a scenario may publish at most 2000000 messages"},
		{"publish q a size=99999999999", "size must be an integer from 0 to 67108864"},
		{"publish q m{1..17} size=67108864", "at most 1073741824 bytes"},
		{"publish q " + strings.Repeat("m", 2000) + "{1..1000000}", "at most 1073741824 bytes"},
		{"queue q x-a=" + strings.Repeat("[", 1000) + strings.Repeat("]", 1000), "nested more than 64 deep"},
		{"queue q x-a=[" + strings.Repeat("a,", field.MaxValues) + "]", "more than 131072 values"},
		{"advance 9999999h", "250 years"},
		{strings.Repeat("\n", script.MaxLines+1), "limit of 4000000 lines"},
	} {
		_, err := script.Parse([]byte(tc.text))
		require.ErrorContains(t, err, tc.cause)
	}
	_, err := script.Parse(make([]byte, script.MaxText+1))
	require.ErrorContains(t, err, "limit of 67108864 bytes")

	messages, bytes := step(t, "publish q m{1..1000000} size=1000").Load()
	require.Equal(t, 1_000_000, messages)
	require.EqualValues(t, 1_000_000_000, bytes)
}

func TestUntidyTextReadsAsCleanText(t *testing.T) {
	const clean = "# 订单\npublish 订单 é\n> ack\n"
	lines, err := script.Parse([]byte("\ufeff  # 订单 \r\n\tpublish 订单 é\t \r\n\r\n  >\tack \r\n\r\n"))
	require.NoError(t, err)
	require.Equal(t, clean, script.Format(lines))
	require.Equal(t, step(t, "w: publish q a size=1"), step(t, "w:\tpublish  q\t a \tsize=1"))
}

func TestShow(t *testing.T) {
	require.Equal(t, `[1,"1",2,int8(1),"int8(1)","a b","",<time>,{k=null},é]`, script.Show([]any{
		int64(1), "1", 2.0, int8(1), "int8(1)", "a b", "", time.Unix(1, 0), field.Table{"k": nil}, "é",
	}))
}

func awkwardText() *rapid.Generator[string] {
	return rapid.OneOf(rapid.StringN(0, 20, -1), rapid.StringMatching(`[a1 ="'\\,.{}\[\]#>:“\x60-]{0,8}`),
		rapid.SampledFrom([]string{"true", "null", "1.5", "uint8(1)", "int8(x)", "m{1..2}", "\xff", "{}", "a\u00a0"}))
}

func value(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), awkwardText().AsAny(), rapid.Int8().AsAny(), rapid.Uint8().AsAny(),
		rapid.Int16().AsAny(), rapid.Uint16().AsAny(), rapid.Int32().AsAny(), rapid.Uint32().AsAny(), rapid.Int64().AsAny(),
		rapid.Float32().AsAny(), rapid.Float64().AsAny(), rapid.SliceOf(rapid.Byte()).AsAny(), rapid.Make[field.Decimal]().AsAny(),
		rapid.Map(rapid.Int32(), func(s int32) any { return time.Unix(int64(s), 0).UTC() }),
	}
	if depth > 0 {
		nested := rapid.OneOf(rapid.SliceOfN(value(depth-1), 0, 3).AsAny(), rapid.MapOfN(awkwardText(), value(depth-1), 0, 3).AsAny())
		return rapid.OneOf(nested, rapid.OneOf(choices...))
	}
	return rapid.OneOf(choices...)
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	values := value(3)
	rapid.Check(t, func(t *rapid.T) {
		word, v := awkwardText().Draw(t, "word"), values.Draw(t, "value")
		s := step(t, fmt.Sprintf("publish q %s header.v=%s %[1]s", script.Word(word), script.Value(v)))
		require.Equal(t, []string{"q", word, word}, s.Words)
		require.Equal(t, v, s.Table["v"])
	})
}

func TestAnyArgumentKeyReadsBack(t *testing.T) {
	keys := rapid.OneOf(awkwardText(), rapid.SampledFrom([]string{"", "a=b", "durable", "priority"}))
	rapid.Check(t, func(t *rapid.T) {
		for text, prefix := range map[string]string{"exchange x topic durable=false": "", "policy p q priority=1": "", "queue q": "x-"} {
			s := step(t, text)
			s.Table = field.Table{prefix + keys.Draw(t, "key"): "a=b"}
			require.Equal(t, s, step(t, s.String()))
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("# c\nqueue q x-a={a=[1,int8(2),\"x y\"],b=decimal(1.5)}\nw: publish q m{1..3} size=4 header.h=1.5\n> ack ack ack\n")
	f.Add("\xff\xfea\x00c\x00k\x00\r\x00\n\x00")
	f.Add("policy p ^q$ priority=1 max-length=bytes(00)\r\n\r\n>error 400\radvance 1s")
	f.Fuzz(func(t *testing.T, text string) {
		lines, err := script.Parse([]byte(text))
		if err != nil {
			require.Less(t, len(err.Error()), 2000, "an error quotes little of the text")
			return
		}
		for _, l := range lines {
			if l.Step != nil {
				table := script.Value(l.Step.Table)
				require.Equal(t, table, script.Value(step(t, "bind q x k v="+table).Table["v"]))
			}
		}
		again, err := script.Parse([]byte("#\n" + script.Format(lines)))
		require.NoError(t, err)
		require.Equal(t, strings.TrimSpace("#\n"+script.Format(lines)), strings.TrimSpace(script.Format(again)))
	})
}
