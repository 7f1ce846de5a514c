package reading

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/state/output"
	"understudy/internal/text"
)

// Classified holds the labels of each source.
type Classified struct {
	Results []Labelled `json:"results"`
	Totals
}

// Labelled is the model's choice for one source.
type Labelled struct {
	Source    string   `json:"source"`
	Labels    []string `json:"labels"`
	Reasoning string   `json:"reasoning"`
	Outcome
}

const reasoningChars = 300

// Classify gives each source one of the labels or, with several, any number. It never returns another.
func (r *Reader) Classify(ctx context.Context, call Call, from Sources, labels []string, several bool) (*Classified, error) {
	if len(slices.Compact(slices.Sorted(slices.Values(labels)))) < 2 || slices.ContainsFunc(labels, func(l string) bool { return strings.TrimSpace(l) == "" }) {
		return nil, errors.New("labels needs at least two different labels, and none that is empty")
	}
	in, err := r.load(ctx, call, from)
	if err != nil {
		return nil, err
	}
	c, err := r.open(ctx, call, 0.1)
	if err != nil {
		return nil, err
	}
	q, results := labelling(labels, several), make([]Labelled, len(in.Docs))
	outcomes, totals, err := c.each(ctx, in, func(i int, r *reading) error {
		for q, try := q, 1; ; try++ {
			r.outcome.Coverage = Coverage{} // a second try finds the notes cached
			said, _, err := r.answer(ctx, q, r.quotedNotes(q.task), func(said reply) bool {
				_, err := chosen(said, labels, several)
				return err == nil
			})
			if err != nil {
				return err
			}
			if results[i], err = chosen(said, labels, several); err == nil {
				return nil
			} else if try == 2 {
				return fmt.Errorf("the model's reply could not be used, twice; the last: %w", err)
			}
			q.form += " An earlier reply was wrong: " + err.Error() + "."
		}
	})
	for i, outcome := range outcomes {
		results[i].Source, results[i].Outcome, results[i].Labels = in.Docs[i].Source, outcome, append([]string{}, results[i].Labels...)
	}
	totals.Note = "Unverified: the labels are the model's choice."
	return &Classified{results, totals}, err
}

func labelling(labels []string, several bool) question {
	listed, _ := output.Marshal(labels) // they are text
	howMany, least, most := "the one label that fits the text best", 1, 1
	if several {
		howMany, least, most = "all the labels that fit the text", 0, len(labels)
	}
	return question{
		task: fmt.Sprintf("Choose %s, from these: %s", howMany, listed),
		form: `Reply in JSON. In "reasoning", say why in one sentence. In "labels", list your choice.`,
		format: fmt.Appendf(nil, `{"type":"object","properties":{"reasoning":{"type":"string","maxLength":%d},`+
			`"labels":{"type":"array","minItems":%d,"maxItems":%d,"items":{"type":"string","enum":%s}}},"required":["reasoning","labels"],"additionalProperties":false}`,
			reasoningChars, least, most, listed),
	}
}

// chosen holds a reply against the labels, since not every server enforces a schema.
func chosen(said reply, labels []string, several bool) (Labelled, error) {
	var given struct {
		Labels    []string
		Reasoning string
	}
	if json.Unmarshal([]byte(unfenced(said.Content)), &given) != nil || given.Labels == nil {
		return Labelled{}, errors.New("it is not JSON with a list of labels")
	}
	result := Labelled{Reasoning: given.Reasoning}
	if atLimit(given.Reasoning, reasoningChars) {
		result.Reasoning += "…"
	}
	for _, label := range given.Labels {
		i := slices.Index(labels, label)
		if i < 0 {
			i = slices.IndexFunc(labels, func(l string) bool { return strings.EqualFold(flattened(l), flattened(label)) })
		}
		if i < 0 {
			return Labelled{}, fmt.Errorf("%q is not one of the labels", text.Shorten(label, 60))
		} else if !slices.Contains(result.Labels, labels[i]) {
			result.Labels = append(result.Labels, labels[i])
		}
	}
	if !several && len(result.Labels) != 1 {
		return Labelled{}, fmt.Errorf("it has %d labels, not one", len(result.Labels))
	}
	return result, nil
}
