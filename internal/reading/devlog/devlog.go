// Package devlog drafts a developer log from a repository's merged pull requests.
package devlog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/sys/atomicwriter"

	"understudy/internal/forge"
	"understudy/internal/reading"
	"understudy/internal/reading/draft"
	"understudy/internal/sys/inode"
)

// Writer writes drafts into a folder.
type Writer struct {
	GitHub *forge.Client
	Reader *reading.Reader
	Call   reading.Call
	Dir    string
	Days   int
	Now    time.Time
}

// Entry is one repository's draft. With no pull requests there is no Path.
type Entry struct {
	Repo     string   `json:"repo"`
	Pulls    int      `json:"pull_requests"`
	Path     string   `json:"path,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Error    string   `json:"error,omitempty"`
}

const (
	instruction = "These are the pull requests merged into %s in the last %d days. Write a short entry for a developer log, in Markdown. " +
		"Group the work by theme, with a heading and a few bullets for each. Cite every pull request as (#NUMBER), in parentheses, and no other number."
	// citation counts only in parentheses, so that a colour, an anchor or other/repo#12 is none.
	citation = `(?:^|[^\]])\((#\d{1,9}(?:(?:,|,? and) ?#\d{1,9})*)\)`
)

// Write drafts this week's entry, in place of an earlier one that no one has edited, or else beside it.
func (w Writer) Write(ctx context.Context, repo forge.Repo) (e Entry, err error) {
	e.Repo = repo.String()
	year, week := w.Now.ISOWeek()
	stem := filepath.Join(w.Dir, fmt.Sprintf("%s-%s-%d-W%02d", repo.Owner, repo.Name, year, week))
	if _, err := placeFor(stem); err != nil {
		return e, err
	}
	pulls, err := w.GitHub.MergedSince(ctx, repo, w.Now.AddDate(0, 0, -w.Days))
	if e.Pulls = len(pulls); err != nil || len(pulls) == 0 {
		return e, err
	}
	in := &reading.Input{}
	for _, p := range pulls {
		in.Docs = append(in.Docs, reading.NewDocument(fmt.Sprintf("(#%d)", p.Number), fmt.Sprintf("%s (#%d), by %s\n%s", p.Title, p.Number, p.Author, p.Body)))
	}
	a, err := w.Reader.Ask(ctx, w.Call, in, reading.Question{Instruction: fmt.Sprintf(instruction, repo, w.Days), Draft: true})
	if err != nil {
		return e, err
	}
	if e.Warnings = append(checkCitations(a.Text, pulls), a.Warnings...); a.CutOff {
		e.Warnings = append(e.Warnings, "it was cut off by the length limit; use a smaller --days, or raise limits.num_ctx")
	}
	comment := fmt.Sprintf("Unverified draft by %s, from %d merged pull requests. Check it against them before you publish it.", a.Usage.Model, len(pulls))
	for _, warning := range e.Warnings {
		comment += "\nWARNING: " + warning
	}
	path, err := placeFor(stem)
	if err != nil {
		return e, err
	}
	body, err := draft.Document(path, a.Text)
	if err != nil {
		return e, err
	}
	content := sealed("<!-- " + strings.ReplaceAll(comment, ">", "&gt;") + commentEnd + body)
	if err := os.MkdirAll(w.Dir, 0o777); err != nil {
		return e, err
	}
	if err := atomicwriter.WriteFile(path, []byte(content), 0o644); err != nil {
		return e, err
	}
	e.Path = path
	return e, nil
}

const (
	commentEnd = " -->\n\n"
	sealStart  = "\nUnedited, it has the hash "
)

// sealed ends a draft's comment with a hash of all the rest, by which a later run knows that it is as it was written.
func sealed(content string) string {
	return strings.Replace(content, commentEnd, fmt.Sprintf("%s%.8x%s", sealStart, sha256.Sum256([]byte(content)), commentEnd), 1)
}

func isUnedited(content string) bool {
	seal := regexp.MustCompile(sealStart + `\w+`).FindString(content)
	return seal != "" && sealed(strings.Replace(content, seal, "", 1)) == content
}

// placeFor returns the first of STEM.md, STEM-2.md and so on that holds nothing of the user's.
func placeFor(stem string) (string, error) {
	for n, path := 1, stem+".md"; ; path = fmt.Sprintf("%s-%d.md", stem, n) {
		info, err := os.Lstat(path)
		if errors.Is(err, os.ErrNotExist) {
			return path, nil
		} else if err != nil {
			return "", err
		}
		if !info.Mode().IsRegular() || inode.Of(info).Links > 1 {
			return "", fmt.Errorf("%s is a link or a folder, and is not replaced; remove it, or choose another --out", path)
		}
		content, err := os.ReadFile(path)
		if err != nil || isUnedited(string(content)) {
			return path, err
		}
		n++
	}
}

func checkCitations(entry string, pulls []forge.Pull) (warnings []string) {
	cited, digits := map[int]bool{}, regexp.MustCompile(`\d+`)
	for _, m := range regexp.MustCompile(citation).FindAllStringSubmatch(strings.ReplaceAll(entry, ")(", ") ("), -1) {
		for _, number := range digits.FindAllString(m[1], -1) {
			n, _ := strconv.Atoi(number)
			cited[n] = true
		}
	}
	var missing, unknown []int
	for _, p := range pulls {
		if !cited[p.Number] {
			missing = append(missing, p.Number)
		}
		delete(cited, p.Number)
	}
	for n := range cited {
		unknown = append(unknown, n)
	}
	if len(unknown) > 0 {
		warnings = append(warnings, "it cites pull requests that were not in its input: "+list(unknown))
	}
	if len(missing) > 0 {
		warnings = append(warnings, "it leaves out pull requests that were in its input: "+list(missing))
	}
	return warnings
}

func list(numbers []int) string {
	slices.Sort(numbers)
	return "#" + strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", #")
}
