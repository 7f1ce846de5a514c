package check

import (
	"fmt"
	"slices"
	"strings"

	"understudy/internal/change"
	"understudy/internal/text/lazy"
)

// FilePlaceholder stands for files in a check.
const FilePlaceholder = "{file}"

// NamesFiles reports whether a command has the placeholder.
func NamesFiles(argv []string) bool {
	return slices.ContainsFunc(argv, func(arg string) bool { return strings.Contains(arg, FilePlaceholder) })
}

func fillIn(argv []string, sel change.Selection) ([]string, error) {
	switch {
	case sel.Op == nil:
		return ExpandFiles(argv, FilesOf(sel.Change))
	case NamesFiles(argv):
		return ExpandFiles(argv, []string{sel.Op.Abs()})
	}
	return append(slices.Clip(argv), sel.Op.Abs()), nil
}

// FilesOf returns the files that a change writes. It may be nil.
func FilesOf(c *change.Change) (files []string) {
	if c == nil {
		return nil
	}
	for _, op := range c.Ops {
		if op.Kind() != change.Delete && !op.IsFolder() {
			files = append(files, op.Abs())
		}
	}
	return files
}

// ExpandFiles repeats each argument that holds {file}, once for each of files.
func ExpandFiles(argv, files []string) ([]string, error) {
	var expanded []string
	for i, arg := range argv {
		if i == 0 || !strings.Contains(arg, FilePlaceholder) {
			expanded = append(expanded, arg)
			continue
		}
		if len(files) == 0 {
			return nil, fmt.Errorf("%s stands for the files that were written, and there are none; leave it out", FilePlaceholder)
		}
		for _, file := range files {
			expanded = append(expanded, strings.ReplaceAll(arg, FilePlaceholder, file))
		}
	}
	return expanded, nil
}

var quoted = lazy.Compile(`'[^']*'|"[^"]*"`)

// ArgvOf gives a command to a shell only if it needs one, since an image may have none.
// The files of {file} are then arguments, so that no name is read as the shell's. It returns nil if they cannot be.
func ArgvOf(command string) []string {
	if !strings.ContainsAny(strings.ReplaceAll(command, FilePlaceholder, ""), "|&;<>()$`\\\"'*?[]{}~=!#\n") {
		return strings.Fields(command)
	} else if strings.Contains(command, FilePlaceholder) {
		command = strings.NewReplacer(`'{file}'`, "{file}", `"{file}"`, "{file}").Replace(command)
		if slices.ContainsFunc(quoted.FindAllString(command, -1), func(s string) bool { return strings.Contains(s, FilePlaceholder) }) {
			return nil
		}
		return []string{"sh", "-c", strings.ReplaceAll(command, FilePlaceholder, `"$@"`), "sh", FilePlaceholder}
	}
	return []string{"sh", "-c", command}
}
