package edit

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// File is one that a model is to write anew.
type File struct {
	Name string
	Old  string // empty if it is new
}

// ErrNoChange reports a reply that says, in place of a file, that the file is to stay as it is.
var ErrNoChange = errors.New("it says that the file needs no change")

var proseExtensions = []string{".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt", ".text"}

func (f File) isProse() bool {
	return slices.Contains(proseExtensions, strings.ToLower(path.Ext(f.Name)))
}

// isSource is false where the name does not tell.
func (f File) isSource() bool { return path.Ext(f.Name) != "" && !f.isProse() }

func (f File) has(line string) bool {
	return slices.Contains(filledLines(f.Old), strings.TrimSpace(line))
}

// FromReply returns the file's new content, from a reply that was to hold all of it in one code block.
func (f File) FromReply(reply string) (string, error) {
	content, around, err := f.Unwrap(reply)
	switch {
	case err != nil:
		return "", err
	case isBlank(content):
		return "", errors.New("it is empty")
	case len(filledLines(content)) < len(filledLines(f.Old)) && saysRestStays.MatchString(around):
		return "", errors.New("its code block has only a part of the file; write all of it")
	case f.isCommandFor(partAtFences(Plain(reply)), content):
		return "", errors.New("it is a command to run; write the whole file")
	case around == "":
		if err := f.checkBare(content); err != nil {
			return "", err
		}
	}
	if f.Old == "" && !strings.HasSuffix(content, "\n") {
		content += "\n"
	}
	return f.FromContent(content)
}

// FromEdits is Apply, for edits that are to this file.
func (f File) FromEdits(hunks []Hunk) (content string, fuzzy int, err error) {
	for i, h := range hunks {
		if lines := filledLines(h.Replace); f.isSource() && len(lines) > 0 && fence.MatchString(lines[0]) && !strings.Contains(f.Old, "```") {
			return "", 0, fmt.Errorf("edit %d starts with a code fence, which is no part of the file", i+1)
		}
	}
	return Apply(f.Old, hunks)
}

var (
	shellLanguages  = []string{"sh", "bash", "shell", "console", "zsh"}
	shellExtensions = []string{".sh", ".bash", ".zsh", ".bats", ".env"}
)

func (f File) isCommandFor(r fenced, content string) bool {
	isShell := slices.Contains(shellLanguages, r.language()) && r.inside == content
	return isShell && f.isSource() && !slices.Contains(shellExtensions, path.Ext(f.Name)) && strings.Contains(content, path.Base(f.Name)) && !slices.ContainsFunc(filledLines(content), f.has)
}

// FromContent returns the file's new content, from text that was given as just that.
func (f File) FromContent(content string) (string, error) {
	if err := f.checkContent(filledLines(content)); err != nil {
		return "", err
	}
	conformed := Conform(f.Old, content)
	return conformed, Whole(f.Old, conformed)
}

var (
	saysNoChange = lazy.Compile(`(?i)^\W*(unchanged|no[ _]changes?|n/a)\W*$|\bno (\w+ )?(changes?|edits?|modifications?|updates?) (\w+ ){0,3}(needed|necessary|required|made)\b|` +
		`\b(needs?|requires?) no (\w+ )?(changes?|edits?|modifications?)|\bnothing (needs )?to (change|do|be (changed|done))\b|` +
		`(\bnot|n't) (need|require) (any |to be )?(\w+ )?(chang|edit|modif|updat)|\b(file|code) (is|remains|stays) (unchanged|already|fine|correct)`)
	saysRestStays = lazy.Compile(`(?i)\b(rest|remainder) of (the|your) \w+ (\w+ )?(unchanged|the same|as is)|\b(keep|leave) (everything else|the rest)|\b(everything else|other \w+) (\w+ )?(unchanged|the same)|\bonly the (changed|modified|relevant)|\bno changes? (\w+ )?(needed|necessary|required)`)
	// addressing matches how a model begins to speak to its user.
	addressing = lazy.Compile(`(?i)^\W*((here('s| is| are)|below is|this is) (the|an?|your) (\w+ ){0,3}(file|version|content|code|document|draft)|` +
		`(sure|certainly|of course|okay)[,.!]|(I'm )?sorry\b|as an AI\b|I (cannot|can't|am unable|have (updated|made|added|changed))|I've |let me know\b)`)
	codeMark = lazy.Compile(`[={}]|;$`)
	sentence = lazy.Compile("^\\p{Lu}[\\p{Ll}'’]*,?( ([\\pL\\pN'’\".,/_-]+|`[^`]+`[.,]?)){2,}[.!?:]$")
)

