package direct

import (
	"slices"
	"strings"

	"understudy/internal/text/edit"
	"understudy/internal/text/lazy"
)

// block is one fenced block of a reply.
type block struct {
	label    string // the line before it, and the words after its fence
	language string
	code     string
	end      int // in the reply, after its fence
}

// reply is a model's text, parted at its fences.
type reply struct {
	blocks []block
	before string // the words before the first block
	after  string // and after the last that ended
	open   *block // one that has not ended
}

var (
	// opening may follow words on its line.
	opening = lazy.Compile("^(.*?)(`{3,}|~{3,})([^`\n]*)\n$")
	// notCode lists the languages of blocks that show a command, or what one printed.
	notCode = strings.Fields("sh bash shell console text txt plaintext output diff pycon")
)

func partReply(content string) (r reply) {
	var fence, words string
	at := 0
	for line := range strings.Lines(edit.Plain(content)) {
		at += len(line)
		trimmed := strings.TrimSpace(line)
		switch m := opening.FindStringSubmatch(line); {
		case r.open != nil && strings.HasSuffix(trimmed, fence):
			if last := strings.TrimRight(line, fence[:1]+" \t\n"); strings.TrimSpace(last) != "" {
				r.open.code += last + "\n"
			}
			r.open.end = at
			r.blocks, r.open, words = append(r.blocks, *r.open), nil, ""
		case r.open != nil:
			r.open.code += line
		case m != nil && !strings.Contains(m[1], m[2]):
			words = strings.TrimSpace(words + m[1])
			if len(r.blocks) == 0 {
				r.before = words
			}
			language, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(m[3])), " ")
			fence, r.open = m[2], &block{label: words[strings.LastIndexByte(words, '\n')+1:] + " " + m[3], language: language}
			words = ""
		default:
			words += line
		}
	}
	r.after = words
	return r
}

// names reports whether the block is said to be a file's: before it, or in a comment at its top.
func (b block) names(s *Source) bool {
	first, _, _ := strings.Cut(b.code, "\n")
	return slices.ContainsFunc(fileName.FindAllString(b.label+" "+nameComment.FindString(first), -1), func(name string) bool {
		return strings.HasSuffix("/"+s.Name, "/"+strings.TrimPrefix(name, "./"))
	})
}

var (
	fileName    = lazy.Compile(`[\pL\w./@\[\]-]*[\pL\w]`)
	nameComment = lazy.Compile(`^(#|//) *(?i:file(name)?: *)?\S+\.\w+ *$`)
)

// FileNames returns the words of a text that may be the paths of files.
func FileNames(words string) []string {
	return slices.DeleteFunc(fileName.FindAllString(words, -1), func(name string) bool { return !hasEnding.MatchString(name) })
}

// NewFileNames returns those of a task that it asks to have made.
func NewFileNames(task string) (names []string) {
	for _, m := range makesFile.FindAllStringSubmatch(task, -1) {
		names = append(names, FileNames(m[1])...)
	}
	return slices.DeleteFunc(names, isProduct.MatchString)
}

var (
	makesFile = lazy.Compile(`(?i)\b(?:write|create|add|new|generate) ((?:\S+ ){0,6}\S+)`)
	isProduct = lazy.Compile(`^([A-Z][a-z]+|node|vue|next|three|d3)\.js$`)
)

var hasEnding = lazy.Compile(`\w\.[a-z]\w{0,5}$|(^|/)(Makefile|Dockerfile)$`)
