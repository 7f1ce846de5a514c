package reading

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/model"
	"understudy/internal/state/output"
	"understudy/internal/text"
	"understudy/internal/text/schema"
)

// Extracted holds the data of each source.
type Extracted struct {
	Results []Extraction `json:"results"`
	Totals
}

// Extraction is the data of one source.
type Extraction struct {
	Source      string          `json:"source"`
	Data        json.RawMessage `json:"data"`
	Valid       bool            `json:"valid"` // it is JSON, and keeps to the schema
	NeedsReview bool            `json:"needs_review,omitempty"`
	Attempts    int             `json:"attempts"` // the most that a part took
	Quotes      Tally           `json:"quotes,omitzero"`
	Citations   []Citation      `json:"citations,omitempty"` // of its strings: a few, those not found first
	Outcome

	problem error
	midLine bool // the part starts within a line, and so with the end of the last
}

const maxCitations = 8

// Extract pulls data out of each source. format is its schema, or nil for any JSON.
func (r *Reader) Extract(ctx context.Context, call Call, from Sources, instruction string, format json.RawMessage) (*Extracted, error) {
	if strings.TrimSpace(instruction) == "" {
		return nil, errors.New("the instruction is empty; say what is to be extracted")
	}
	whole, partial, err := shapesOf(instruction, format)
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	in, err := r.load(ctx, call, from)
	if err != nil {
		return nil, err
	}
	c, err := r.open(ctx, call, 0.1)
	if err != nil {
		return nil, err
	}
	results := make([]Extraction, len(in.Docs))
	outcomes, totals, err := c.each(ctx, in, func(i int, r *reading) (err error) {
		results[i], err = r.extract(ctx, whole, partial)
		return err
	})
	for i, outcome := range outcomes {
		e := &results[i]
		if e.Source, e.Outcome = in.Docs[i].Source, outcome; e.problem != nil {
			e.Error = e.problem.Error()
		}
		e.Valid = e.Error == ""
		e.NeedsReview = e.NeedsReview || !e.Valid
	}
	totals.Note = "Unverified: valid says only that the data has the right form, and a quote that the string is in the source."
	return &Extracted{results, totals}, err
}

// shape is a question whose reply is checked against a schema, if it has one.
type shape struct {
	question
	schema *jsonschema.Resolved
}

// shapesOf returns the shapes for a whole source and for a part, which must be free to leave out what it lacks.
func shapesOf(task string, format json.RawMessage) (whole, partial shape, err error) {
	whole.question = question{task: task, form: "Reply in JSON, and copy values exactly as they stand in the text.", format: model.AnyJSON}
	partial = whole
	if format != nil {
		s, err := schema.Given(format)
		if err != nil {
			return whole, partial, err
		}
		var compact bytes.Buffer
		var loose *jsonschema.Schema
		if whole.schema, err = s.Resolve(nil); err == nil {
			loose = s.CloneSchemas()
			loosen(loose, loose, map[*jsonschema.Schema]bool{})
			partial.schema, err = loose.Resolve(nil)
		}
		if err = errors.Join(err, json.Compact(&compact, format)); err != nil {
			return whole, partial, err
		}
		whole.format, partial.format = compact.Bytes(), model.FormatOf(loose)
		whole.form, partial.form = whole.form+" Its schema: "+string(whole.format), partial.form+" Its schema: "+string(partial.format)
	}
	partial.form = "This is only a part of the whole. Give only what this part says, and leave out each field that it does not. " + partial.form
	return whole, partial, nil
}

// loosen leaves the items of a list as they are: each comes whole from one part.
func loosen(root, s *jsonschema.Schema, seen map[*jsonschema.Schema]bool) {
	if s == nil || seen[s] {
		return
	}
	seen[s], s.Required, s.MinItems, s.MinProperties = true, nil, nil, nil
	for _, below := range slices.Concat(slices.Collect(maps.Values(s.Properties)), s.AllOf, s.AnyOf, []*jsonschema.Schema{defined(root, s)}) {
		loosen(root, below, seen)
	}
}

// defined returns the definition that a schema refers to, or nil.
func defined(root, s *jsonschema.Schema) *jsonschema.Schema {
	return cmp.Or(root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")], root.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")])
}

