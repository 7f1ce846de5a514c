// Package reference describes understudy's interface from its code: as the pages of docs/reference, and as
// a list of names that is held against each release's. Its tests fail when either has drifted.
package reference

import "strings"

const generated = "<!-- `make reference` generates this page from the code. -->\n\n"

// Pages returns each generated page by its file's name. configSource is the folder of internal/config.
func Pages(configSource string) (map[string]string, error) {
	keys, err := configPage(configSource)
	return map[string]string{"commands.md": commandsPage(), "tools.md": toolsPage(), "config.md": keys}, err
}

// cell makes text safe in a table's cell.
func cell(text string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "|", `\|`)
}

// prose makes text that is not Markdown show as it is.
var prose = strings.NewReplacer("*", `\*`, "<", "&lt;").Replace

func code(words ...string) string { return "`" + strings.Join(words, "`, `") + "`" }
