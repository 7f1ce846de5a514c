package outline

import (
	"path"
	"strings"

	"understudy/internal/text/lazy"
)

// language has the patterns of one. A library of lexers would cost every start of the binary 7 ms, and these need only tell code from the rest.
type language struct {
	// tokens matches a comment as its first group, a string as any other, and with no group what only looks like either.
	tokens *lazy.Regexp
	// forms match the heads of definitions, less what their parentheses hold. The group is the name. Go has its own parser.
	forms    []form
	byIndent bool
}

type form struct {
	kind Kind
	head *lazy.Regexp
}

const (
	slashComment = `(//[^\n]*|/\*.*?\*/)`
	doubleQuoted = `"(?:[^"\\\n]|\\.)*"`
	singleQuoted = `'(?:[^'\\\n]|\\.)*'`
	tripleQuoted = `"""(?:[^\\]|\\.)*?"""`
	jsPattern    = `/(?:[^/*\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.)*\])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.)*\])*/`

	jsModifiers = `(?:(?:export|default|declare|abstract|public|private|protected|static|override|readonly|async|get|set|const|let|var)\s+)*`
	rustPublic  = `(?:pub(?:\(\))?\s+)?`
	annotations = `(?:@[\w.]+(?:\(\))?\s+)*`
)

var (
	golang = &language{tokens: lazy.Compile(`(?s)` + slashComment + `|(` + doubleQuoted + `|` + singleQuoted + "|`[^`]*`)")}

	python = &language{
		tokens: lazy.Compile(`(?s)(#[^\n]*)|(` + tripleQuoted + `|'''(?:[^\\]|\\.)*?'''|` + doubleQuoted + `|` + singleQuoted + `)`),
		forms: []form{
			{Function, lazy.Compile(`^(?:async\s+)?def\s+([\pL\w]+)`)},
			{Container, lazy.Compile(`^class\s+([\pL\w]+)`)},
			{Import, lazy.Compile(`^(?:import|from)\s()`)},
			{Value, lazy.Compile(`^(\w+)\s*(?::[^=]+)?=[^=]`)},
		},
		byIndent: true,
	}

	javascript = &language{
		tokens: lazy.Compile(`(?s)` + slashComment + `|(` + doubleQuoted + `|` + singleQuoted + "|`(?:[^`\\\\]|\\\\.)*`)" + `|(?:[=(,:;!&|?\[]|=>|\breturn)\s*(` + jsPattern + `)`),
		forms: []form{
			{Import, lazy.Compile(`^(?:import[\s{"*]|(?:const|let|var)\s+(?:\{|[\w$]+\s*=\s*require\())()`)},
			{Function, lazy.Compile(`^` + jsModifiers + `function[\s*]+([\w$]+)`)},
			{Container, lazy.Compile(`^` + jsModifiers + `(?:class|namespace)\s+([\w$]+)`)},
			{Function, lazy.Compile(`^` + jsModifiers + `(?:[\w$]+\.)*([#\w$]+)\s*(?::[^=]+=|[=:])\s*(?:async\s*)?(?:function\b|(?:<.*>)?\(\)\s*(?::[^=]+)?(?:=>|\{)|[\w$]+\s*=>)`)},
			{Function, lazy.Compile(`^` + annotations + jsModifiers + `\*?\s*([#\w$]+)\s*(?:<.*>)?\(\)\s*(?::[^;]*)?\{`)},
			{Value, lazy.Compile(`^(?:export\s+)?(?:const|let|var|type|interface|enum)\s+([\w$]+)`)},
		},
	}

	rust = &language{
		tokens: lazy.Compile(`(?s)` + slashComment + `|(\b[bc]?r(?:###".*?"###|##".*?"##|#".*?"#|"[^"]*")|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.[^']*)')|'\w+`),
		forms: []form{
			{Function, lazy.Compile(`^` + rustPublic + `(?:(?:default|const|async|unsafe|extern|"+)\s+)*fn\s+(\w+)`)},
			{Container, lazy.Compile(`^(?:unsafe\s+)?impl\b.*\sfor\s+[&\w:]*?(\w+)(?:[<\s{]|$)`)},
			{Container, lazy.Compile(`^(?:unsafe\s+)?impl(?:<.*?>)?\s+[\w:]*?(\w+)(?:[<\s{]|$)`)},
			{Container, lazy.Compile(`^` + rustPublic + `(?:unsafe\s+)?(?:trait|mod)\s+(\w+)`)},
			{Import, lazy.Compile(`^` + rustPublic + `use\s()`)},
			{Value, lazy.Compile(`^` + rustPublic + `(?:const|static(?:\s+mut)?|struct|enum|type)\s+(\w+)`)},
		},
	}

	java = &language{
		tokens: lazy.Compile(`(?s)` + slashComment + `|(` + tripleQuoted + `|` + doubleQuoted + `|` + singleQuoted + `)`),
		forms: []form{
			{Import, lazy.Compile(`^import\s()`)},
			{Container, lazy.Compile(`^` + annotations + `(?:[\w-]+\s+)*?(?:class|@?interface|enum|record)\s+(\w+)`)},
			{Function, lazy.Compile(`^` + annotations + `(?:[\w<>\[\],.?&@\s]+[\s>])?(\w+)\s*\(\)\s*(?:throws[^;{]*)?\{`)},
		},
	}
)

// keywords look like a function's name, before a parenthesis.
var keywords = strings.Fields(`if for while switch catch try with function return synchronized await`)

func languageOf(name string) *language {
	switch strings.ToLower(path.Ext(name)) {
	case ".go":
		return golang
	case ".py":
		return python
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return javascript
	case ".rs":
		return rust
	case ".java":
		return java
	}
	return nil
}

// SameLanguage reports whether two files are in one known language.
func SameLanguage(a, b string) bool { return Knows(a) && languageOf(a) == languageOf(b) }
