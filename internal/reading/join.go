package reading

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"understudy/internal/model"
	"understudy/internal/state/output"
	"understudy/internal/text"
)

// joiner makes one value of those that the parts of a source gave.
type joiner struct {
	*reading
	task      string
	overlaps  bool // some parts share a little of a long line
	conflicts int
}

// maxConflicts bounds the calls that a reply with many made-up fields can cause.
const maxConflicts = 10

// join strings lists together, and joins objects field by field. Where other values differ, the model chooses.
func (j *joiner) join(ctx context.Context, field string, values []json.RawMessage) (json.RawMessage, error) {
	var (
		fields  map[string][]json.RawMessage
		items   []json.RawMessage
		scalars []string
		empty   = json.RawMessage("null")
	)
	for _, value := range values {
		object, list := members(value)
		switch {
		case object != nil:
			if fields == nil {
				fields = map[string][]json.RawMessage{}
			}
			for name, member := range object {
				fields[name] = append(fields[name], member)
			}
		case len(list) > 0:
			items = append(items, list[j.shared(items, list):]...)
		case list != nil || string(value) == `""`:
			empty = value
		case string(value) != "null":
			scalars = append(scalars, string(value))
		}
	}
	if items != nil { // with no schema, one part may give a list where another gives its one item
		for _, value := range values {
			if object, list := members(value); len(object) > 0 || object == nil && list == nil && slices.Contains(scalars, string(value)) {
				items = append(items, value)
			}
		}
		return output.Marshal(items)
	}
	if fields == nil {
		if len(scalars) == 0 {
			return empty, nil
		}
		return j.choose(ctx, field, scalars)
	}
	if len(scalars) > 0 {
		j.conflict("%s is an object in some parts; what the others gave was dropped", field)
	}
	joined := map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var err error
		if joined[name], err = j.join(ctx, field+"/"+pointerEscapes.Replace(name), fields[name]); err != nil {
			return nil, err
		}
	}
	return output.Marshal(joined)
}

// shared counts the items that end one list and start the next, as those in an overlap do.
func (j *joiner) shared(items, next []json.RawMessage) int {
	n := min(len(items), len(next), pieceBytes/2)
	for j.overlaps && n > 0 {
		if slices.EqualFunc(items[len(items)-n:], next[:n], func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			return n
		}
		n--
	}
	return 0
}

func (j *joiner) conflict(format string, args ...any) {
	if j.conflicts++; j.conflicts <= maxConflicts {
		j.outcome.Warnings = append(j.outcome.Warnings, text.Shorten(fmt.Sprintf(format, args...), 200))
	}
}

// choose falls back on the first value. The warning lists them, so that neither way passes for a fact.
func (j *joiner) choose(ctx context.Context, field string, values []string) (json.RawMessage, error) {
	var distinct, lines []string
	times := map[string]int{}
	for _, value := range values {
		if times[value]++; times[value] == 1 {
			distinct = append(distinct, value)
		}
	}
	first := json.RawMessage(values[0])
	number, notNumber := strconv.ParseFloat(values[0], 64)
	if len(distinct) == 1 {
		if len(values) > 1 && notNumber == nil && number != 0 {
			j.conflict("%d parts each gave %s for %q; if it is a count, the whole has their sum", len(values), first, field)
		}
		return first, nil
	}
	if j.conflict("the parts gave %d values for %q: %s", len(distinct), field, strings.Join(distinct, ", ")); j.conflicts > maxConflicts {
		return first, nil
	}
	for _, value := range distinct {
		lines = append(lines, fmt.Sprintf("%s, from %s", value, text.Count(times[value], "part")))
	}
	kind := `{"enum":[` + strings.Join(distinct, ",") + `]}`
	if notNumber == nil { // it may be a count, to add up
		kind = `{"type":"number"}`
	}
	q := question{
		task: j.task, maxTokens: replyTokens(j.model.Info().NumCtx),
		form:   fmt.Sprintf(`They are the values that the parts gave for the field %q. Reply in JSON, with the right one for the whole text in "value".`, field),
		format: fmt.Appendf(nil, `{"type":"object","properties":{"value":%s},"required":["value"],"additionalProperties":false}`, kind),
	}
	said, _, err := j.ask(ctx, q.about(part{{notes: strings.Join(lines, "\n")}}), isWhole)
	if err != nil && !errors.Is(err, model.ErrContextFull) {
		return nil, err
	}
	if object, _ := members(json.RawMessage(unfenced(said.Content))); object["value"] != nil {
		return object["value"], nil
	}
	return first, nil
}

// members returns those of an object or of a list. For any other value both are nil.
func members(value json.RawMessage) (object map[string]json.RawMessage, list []json.RawMessage) {
	if json.Unmarshal(value, &object) != nil && json.Unmarshal(value, &list) != nil {
		return nil, nil
	}
	return object, list
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// eachString visits the strings in a value, each with its JSON pointer.
func eachString(value json.RawMessage, field string, visit func(field, value string)) {
	object, list := members(value)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		eachString(object[name], field+"/"+pointerEscapes.Replace(name), visit)
	}
	for i, item := range list {
		eachString(item, field+"/"+strconv.Itoa(i), visit)
	}
	var s string
	if json.Unmarshal(value, &s) == nil && s != "" {
		visit(field, s)
	}
}