const maxRemarkLines = 5

// checkContent refuses what no file of this kind would be.
func (f File) checkContent(lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	first := lines[0]
	isNew := len(lines) <= maxRemarkLines && !slices.ContainsFunc(lines, f.has)
	isRemark := !slices.ContainsFunc(lines, func(line string) bool { return isCode(line) && codeMark.MatchString(line) })
	switch {
	case f.Old != "" && isNew && isRemark && saysNoChange.MatchString(strings.Join(lines, " ")):
		return ErrNoChange
	case f.has(first):
	case f.isSource() && fence.MatchString(first):
		return errors.New("it starts with a code fence, which is no part of the file")
	case strings.HasPrefix(first, "<<<<<<< SEARCH"), isPatch(lines) && !slices.Contains([]string{".patch", ".diff"}, path.Ext(f.Name)):
		return errors.New("it is an edit or a diff; write the whole file")
	case f.isLabel(first) && !strings.HasPrefix(first, "#") && !strings.HasPrefix(first, "/") && len(lines) > 1:
		return fmt.Errorf("the line %q only names the file; leave it out", text.Shorten(first, 80))
	}
	return nil
}

func isPatch(lines []string) bool {
	startsAsOne := strings.HasPrefix(lines[0], "diff --git ") || strings.HasPrefix(lines[0], "--- ") || strings.HasPrefix(lines[0], "@@ ")
	return startsAsOne && slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "@@ ") })
}

// checkBare refuses a reply with no code block, if it starts or ends with words for the user.
func (f File) checkBare(content string) error {
	lines := filledLines(content)
	if err := f.checkContent(lines); err != nil {
		return err
	}
	onlyTalks := f.Old != "" && len(lines) <= maxRemarkLines && !slices.ContainsFunc(lines, func(line string) bool { return f.has(line) || !f.isForeignWords(line) })
	for _, line := range []string{lines[0], lines[len(lines)-1]} {
		if onlyTalks || f.isTalk(line) {
			return fmt.Errorf("the line %q is no part of the file; put the whole file in one block of four backticks", text.Shorten(line, 80))
		}
	}
	return nil
}

var (
	codeSpan   = lazy.Compile("`[^`]+`")
	plainWords = lazy.Compile(`^[*_]*\p{Lu}[^={}<>\[\]]*[^={}<>\[\];]$`)
)

// isForeignWords reports whether a line is in a person's words, where the file would not be just such lines.
func (f File) isForeignWords(line string) bool {
	old := filledLines(f.Old)
	startsAlike := func(other string) bool { return strings.Fields(other)[0] == strings.Fields(line)[0] }
	switch {
	case !plainWords.MatchString(codeSpan.ReplaceAllString(line, "it")), slices.ContainsFunc(old, startsAlike):
		return false
	case f.isSource():
		return true
	}
	return len(old) > 1 && sentence.MatchString(line) && len(line) < len(f.Old)
}

func (f File) isTalk(line string) bool {
	return !f.has(line) && (addressing.MatchString(line) && isCode(line) || f.isSource() && sentence.MatchString(line))
}

// isLabel reports whether a line only names the file, as "### guide.md" and "File: `a.py`" do.
func (f File) isLabel(line string) bool {
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t#*`\":", r) })
	names := func(word string) bool { return path.Base(word) == path.Base(f.Name) }
	return len(words) > 0 && len(words) <= 3 && names(words[len(words)-1]) && (len(words) == 1 || labelStart.MatchString(words[0]))
}

var labelStart = lazy.Compile(`(?i)^(file(name)?|path|new|updated|modified|revised)$`)
