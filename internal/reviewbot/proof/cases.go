package proof

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"

	"understudy/internal/text/edit"
	"understudy/internal/text/lazy"
	"understudy/internal/text/markdown"
)

// Case is some statements, and then an expression whose value is to be compared.
type Case struct{ Setup, Call string }

// MaxCases is how many are taken from one reply.
const MaxCases = 5

// IsEnough reports whether a reply that is still being written has a whole fenced block, or all the cases that are taken.
func (p Plan) IsEnough(reply string) bool {
	return strings.Count("\n"+reply, "\n```") >= 2 || len(p.CasesIn(reply)) == MaxCases
}

func (p Plan) unqualified(script string) string {
	if p.qualifier == "" {
		return script
	}
	return regexp.MustCompile(`(^|[^\w."])`+regexp.QuoteMeta(p.qualifier)+`\.([A-Z])`).ReplaceAllString(script, "$1$2")
}

var printing = lazy.Compile(`(?s)^(?:(?:print|console\.log|fmt\.Print(?:ln)?|System\.out\.println)\(|(?:fmt\.Printf|println!)\(\s*"+\s*,)(.*)\)[;\s]*$`)

// CasesIn makes a case of each value that a reply's script prints. Each has only the statements that it needs, so that one slip spoils no other.
func (p Plan) CasesIn(reply string) (cases []Case) {
	source := []byte(edit.Plain(reply))
	for block := range markdown.Of[*ast.FencedCodeBlock](source) {
		all := statementsIn(p.unqualified(string(block.Lines().Value(source))))
		for i, s := range all {
			at := printing.FindStringSubmatchIndex(s.code)
			if at == nil {
				continue
			}
			c := Case{Setup: p.language.setupFor(s.code[at[2]:at[3]], all[:i]), Call: strings.TrimSpace(s.text[at[2]:at[3]])}
			callsSomething := c.Setup != "" || strings.Trim(s.code[at[2]:at[3]], `" `) != ""
			if callsSomething && !slices.Contains(cases, c) {
				cases = append(cases, c)
			}
		}
	}
	return cases[:min(len(cases), MaxCases)]
}

// statement is a line, or several that brackets hold together. code is as long as text, with quotes for a string.
type statement struct{ text, code string }

var (
	stringOrComment = lazy.Compile(`(?s)""".*?"""|'''.*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`[^`]*`" + `|(?:^|\s)(?:#|//)[^\n]*`)
	// frame matches what only surrounds statements, or loads what the test's own file does.
	frame = lazy.Compile(`^(?:(?:\}\s*)?(?:if|else|elif|for|while|try|except|catch|finally|def|func|fn|function|public|class|package|use)\b|\}[;)]*$|import \(|import .*"|.*\brequire\()`)
)

func statementsIn(script string) (all []statement) {
	script = stringOrComment.ReplaceAllStringFunc(script, func(s string) string {
		if start := strings.TrimSpace(s); strings.HasPrefix(start, "#") || strings.HasPrefix(start, "//") {
			return s[:len(s)-len(strings.TrimLeft(s, "\n"))]
		}
		return s
	})
	code := stringOrComment.ReplaceAllStringFunc(script, func(s string) string { return strings.Repeat(`"`, len(s)) })
	start, end := 0, 0
	for line := range strings.Lines(code) {
		end += len(line)
		one := strings.TrimSpace(code[start:end])
		isFrame := frame.MatchString(one)
		if !isFrame && isOpen(one) {
			continue
		}
		if !isFrame && one != "" {
			all = append(all, statement{strings.TrimSpace(script[start:end]), one})
		}
		start = end
	}
	return all
}

func isOpen(code string) bool {
	depth := 0
	for _, c := range code {
		if strings.ContainsRune("([{", c) {
			depth++
		} else if strings.ContainsRune(")]}", c) {
			depth--
		}
	}
	return depth > 0
}

var (
	name = lazy.Compile(`[A-Za-z_$][\w$]*`)
	// assignment has the names that are set, after any keyword or type, and then the operator.
	assignment = lazy.Compile(`^(?:[\w<>\[\],.]*[\w>\]]\s+)*?([\w$]+(?:\s*,\s*[\w$]+)*)(?::[^=]+?)?\s*(:?=)[^=]`)
	importing  = lazy.Compile(`^(?:from \S+ )?import (.*)`)
)

// setupFor returns those of some statements that set, or call a method of, what an expression uses.
func (l *language) setupFor(expression string, before []statement) string {
	needed, kept := map[string]bool{}, []string{}
	need := func(code string) {
		for _, word := range name.FindAllString(code, -1) {
			needed[word] = true
		}
	}
	isNeeded := func(word string) bool { return needed[word] }
	need(expression)
	for _, s := range slices.Backward(before) {
		at := assignment.FindStringSubmatchIndex(s.code)
		switch imported := importing.FindStringSubmatch(s.code); {
		case imported != nil:
			if l == python && slices.ContainsFunc(name.FindAllString(imported[1], -1), isNeeded) {
				kept = append(kept, s.text)
			}
		case at != nil:
			set := name.FindAllString(s.code[at[2]:at[3]], -1)
			if !slices.ContainsFunc(set, isNeeded) {
				continue
			}
			kept = append(kept, l.declaring(s, at, needed))
			if at[2] > 0 || l == python || l == golang { // it declares them, so what came before is hidden
				for _, word := range set {
					delete(needed, word)
				}
			}
			need(s.code[at[5]:])
		case !printing.MatchString(s.code) && needed[name.FindString(s.code)] && isSetBy(before, name.FindString(s.code)):
			kept = append(kept, s.text)
			need(s.code)
		}
	}
	slices.Reverse(kept)
	return strings.Join(kept, "\n")
}

func isSetBy(statements []statement, variable string) bool {
	return slices.ContainsFunc(statements, func(s statement) bool {
		m := assignment.FindStringSubmatch(s.code)
		return m != nil && slices.Contains(name.FindAllString(m[1], -1), variable)
	})
}

// declaring returns an assignment that may come first. Go wants it to declare each name that is used, and no other.
func (l *language) declaring(s statement, at []int, needed map[string]bool) string {
	if l != golang || at[2] > 0 {
		return s.text
	}
	names := name.ReplaceAllStringFunc(s.code[:at[3]], func(word string) string {
		if !needed[word] {
			return "_"
		}
		return word
	})
	return names + " :=" + s.text[at[5]:]
}
