package agent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"understudy/internal/project/testfile"
	"understudy/internal/sandbox"
	"understudy/policy"
)

// writeGlobs returns whether a path matches, or nil if there are no globs. They start at the first root, or are absolute.
func writeGlobs(scope *policy.Scope, globs []string) (func(path string) bool, error) {
	if len(globs) == 0 {
		return nil, nil
	}
	byTop, tops := map[string][]string{}, scope.Tops()
	for _, glob := range globs {
		pattern, except := strings.CutPrefix(glob, "!")
		top, rel, err := anchor(scope, pattern)
		if err != nil {
			return nil, err
		}
		if !except {
			byTop[top] = append(byTop[top], rel)
		} else if len(byTop[top]) == 0 { // all but these
			byTop[top] = []string{"**", "!" + rel}
		} else {
			byTop[top] = append(byTop[top], "!"+rel)
		}
	}
	parsed := map[string]policy.Globs{}
	for top, patterns := range byTop {
		var err error
		if parsed[top], err = policy.ParseGlobs(patterns); err != nil {
			return nil, err
		}
	}
	return func(path string) bool {
		i := slices.IndexFunc(tops, func(top string) bool { return top != path && policy.Within(top, path) })
		return i >= 0 && parsed[tops[i]].Match(filepath.ToSlash(path[len(tops[i])+1:])) != ""
	}, nil
}

// anchor parts a glob into the top root that it starts in, and the rest.
func anchor(scope *policy.Scope, glob string) (top, rest string, err error) {
	abs, err := scope.Abs(glob)
	if err != nil {
		return "", "", err
	}
	for _, top := range scope.Tops() {
		if abs == top && strings.TrimSpace(glob) != "" {
			return top, "**", nil
		} else if abs != top && policy.Within(top, abs) {
			return top, sandbox.AsNamed(top, filepath.ToSlash(abs[len(top)+1:])), nil
		}
	}
	return "", "", fmt.Errorf("%q names nothing in the roots", glob)
}

// invitedBy returns whether one of the globs names that very file, or matches it and nothing but tests.
func invitedBy(scope *policy.Scope, globs []string) func(path string) bool {
	var invitations []func(path string) bool
	for _, glob := range globs {
		_, rel, err := anchor(scope, glob)
		if err != nil || strings.HasPrefix(glob, "!") {
			continue
		}
		if matches, err := writeGlobs(scope, []string{glob}); err == nil {
			onlyTests := testfile.OnlyTests(rel)
			invitations = append(invitations, func(path string) bool {
				return (onlyTests || strings.HasSuffix("/"+rel, "/"+sandbox.Literal(filepath.Base(path)))) && matches(path)
			})
		}
	}
	return func(path string) bool {
		return slices.ContainsFunc(invitations, func(invites func(string) bool) bool { return invites(path) })
	}
}

// absolute makes globs mean the same to a caller with another first root.
func absolute(scope *policy.Scope, globs []string) (whole []string) {
	for _, glob := range globs {
		pattern := strings.TrimPrefix(glob, "!")
		abs, _ := scope.Abs(pattern) // writeGlobs took it
		whole = append(whole, glob[:len(glob)-len(pattern)]+abs)
	}
	return whole
}
