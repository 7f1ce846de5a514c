package outline

import (
	"slices"
	"strings"

	"understudy/internal/text/lazy"
)

// find adds the definitions in some lines.
func (f *File) find(from, to int, parent string) {
	decorated := -1
	for i := from; i < to; i++ {
		if !f.lines[i].hasCode() {
			continue
		}
		d := f.defAt(i)
		if code := strings.TrimSpace(f.lines[i].code); d.Kind == 0 && (code[0] == '@' || strings.HasPrefix(code, "#[")) {
			if decorated < 0 {
				decorated = i
			}
			i = f.endOf(i) - 1
			continue
		}
		if d.Parent = parent; decorated >= 0 {
			d.Start, decorated = decorated, -1
		}
		if d.Kind != 0 {
			d.Doc = f.commentAbove(d.Start)
			f.add(d)
			i = d.End - 1
		}
	}
}

// add takes a value that has functions in it for a container.
func (f *File) add(d Def) {
	at := len(f.Defs)
	f.Defs = append(f.Defs, d)
	if d.Kind == Container || d.Kind == Value && f.language == javascript {
		f.find(d.Head+1, d.End, d.Name)
	}
	if len(f.Defs) > at+1 {
		f.Defs[at].Kind = Container
	}
}

var anonymousClass = lazy.Compile(`\bnew\s`)

// defAt gives the zero Def for a line that starts none, and for one that shares its last line with what is around it.
func (f *File) defAt(i int) Def {
	head := f.headAt(i)
	isTop := f.lines[i].depth == 0 && f.lines[i].indent() == ""
	for _, form := range f.language.forms {
		m := form.head.FindStringSubmatch(head)
		if m == nil || !isTop && (form.kind == Value || form.kind == Import) {
			continue
		}
		isStatement := !f.language.byIndent && f.language != rust && (slices.Contains(keywords, m[1]) || f.language == java && anonymousClass.MatchString(head))
		if end := f.endOf(i); !isStatement && f.depthAfter(end-1) == f.lines[i].depth {
			return Def{Kind: form.kind, Name: m[1], Start: i, Head: i, End: end}
		}
	}
	return Def{}
}

const maxHeadLines = 60

// goesOn matches a line that belongs to the one above, though it is indented no deeper.
var goesOn = lazy.Compile(`^\s*(\{|where\b|throws\b)`)

// headAt returns the code from a line up to its first brace, on one line and with its parentheses emptied.
func (f *File) headAt(first int) string {
	var head []byte
	parentheses := 0
	for i := first; i < min(first+maxHeadLines, len(f.lines)); i++ {
		for _, c := range []byte(strings.TrimSpace(f.lines[i].code) + " ") {
			if c == ')' {
				parentheses--
			}
			if parentheses <= 0 {
				head = append(head, c)
			}
			if c == '(' {
				parentheses++
			} else if parentheses == 0 && (c == '{' || c == ';') {
				return string(head)
			}
		}
		if parentheses <= 0 && (i+1 == len(f.lines) || !goesOn.MatchString(f.lines[i+1].code)) {
			break
		}
	}
	return string(head)
}

// endOf returns the line after the last of the statement that starts in one.
func (f *File) endOf(first int) int {
	start, end := f.lines[first], first+1
	for i := end; i < len(f.lines); i++ {
		switch l := f.lines[i]; {
		case l.inString:
		case !l.hasCode():
			continue
		case l.depth < start.depth:
			return end
		case l.depth > start.depth, len(l.indent()) > len(start.indent()), strings.HasSuffix(f.lines[i-1].code, `\`):
		case f.language.byIndent || !goesOn.MatchString(l.code):
			return end
		}
		end = i + 1
	}
	return end
}

// commentAbove returns the first line of the comment that ends just before one.
func (f *File) commentAbove(i int) int {
	for i > 0 && !f.lines[i-1].isBlank() && strings.TrimSpace(f.lines[i-1].code) == "" && !strings.HasPrefix(f.lines[i-1].text, "#!") {
		i--
	}
	return i
}

// endOfComments returns the line after those that end a body which has no brace to close it.
func (f *File) endOfComments(d Def) int {
	end := d.End
	for i := end; f.language.byIndent && i < len(f.lines) && !f.lines[i].hasCode(); i++ {
		if f.lines[i].isBlank() {
			continue
		}
		if len(f.lines[i].indent()) <= len(f.lines[d.Head].indent()) {
			break
		}
		end = i + 1
	}
	return end
}
