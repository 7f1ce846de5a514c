package schema

import (
	"encoding/json"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestJSONTextIsReadOnlyWhereNoStringFits(t *testing.T) {
	const (
		words  = `{"type":"array","items":{"type":"string"}}`
		format = `{"anyOf":[{"type":"string","enum":["json","1"]},{"type":"object"},{"type":"integer"}]}`
	)
	for _, c := range []struct{ schema, given, want string }{
		{`{"type":"integer"}`, `" 10 "`, `10`},
		{`{"type":["null","number"]}`, `"-0.5"`, `-0.5`},
		{`{"type":"boolean"}`, `"false"`, `false`},
		{words, `"[\"cat\", \"10\"]"`, `["cat", "10"]`},
		{`{"type":"array","items":` + words + `}`, `"[\"[\\\"a\\\"]\", [\"b\"]]"`, `[["a"],["b"]]`},
		{`{"type":"object","additionalProperties":{"type":"integer"}}`, `{"a": "1"}`, `{"a":1}`},
		{`{"type":"object","properties":{"n":{"type":"integer"}}}`, `"{\"n\":\"1\",\"o\":{\"z\":\"<2\",\"a\":1}}"`, `{"n":1,"o":{"z":"<2","a":1}}`},
		{format, `"{\"z\": 1, \"a\": \"2\"}"`, `{"z": 1, "a": "2"}`},
	} {
		Equal(t, unquoted(t, c.schema, c.given), c.want)
	}
	for schema, doubtful := range map[string][]string{
		`{"type":"string"}`:             {`"10"`, `"[1]"`, `10`},
		`{"type":["string","integer"]}`: {`"10"`},
		`{}`:                            {`"10"`, `{"b": "1", "a": "2"}`},
		`{"enum":["10"]}`:               {`"10"`},
		`{"type":"integer"}`:            {`""`, `"ten"`, `"10 s"`, `"010"`, `"true"`, `"null"`, `"\"10\""`},
		words:                           {`"ls"`, `"10"`, `"['a']"`, `"[\"a\"] [\"b\"]"`, `["[1]"]`},
		format:                          {`"json"`, `"1"`},
	} {
		for _, given := range doubtful {
			Equal(t, unquoted(t, schema, given), given)
		}
	}
}

func unquoted(t *testing.T, schema, value string) string {
	s, err := Given(json.RawMessage(schema))
	Check(t, err)
	return string(Unquote(json.RawMessage(value), s))
}

func TestWhatWasJSONTextIsStillValidated(t *testing.T) {
	type args struct {
		Argv  []string `json:"argv"`
		Steps int      `json:"steps,omitempty"`
	}
	got, err := For[args]().Decode([]byte(`{"argv": "[\"cat\", \"a\"]", "steps": "10"}`))
	Check(t, err)
	Equal(t, got, args{[]string{"cat", "a"}, 10})
	_, err = For[args]().Decode([]byte(`{"argv": "[1]"}`))
	WantError(t, err, "bad argument argv")
	_, err = For[args]().Decode([]byte(`{"argv": [], "steps": "1.5"}`))
	WantError(t, err, "bad argument steps")
}
