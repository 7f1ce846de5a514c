package proof

import (
	"encoding/json"
	"regexp"
	"strings"

	"understudy/internal/text/lazy"
)

// Case is some statements, and then an expression whose value is to be compared.
type Case struct{ Setup, Call string }

// maxCases is how many are taken from one reply.
const maxCases = 5

// CasesFormat is the schema of a reply. A small model keeps to no looser form.
const CasesFormat = `{"type":"object","properties":{"calls":{"type":"array","minItems":3,"maxItems":5,"items":{"type":"string","maxLength":400}}},` +
	`"required":["calls"],"additionalProperties":false}`

type casesReply struct {
	Calls []string `json:"calls"`
}

// CasesIn reads a reply.
func (p Plan) CasesIn(reply string) (cases []Case, err error) {
	var given casesReply
	if err := json.Unmarshal([]byte(reply), &given); err != nil {
		return nil, err
	}
	for _, code := range given.Calls[:min(len(given.Calls), maxCases)] {
		code = strings.TrimRight(p.unqualified(code), "; \n")
		last := lastStatement(code)
		cases = append(cases, Case{Setup: strings.TrimSpace(code[:last]), Call: printing.ReplaceAllString(strings.TrimSpace(code[last:]), "$1")})
	}
	return cases, nil
}

var (
	printing = lazy.Compile(`(?s)^(?:print|console\.log|fmt\.Println|System\.out\.println)\((.*)\)$`)
	// piece matches a string whole, so that what it holds is passed over.
	piece = lazy.Compile(`(?s)""".*?"""|"(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`[^`]*`" + `|[()\[\]{};\n]`)
)

// lastStatement returns where that starts.
func lastStatement(code string) (start int) {
	depth := 0
	for _, at := range piece.FindAllStringIndex(code, -1) {
		switch code[at[0]] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case ';', '\n':
			if depth == 0 {
				start = at[1]
			}
		}
	}
	return start
}

func (p Plan) unqualified(code string) string {
	if p.qualifier == "" {
		return code
	}
	return regexp.MustCompile(`(^|[^\w."])`+regexp.QuoteMeta(p.qualifier)+`\.([A-Z])`).ReplaceAllString(code, "$1$2")
}
