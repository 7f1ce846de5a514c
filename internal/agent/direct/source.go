// Package direct has a model mend code with no tools. It finds the functions that a task is likely about, words
// the prompt, and makes files of the reply. It reads, writes and runs nothing itself.
package direct

import (
	"strings"

	"understudy/internal/project/testrun"
	"understudy/internal/text"
	"understudy/internal/text/edit"
	"understudy/internal/text/lazy"
	"understudy/internal/text/outline"
)

// Source is a file of the project.
type Source struct {
	Path      string
	Name      string // as the model sees it
	Content   string // as it is on disk
	IsNew     bool
	IsTest    bool
	Writable  bool
	Mention   Mention
	PointedAt []text.Range // the lines that the caller gave

	outline *outline.File // nil where its definitions are not known
}

// Mention is how the caller pointed at a file.
type Mention int

const (
	// Unmentioned is one that only a failure can lead to.
	Unmentioned Mention = iota
	// Named is in the task, in its paths, or alone in one of its write globs.
	Named
	// Given is to be in the prompt, whole.
	Given
)

// NewSource finds the file's definitions.
func NewSource(s Source) *Source {
	s.outline, _ = outline.Parse(s.Name, edit.Plain(s.Content)) // or else it is taken whole
	return &s
}

func (s *Source) defs() []outline.Def {
	if s.outline == nil || s.IsNew {
		return nil
	}
	return s.outline.Defs
}

// isTest also knows the tests that Rust keeps beside the code.
func (s *Source) isTest(d outline.Def) bool {
	return s.IsTest && !s.Writable || d.Parent == "tests" || d.Name == "tests" || strings.Contains(s.outline.Text(d.Start, d.Head), "#[test]")
}

// Task is what the model is to do.
type Task struct {
	Text    string
	Context string
	Failure *Failure // nil unless a check fails before the work
}

// Failure is a check that did not pass.
type Failure struct {
	Tests   []testrun.Failure
	Printed string
	Reason  string // why it is no pass, if its output does not say
}

var (
	identifier = lazy.Compile(`[\pL_$][\pL\w$]*`)
	// reshapes matches a task after which a definition or a file may rightly be gone.
	reshapes      = lazy.Compile(`(?i)(^|[.:;,] |\b(?:and|please|then) )(rename|move|remove|delete|split|merge|inline|extract)\b`)
	aboutComments = lazy.Compile(`(?i)\b(comments?|docs?|docstrings?|document\w*|jsdoc|javadoc|godoc)\b`)
)

// Reshapes reports whether the task takes more than new text for the functions that there are.
func (t Task) Reshapes() bool { return reshapes.MatchString(t.Text) }

func (t Task) isAboutComments() bool { return aboutComments.MatchString(t.Text) }

// names reports whether the task has a name in a way that shows it to be code.
func (t Task) names(name string) bool {
	for _, at := range identifier.FindAllStringIndex(t.Text, -1) {
		if t.Text[at[0]:at[1]] != name {
			continue
		}
		before, after := t.Text[:at[0]], t.Text[at[1]:]
		isWord := name[1:] == strings.ToLower(name[1:]) && !strings.ContainsAny(name, "_0123456789")
		if !isWord || strings.HasPrefix(after, "(") || strings.HasPrefix(after, "`") || introducesName.MatchString(before) || followsName.MatchString(after) {
			return true
		}
	}
	return false
}

var (
	introducesName = lazy.Compile(`(?i)\b(function|method|class|func|fix|implement|make|in)\s+$|\w\.$`)
	followsName    = lazy.Compile(`^\s+(function|method|class|in\s+\S+\.\w)`)
)
