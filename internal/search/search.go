// Package search finds lines in a tree's text files, skipping what git ignores.
package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"understudy/executor"
	"understudy/internal/gitrepo"
	"understudy/internal/text"
)

const (
	maxFileBytes = 16 << 20
	maxLineBytes = 300
)

var errFull = errors.New("enough matches")

// Run searches the file system that this process sees. It follows no links.
func Run(ctx context.Context, q executor.Query) (executor.Found, error) {
	re, err := regexp.Compile("(?m)" + q.Pattern)
	if err != nil {
		return executor.Found{}, fmt.Errorf("%w; put a backslash before special characters", err)
	}
	if !doublestar.ValidatePattern(q.Glob) {
		return executor.Found{}, fmt.Errorf("%q is not a valid glob", q.Glob)
	}
	info, err := os.Stat(q.Path)
	if err != nil {
		return executor.Found{}, err
	}
	s := &searcher{query: q, re: re}
	if info.IsDir() {
		err = s.dir(ctx, q.Path, startRules(q))
	} else {
		err = s.file(q.Path, info)
	}
	if errors.Is(err, errFull) {
		s.found.More, err = true, nil
	}
	return s.found, err
}

// startRules returns no rules for an ignored folder that was asked for by name.
func startRules(q executor.Query) gitrepo.Ignore {
	repo, ok := gitrepo.Find(q.Path)
	if !ok {
		repo = gitrepo.Repo{Top: q.Root, CommonDir: filepath.Join(q.Root, ".git")}
	}
	if rules := repo.IgnoreAbove(q.Path); !rules.All() {
		return rules
	}
	return gitrepo.Ignore{}
}

type searcher struct {
	query executor.Query
	re    *regexp.Regexp
	found executor.Found
}

func (s *searcher) dir(ctx context.Context, dir string, rules gitrepo.Ignore) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		s.found.Skipped++
	}
	own, _ := gitrepo.ReadFile(filepath.Join(dir, ".gitignore"))
	rules = rules.With(dir, own)
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		err := ctx.Err()
		switch {
		case err != nil, e.Name() == ".git", e.Name() == "node_modules", !s.query.Ignored && rules.Match(path, e.IsDir()):
		case e.IsDir():
			err = s.dir(ctx, path, rules)
		case e.Type().IsRegular() && s.selected(path):
			if info, statErr := e.Info(); statErr == nil {
				err = s.file(path, info)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *searcher) selected(path string) bool {
	glob := s.query.Glob
	return glob == "" || !s.query.Names && doublestar.MatchUnvalidated(glob, filepath.Base(path)) ||
		doublestar.MatchUnvalidated(glob, strings.TrimPrefix(path, s.query.Path+"/"))
}

func (s *searcher) file(path string, info fs.FileInfo) error {
	if s.query.Names {
		return s.add(executor.Match{Path: path})
	}
	var data []byte
	readable := info.Mode().IsRegular() && info.Size() <= maxFileBytes
	if readable {
		var err error
		data, err = os.ReadFile(path)
		readable = err == nil
	}
	if !readable {
		s.found.Skipped++
	}
	if text.IsBinary(data) {
		return nil
	}
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte(text.BOM))) {
		number++
		line = bytes.TrimRight(line, "\r\n")
		at := s.re.FindIndex(line)
		if at == nil {
			continue
		}
		shown := string(line)
		if at[0] > maxLineBytes/2 && len(line) > maxLineBytes {
			shown = "…" + text.Tail(shown, len(line)-at[0]+maxLineBytes/4)
		}
		if err := s.add(executor.Match{Path: path, Line: number, Text: text.Shorten(shown, maxLineBytes)}); err != nil {
			return err
		}
	}
	return nil
}

func (s *searcher) add(m executor.Match) error {
	if len(s.found.Matches) == s.query.Max {
		return errFull
	}
	s.found.Matches = append(s.found.Matches, m)
	return nil
}
