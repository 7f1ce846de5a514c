package reference

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/mcp"
)

// modelArguments are taken by every tool that has the first of them.
var modelArguments = []string{"num_ctx", "model", "provider", "temperature", "think", "top_p", "seed", "stop", "options"}

func toolsPage() string {
	var page strings.Builder
	page.WriteString("# Tools\n\n" + generated + "[Use it from a coding agent](../how-to/mcp.md) says how tools are listed, and how they answer.\n\n")
	fmt.Fprintf(&page, "Each heading below is a toolset, which the config key `tools` can list. `*` marks a required argument. "+
		"*The model's arguments* are %s.\n", code(slices.Sorted(slices.Values(modelArguments))...))
	toolset := ""
	for _, tool := range mcp.Catalogue() {
		if tool.Toolset != toolset {
			toolset = tool.Toolset
			fmt.Fprintf(&page, "\n## %s\n", toolset)
		}
		writeTool(&page, tool)
	}
	return page.String()
}

func writeTool(page *strings.Builder, tool mcp.Entry) {
	reach := "listed by default"
	if tool.Via != "" {
		reach = "through " + code(tool.Via)
	}
	fmt.Fprintf(page, "\n**`%s`** (%s). %s\n", tool.Name, reach, tool.Description)
	asksModel := tool.Input.Properties[modelArguments[0]] != nil
	for _, name := range tool.Input.PropertyOrder {
		if !asksModel || !slices.Contains(modelArguments, name) {
			page.WriteString(argumentLine(name, tool.Input))
		}
	}
	if asksModel {
		page.WriteString("- the model's arguments\n")
	}
}

func argumentLine(name string, input *jsonschema.Schema) string {
	argument := input.Properties[name]
	line := "- " + code(name)
	if slices.Contains(input.Required, name) {
		line += `\*`
	}
	if argument.Enum != nil {
		line += ", one of " + code(choices(argument)...)
	} else if argument.Type != "string" && argument.Type != "" {
		line += ", " + argument.Type
	}
	if argument.Description != "" {
		line += ": " + prose(argument.Description)
	}
	return line + "\n"
}

func choices(argument *jsonschema.Schema) (words []string) {
	for _, choice := range argument.Enum {
		words = append(words, fmt.Sprint(choice))
	}
	return words
}
