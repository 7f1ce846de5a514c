package strength

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"understudy/internal/text/lazy"
)

// line is a changed one, in a language that outline knows.
type line struct {
	text        string
	code        string // the start of text, with comments and strings blanked
	language    string // its file's ending
	isStatement bool   // it is all of one
}

// edit is an alteration within a line.
type edit struct {
	from, to     int
	instead, how string
}

// maxEdits keeps a table of numbers from taking all the time.
const maxEdits = 6

// edits returns them, the most telling first.
func (l line) edits() []edit {
	all := slices.Concat(l.forcedConditions(), l.dropped(), l.swappedWords(), l.raisedNumbers())
	return all[:min(len(all), maxEdits)]
}

var (
	pythonCondition = lazy.Compile(`^\s*(?:el)?if\s+(.+):$`)
	bareCondition   = lazy.Compile(`^\s*(?:\} else )?if\s+(?:.*;\s*)?([^;]+?)\s*\{$`)
	heldCondition   = lazy.Compile(`^\s*(?:\}\s*)?(?:else\s+)?if\s*\(`)
)

// forcedConditions keep the condition's names in use, as Go demands.
func (l line) forcedConditions() []edit {
	never, always := "false && (%s)", "true || (%s)"
	var at []int
	switch l.language {
	case ".py":
		never, always, at = "False and (%s)", "True or (%s)", pythonCondition.FindStringSubmatchIndex(l.code)
	case ".go", ".rs":
		at = bareCondition.FindStringSubmatchIndex(l.code)
	default:
		if head := heldCondition.FindStringIndex(l.code); head != nil {
			at = append(head, head[1], closing(l.code, head[1]))
		}
	}
	if at == nil || at[3] < 0 || strings.HasPrefix(l.code[at[2]:], "let ") {
		return nil
	}
	condition := l.text[at[2]:at[3]]
	return []edit{
		{at[2], at[3], fmt.Sprintf(never, condition), "if this condition is never true"},
		{at[2], at[3], fmt.Sprintf(always, condition), "if this condition is always true"},
	}
}

// closing returns where the parenthesis ends that is open at from, or -1.
func closing(code string, from int) int {
	depth := 1
	for i := from; i < len(code); i++ {
		switch code[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

var (
	// hasEffect matches a call, an assignment and a jump. Without a declaration, nothing would compile.
	hasEffect = lazy.Compile(`^(?:(?:await|defer|go|del|raise|throw|return|break|continue)\b|[*\w$][\w$.:\[\]"]*(?:!?\(|\+\+|--|\s*(?:[-+*/%|&^]|<<|>>)?=[^=>]))`)
	isHead    = lazy.Compile(`^(?:if|for|while|switch|catch|func|function)\b`)
)

func (l line) dropped() []edit {
	statement := strings.TrimSpace(l.code)
	if !l.isStatement || !hasEffect.MatchString(statement) || isHead.MatchString(statement) {
		return nil
	}
	const how = "without this statement"
	switch start := len(l.code) - len(statement); l.language {
	case ".go": // a blank line would fail a check of the format
		return []edit{{0, len(l.text), "", how}}
	case ".py":
		return []edit{{start, len(l.code), "pass", how}}
	default: // it may be the whole body of an if
		return []edit{{start, len(l.code), ";", how}}
	}
}

var (
	token     = lazy.Compile(`[-+*/<>=!&|:]+|[\w$.]+`)
	opposites = map[string]string{
		"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==", "===": "!==", "!==": "===",
		"&&": "||", "||": "&&", "and": "or", "or": "and", "true": "false", "false": "true", "True": "False", "False": "True",
		"+": "-", "-": "+", "*": "/", "+=": "-=", "-=": "+=",
	}
	isLoopOrCondition = lazy.Compile(`\b(if|elif|while|for|return)\b`)
)

func (l line) swappedWords() (edits []edit) {
	for _, at := range token.FindAllStringIndex(l.code, -1) {
		word := l.code[at[0]:at[1]]
		isSpaced := strings.HasSuffix(l.code[:at[0]], " ") && strings.HasPrefix(l.code[at[1]:], " ")
		mayBeOther := len(word) == 1 && !isSpaced // a sign, a pointer or a type's parameter
		if opposites[word] == "" || mayBeOther && (word == "*" || !isLoopOrCondition.MatchString(l.code)) {
			continue
		}
		edits = append(edits, edit{at[0], at[1], opposites[word], "with " + opposites[word] + " in place of " + word})
	}
	return edits
}

func (l line) raisedNumbers() (edits []edit) {
	for _, at := range token.FindAllStringIndex(l.code, -1) {
		word := l.code[at[0]:at[1]]
		if word[0] < '0' || word[0] > '9' {
			continue
		}
		var raised string
		if n, err := strconv.ParseInt(word, 0, 64); err == nil {
			raised = strconv.FormatInt(n+1, 10)
		} else if x, err := strconv.ParseFloat(word, 64); err == nil {
			raised = strconv.FormatFloat(x+1, 'f', 3, 64)
		} else {
			continue
		}
		edits = append(edits, edit{at[0], at[1], raised, "with " + raised + " in place of " + word})
	}
	return edits
}