// withEmptyLists adds the required lists for which no part had an item.
func withEmptyLists(root, s *jsonschema.Schema, data json.RawMessage) json.RawMessage {
	object, _ := members(data)
	if s = cmp.Or(defined(root, s), s); object == nil {
		return data
	}
	for name, property := range s.Properties {
		if object[name] != nil {
			object[name] = withEmptyLists(root, property, object[name])
		} else if cmp.Or(defined(root, property), property).Type == "array" && slices.Contains(s.Required, name) {
			object[name] = json.RawMessage("[]")
		}
	}
	data, _ = output.Marshal(object) // its members are JSON
	return data
}

func (s shape) check(data []byte) error {
	var value any // the form that the validator takes
	if err := json.Unmarshal(data, &value); err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	if s.schema != nil {
		if err := schema.Validate(s.schema, value); err != nil {
			return fmt.Errorf("it does not keep to the schema: %s", text.Shorten(strings.TrimPrefix(err.Error(), "validating root: "), 300))
		}
	}
	return nil
}

// extract reads each part for its own data, and joins those with no model, so that no item of a list is lost.
func (r *reading) extract(ctx context.Context, whole, partial shape) (Extraction, error) {
	toRead, err := r.everyLine(whole.question, partial.question)
	if err != nil {
		return Extraction{}, err
	}
	parts, err := overParts(ctx, r, toRead, func(ctx context.Context, p part) (Extraction, error) {
		if p[0].spans[0] == r.docs[0].whole() {
			return r.extractPart(ctx, whole, p)
		}
		return r.extractPart(ctx, partial, p)
	})
	if err != nil {
		return Extraction{}, err
	}
	e, places := parts[0], map[string]Citation{}
	var values []json.RawMessage
	for i, p := range parts {
		for _, c := range p.Citations {
			if !places[c.Field].Found {
				places[c.Field] = c
			}
		}
		if e.Attempts = max(e.Attempts, p.Attempts); p.problem == nil {
			values = append(values, p.Data)
		} else if len(parts) > 1 {
			e.problem = fmt.Errorf("the data lacks %d of %d parts; of the last, %w", i+1-len(values), len(parts), p.problem)
		}
	}
	if len(parts) > 1 {
		j := joiner{reading: r, task: whole.task, overlaps: slices.ContainsFunc(parts, func(p Extraction) bool { return p.midLine })}
		if e.Data, err = j.join(ctx, "", values); err != nil {
			return Extraction{}, err
		}
		if whole.schema != nil {
			e.Data = withEmptyLists(whole.schema.Schema(), whole.schema.Schema(), e.Data)
		}
		e.problem, e.NeedsReview = cmp.Or(e.problem, whole.check(e.Data)), j.conflicts > 0
	}
	e.Citations = nil
	eachString(e.Data, "", func(field, value string) {
		if c, ok := places[value]; ok {
			c.Field = field
			e.Citations = append(e.Citations, c)
		}
	})
	e.Quotes = tally(e.Citations)
	missing := slices.DeleteFunc(slices.Clone(e.Citations), func(c Citation) bool { return c.Found })
	e.Citations = append(missing, slices.DeleteFunc(e.Citations, func(c Citation) bool { return !c.Found })...)[:min(len(e.Citations), maxCitations)]
	return e, nil
}

// extractPart asks once more if the reply will not do. Each citation has its whole string as its Field.
func (r *reading) extractPart(ctx context.Context, s shape, p part) (e Extraction, err error) {
	var cached bool
	for q := s.question; e.Attempts == 0 || e.problem != nil && e.Attempts < 2; e.Attempts++ {
		var said reply
		if said, cached, err = r.ask(ctx, q.about(p), func(said reply) bool { return s.check([]byte(unfenced(said.Content))) == nil }); err != nil {
			return e, err
		}
		e.Data = json.RawMessage(unfenced(said.Content))
		if e.problem = s.check(e.Data); e.problem == nil {
			continue
		} else if said.CutOff {
			e.problem = errors.New("it was cut off by the length limit")
		}
		q.form += "\nAn earlier reply was wrong: " + e.problem.Error() + "."
		if e.problem = fmt.Errorf("the model's reply could not be used: %w", e.problem); !json.Valid(e.Data) {
			e.Data = nil
		}
	}
	r.counted(p, cached)
	e.midLine = p[0].spans[0].pieces()[0].goesOn
	eachString(e.Data, "", func(_, value string) {
		if strings.ContainsFunc(value, isWordy) {
			e.Citations = append(e.Citations, check(p.spans(), Citation{Field: value, Quote: value}).short())
		}
	})
	return e, nil
}
