package reading

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"understudy/internal/text/edit"
)

const (
	// nothing is the notes on a part that has no bearing on the task.
	nothing     = "NONE"
	onlyAPart   = "This is only a part of the whole. Note what in it bears on the task, with exact names and numbers. If nothing does, the answer is " + nothing + ". "
	citeInProse = `After each fact that you take from the text, cite it as FILE:LINE "a few words copied exactly".`
)

const (
	maxSampledChars = 1900 // below the longest repetition that llama.cpp's grammars take
	quoteChars      = 100
)

// quoting asks for quotes and an answer by a schema, to which even a small model keeps.
func quoting(task string, quotes, chars int) question {
	bound := ""
	if chars <= maxSampledChars {
		bound = fmt.Sprintf(`,"maxLength":%d`, chars)
	}
	return question{
		task: task, numbered: true, answerChars: chars,
		form: fmt.Sprintf(`Reply in JSON. In "quotes", copy exactly up to %d short passages that matter most, each with the number of its line. `+
			`In "answer", write at most %d words.`, quotes, chars/8),
		format: fmt.Appendf(nil, `{"type":"object","properties":{"quotes":{"type":"array","maxItems":%d,"items":{"type":"object","properties":`+
			`{"line":{"type":"integer","minimum":0,"maximum":99999999},"quote":{"type":"string","maxLength":%d}},"required":["line","quote"],"additionalProperties":false}},`+
			`"answer":{"type":"string"%s}},"required":["quotes","answer"],"additionalProperties":false}`, quotes, quoteChars, bound),
	}
}

// quotedNotes are short enough for several to fit one part.
func (r *reading) quotedNotes(task string) question {
	numCtx := r.model.Info().NumCtx
	q := quoting(task, min(max(numCtx/2048, 2), 5), min(numCtx/8, maxSampledChars))
	q.form, q.maxTokens = onlyAPart+q.form, min(numCtx/6, 1500)
	return q
}

// proseNotes suit a task that a few quotes cannot hold, such as a list of all that is open.
func (r *reading) proseNotes(task, form string) question {
	return question{task: task, form: onlyAPart + form, numbered: form != "", maxTokens: min(r.model.Info().NumCtx/6, 3000)}
}

// finding is a reply whose quotes have been checked.
type finding struct {
	answer string
	inline []Citation // those in the answer
	quoted []Citation
	cut    bool
}

// finding takes a reply that does not keep to the schema of quoting as prose. It checks citations only if the lines were numbered.
func (q question) finding(said reply, spans []span) finding {
	f := finding{answer: said.Content, cut: said.CutOff}
	var given struct {
		Quotes []struct {
			Line  int
			Quote string
		}
		Answer *string
	}
	if q.answerChars > 0 && json.Unmarshal([]byte(unfenced(said.Content)), &given) == nil && given.Answer != nil {
		f.answer, f.cut = strings.TrimSpace(*given.Answer), atLimit(*given.Answer, q.answerChars)
		for _, q := range given.Quotes {
			if end := strings.LastIndexByte(q.Quote, ' '); end > 0 && atLimit(q.Quote, quoteChars) {
				q.Quote = q.Quote[:end] // the schema may have cut its last word
			}
			if c := check(spans, Citation{Line: q.Line, Quote: uncited(q.Quote, spans)}).short(); c.Quote != "" && !slices.Contains(f.quoted, c) {
				f.quoted = append(f.quoted, c)
			}
		}
	}
	if q.numbered && !json.Valid([]byte(unfenced(f.answer))) { // a mark would break JSON
		f.answer, f.inline = checkText(f.answer, spans)
	}
	return f
}

// uncited drops the FILE:LINE that a model copied from the notes along with a quote.
func uncited(quote string, spans []span) string {
	for _, s := range spans {
		if rest, ok := strings.CutPrefix(quote, s.doc.Name+":"); ok {
			return strings.TrimLeft(strings.TrimLeft(rest, "0123456789"), `: "`)
		}
	}
	return quote
}

func unfenced(reply string) string {
	inner, _ := edit.Unfence(reply) // on an error, it is empty
	return strings.TrimSpace(cmp.Or(inner, reply))
}

// atLimit reports whether a schema's maxLength may have ended s.
func atLimit(s string, chars int) bool {
	return chars <= maxSampledChars && utf8.RuneCountInString(s) >= chars-2 && utf8.RuneCountInString(s) <= chars
}
