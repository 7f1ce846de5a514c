package reference

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	. "understudy/internal/dev/testkit"
)

var (
	link        = regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	sourcePath  = regexp.MustCompile("`((?:cmd|mcp|internal|executor|policy|\\.ci)/[\\w./-]+)`")
)

func anchorsOf(page []byte) (anchors []string) {
	for _, m := range heading.FindAllSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(m[1])), ""), " ", "-"))
	}
	return anchors
}

func TestTheManualNamesOnlyWhatExists(t *testing.T) {
	needSource(t)
	pages, err := doublestar.FilepathGlob(top + "{README.md,SECURITY.md,docs/**/*.md}")
	Check(t, err)
	for _, name := range pages {
		page, err := os.ReadFile(name)
		Check(t, err)
		for _, m := range link.FindAllStringSubmatch(string(page), -1) {
			target, anchor := name, m[2]
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(name), m[1])
			}
			linked, err := os.ReadFile(target)
			if err != nil || anchor != "" && !slices.Contains(anchorsOf(linked), anchor) {
				t.Errorf("%s: the link %s leads nowhere", name, m[0])
			}
		}
		for _, m := range sourcePath.FindAllStringSubmatch(string(page), -1) {
			if _, err := os.Stat(top + m[1]); err != nil {
				t.Errorf("%s: there is no %s", name, m[1])
			}
		}
	}
}
