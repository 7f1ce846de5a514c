package reviewbot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"understudy/internal/model"
	"understudy/internal/reading"
	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

const (
	readingTask = `This is a change to one file. A line with + was added, one with - was removed, and the rest is there for context. ` +
		`Report the faults that the change brings in, such as wrong logic, a missed error or a security hole. Do not describe or praise it; most changes have no fault. ` +
		`Reply in JSON. For each finding, copy the one changed line that is at fault into "quote", give its number in "line", and say in "problem" what goes wrong.`
	readingFormat = `{"type":"object","properties":{"findings":{"type":"array","maxItems":5,"items":{"type":"object","properties":{` +
		`"quote":{"type":"string","maxLength":200},"line":{"type":"integer","minimum":0,"maximum":9999999},"problem":{"type":"string","maxLength":400},` +
		`"severity":{"enum":["warning","note"]}},"required":["quote","line","problem","severity"],"additionalProperties":false}}},"required":["findings"],"additionalProperties":false}`
)

// claim is a finding as the model gives it.
type claim struct {
	Quote, Problem, Severity string
	Line                     int
}

// diffLine has the number of its line in the head or, if it was removed, of the one that follows there.
type diffLine struct {
	number int
	op     gitdiff.LineOp
	text   string
}

// MaxQuote is what a line is shortened to in Finding.Quote.
const MaxQuote = 300

func (l diffLine) quote() string { return l.op.String() + text.Shorten(l.text, MaxQuote) }

func linesOf(f *gitdiff.File) (lines []diffLine) {
	for _, hunk := range f.TextFragments {
		number, last := int(hunk.NewPosition), int(max(hunk.NewPosition+hunk.NewLines-1, 0))
		for _, l := range hunk.Lines {
			if lines = append(lines, diffLine{min(number, last), l.Op, strings.TrimRight(l.Line, "\r\n")}); l.Op != gitdiff.OpDelete {
				number++
			}
		}
	}
	return lines
}

func nameOf(f *gitdiff.File) string { return cmp.Or(f.NewName, f.OldName) }

var sourceFile = lazy.Compile(`\.([cm]?[jt]sx?|go|py|rs|rb|php|java|kt|c|cc|cpp|h|cs|swift|sh|lua|pl|ya?ml|html|vue)$`)

// read returns the model, and its claims. A model that nobody asked for by name may be absent, if there are checks.
func (v *run) read(ctx context.Context) (m model.Model, claims []Finding) {
	var docs []*reading.Document
	var lines [][]diffLine
	for _, f := range v.subject.files {
		switch name := nameOf(f); {
		case f.IsBinary:
			v.report.Unread = append(v.report.Unread, Unread{name, "it is binary"})
			if sourceFile.MatchString(name) { // one NUL would hide it
				v.gap("%s is source code, and binary", name)
			}
		case text.IsLockfile(name):
			v.report.Unread = append(v.report.Unread, Unread{name, "it is a lockfile"})
		case len(f.TextFragments) > 0:
			var b strings.Builder
			lines = append(lines, linesOf(f))
			for _, l := range lines[len(lines)-1] {
				fmt.Fprintf(&b, "%d %s %s\n", l.number, l.op, l.text)
			}
			docs = append(docs, reading.NewDocument(name, b.String()))
		}
	}
	if len(docs) == 0 {
		if len(v.Checks) == 0 && len(v.report.Unread) > 0 {
			v.gap("there is no check, and the model can read no file of the change")
		}
		return nil, nil
	}
	m, err := v.openModel(ctx)
	if err != nil {
		tell := v.warn
		if len(v.Checks) == 0 || v.Provider+v.Params.Model != "" {
			tell = v.gap
		}
		tell("no model read the change: %v", err)
		return nil, nil
	}
	call := reading.Call{Scope: v.scope, Provider: v.Provider, Params: v.Params, Progress: v.Progress}
	scanned, err := reading.Scan[struct{ Findings []claim }](ctx, v.Reader, call, docs, v.task(m), []byte(readingFormat))
	if err != nil {
		v.gap("the model could not read the change: %v", err)
		return nil, nil
	}
	for i, file := range scanned {
		if v.report.Usage.Add(file.Usage); file.Error != "" {
			v.report.Unread = append(v.report.Unread, Unread{docs[i].Name, file.Error})
			v.gap("the model could not read %s", docs[i].Name)
		}
		for _, reply := range file.Replies {
			for _, c := range reply.Findings {
				if f, isPlaced := place(docs[i].Name, lines[i], c); !isPlaced {
					v.report.Dropped++
				} else if !slices.Contains(claims, f) {
					claims = append(claims, f)
				}
			}
		}
	}
	return m, claims
}

func (v *run) openModel(ctx context.Context) (model.Model, error) {
	provider, err := v.Providers.Get(v.Provider)
	if err != nil {
		return nil, err
	}
	params := v.Params
	provider.Temperature, params.ThinkLittle = cmp.Or(provider.Temperature, new(0.2)), true
	return model.Open(ctx, provider, params)
}

// task gives the conventions a quarter of the context at most.
func (v *run) task(m model.Model) string {
	if v.subject.conventions == "" {
		return readingTask
	}
	room := m.Info().NumCtx / 2 // in bytes
	if len(v.subject.conventions) > room {
		v.warn("the model was given only the first %d of the conventions' %d bytes; name a shorter file with --conventions, or raise limits.num_ctx", room, len(v.subject.conventions))
	}
	return readingTask + "\nThe project's conventions, which the change should keep:\n" + text.Fenced(text.Head(v.subject.conventions, room))
}

var copiedMargin = lazy.Compile(`^(\d+ ?)?[+-] ?`)

// leastQuote is the least part of a line that shows which line is meant.
const leastQuote = 12

// maxMiscount is how far off a line's number may be.
const maxMiscount = 2

// place keeps a claim only if it names a changed line. Its quote counts before its number.
func place(path string, lines []diffLine, c claim) (_ Finding, isPlaced bool) {
	var at *diffLine
	distance := func(l *diffLine) int { return max(l.number-c.Line, c.Line-l.number) }
	for quote := range strings.Lines(c.Quote) {
		quotes := []string{text.Squeezed(quote), copiedMargin.ReplaceAllString(text.Squeezed(quote), "")}
		for i, l := range lines {
			if l.op == gitdiff.OpContext {
				continue
			}
			line := text.Squeezed(l.text)
			holds := slices.ContainsFunc(quotes, func(q string) bool {
				return q != "" && (q == line || len(q) >= leastQuote && strings.Contains(line, q))
			})
			if holds && (at == nil || distance(&l) < distance(at) || distance(&l) == distance(at) && l.op == gitdiff.OpAdd) {
				at = &lines[i]
			}
		}
	}
	if i := slices.IndexFunc(lines, func(l diffLine) bool { return l.op != gitdiff.OpContext && c.Line > 0 && distance(&l) <= maxMiscount }); at == nil && i >= 0 {
		at = &lines[i]
	}
	if at == nil || strings.TrimSpace(c.Problem) == "" {
		return Finding{}, false
	}
	f := Finding{
		Source: FromModel, Severity: "warning", Path: path, Line: at.number,
		Message: text.Shorten(text.Squeezed(c.Problem), 600), Quote: at.quote(),
	}
	if c.Severity == "note" {
		f.Severity = c.Severity
	}
	return f, true
}
