package reading

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"

	. "understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
)

func (r rig) extract(content, schema string) Extraction {
	r.t.Helper()
	result, err := r.Extract(r.t.Context(), r.call, Sources{Text: content}, "List them.", json.RawMessage(schema))
	Check(r.t, err)
	return result.Results[0]
}

func TestExtractRetriesOnceAndLooksUpItsStrings(t *testing.T) {
	const schema = `{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`
	r := newRig(t, "", nil, saying(`{"n":"two"}`, "```json\n"+`{"n":12345678901234567890,"who":["Ada","Bob"]}`+"\n```", `{}`, `{"n":1.5}`, "no"))
	got := r.extract("first\nAda came", schema)
	Equal(t, []any{string(got.Data), got.Valid, got.Attempts, got.Quotes}, []any{`{"n":12345678901234567890,"who":["Ada","Bob"]}`, true, 2, Tally{1, 1}})
	Equal(t, got.Citations, []Citation{{Field: "/who/1", Quote: "Bob"}, {Field: "/who/0", Path: InlineText, Line: 2, Quote: "Ada", Found: true}})

	got = r.extract("other", schema)
	Equal(t, []any{string(got.Data), got.Valid, got.NeedsReview, got.Attempts, r.calls.Load()}, []any{`{"n":1.5}`, false, true, 2, int64(4)})
	WantText(t, got.Error, "schema", "integer")
	got = r.extract("other", schema)
	Equal(t, []any{got.Data == nil, got.Valid}, []any{true, false})
}

func TestExtractJoinsThePartsWithNoItemLost(t *testing.T) {
	const schema = `{"type":"object","properties":{"ids":{"type":"array","items":{"type":"string"}},"disk":{"type":"string"},"ok":{"type":"boolean"}},"required":["ids","disk"]}`
	r := newRig(t, "", nil, func(req api.ChatRequest) modeltest.Turn {
		prompt := modeltest.Prompt(req)
		if strings.Contains(prompt, "NOTES") {
			return modeltest.Turn{Say: `{"value":false}`}
		}
		ids, _ := json.Marshal(regexp.MustCompile(`request \d+`).FindAllString(prompt, -1))
		if strings.Contains(prompt, fact) {
			return modeltest.Turn{Say: fmt.Sprintf(`{"ids":%s,"disk":"café-7","ok":false}`, ids)}
		}
		return modeltest.Turn{Say: fmt.Sprintf(`{"ids":%s,"ok":true}`, ids)}
	})
	got := r.extract(logOf(0, 500)+fact+"\n"+logOf(500, 1000), schema)
	var data struct {
		IDs  []string
		Disk string
		OK   bool
	}
	Check(t, json.Unmarshal(got.Data, &data))
	Equal(t, []any{len(data.IDs), data.IDs[999], data.Disk, data.OK, got.Valid, got.NeedsReview, got.Quotes}, []any{1000, "request 999", "café-7", false, true, true, Tally{Found: 1001}})
	Equal(t, got.Citations[0], Citation{"/disk", InlineText, 501, "café-7", true})
	Equal(t, got.Warnings, []string{`the parts gave 2 values for "/ok": true, false`})
	WantText(t, r.extract(logOf(0, 500), schema).Error, "missing", "disk")

	Check(t, json.Unmarshal(r.extract(strings.ReplaceAll(logOf(0, 1000), " was served\n", ";"), schema).Data, &data))
	Equal(t, len(data.IDs), 1000)
}

func TestExtractDoubtsACountAndKnowsAnEmptyList(t *testing.T) {
	const schema = `{"properties":{"run":{"$ref":"#/$defs/Run"}},"required":["run"],"$defs":{"Run":{"properties":{"errors":{"type":"array"},"n":{}},"required":["errors","n"]}}}`
	got := newRig(t, "", nil, saying(`{"run":{"n":1}}`)).extract(logOf(0, 300), schema)
	Equal(t, []any{string(got.Data), got.Valid, got.NeedsReview}, []any{`{"run":{"errors":[],"n":1}}`, true, true})
	WantText(t, got.Warnings[0], "if it is a count")
}

func TestABadSchemaIsRefusedBeforeTheModelRuns(t *testing.T) {
	r := newRig(t, "", nil, saying(`{"kids":[{"kids":[]}]}`))
	for schema, why := range map[string]string{
		`{"$ref":"#"}`: "circle", `{"allof":[{"$ref":"#"}]}`: "circle", `{"properties":{"a":null}}`: "nil", `{"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"anyOf":[{"$ref":"#/properties/a"}]}}}`: "circle",
		`{"$ref":"http://127.0.0.1:1/schema"}`: "part of the schema itself", `{"type":7}`: "not a JSON schema", `{"pattern":"("}`: "pattern",
	} {
		_, err := r.Extract(t.Context(), r.call, Sources{Text: "x"}, "List them.", json.RawMessage(schema))
		WantError(t, err, "schema: ", why)
	}
	Equal(t, r.calls.Load(), 0)
	Equal(t, r.extract("x", `{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"kids":{"items":{"$ref":"#"}}}}`).Valid, true)
}

func TestClassifyGivesOnlyTheGivenLabels(t *testing.T) {
	r := newRig(t, "", nil, saying(`{"labels":["other"]}`, `{"labels":["BUG"],"reasoning":"It crashes."}`, `{"labels":["bug","docs"]}`))
	classify := func(content string, several bool) ([]string, error) {
		result, err := r.Classify(t.Context(), r.call, Sources{Text: content}, []string{"bug", "docs"}, several)
		if err != nil {
			return nil, err
		}
		return result.Results[0].Labels, nil
	}
	labels, err := classify("crash", false)
	Equal(t, []any{labels, err}, []any{[]string{"bug"}, nil})
	_, err = classify("both", false)
	WantError(t, err, "2 labels, not one")
	labels, err = classify(logOf(0, 1000), true)
	Equal(t, []any{labels, err}, []any{[]string{"bug", "docs"}, nil})
	_, err = r.Classify(t.Context(), r.call, Sources{Text: "x"}, []string{"a", "a"}, false)
	WantError(t, err, "two different labels")
}
