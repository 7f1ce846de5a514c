package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"understudy/internal/model"
	"understudy/internal/text/schema"
)

// tool is something that the model may do. With an error, run may also return
// what the model is to be told.
type tool struct {
	model.Tool
	progresses bool // after it, another call may give a new answer
	run        func(ctx context.Context, arguments json.RawMessage) (string, error)
}

func define[Args any](name, description string, run func(context.Context, Args) (string, error)) tool {
	input := schema.For[Args]()
	return tool{
		Tool: model.Tool{Name: name, Description: description, Input: input.Schema},
		run: func(ctx context.Context, arguments json.RawMessage) (string, error) {
			args, err := input.Decode(arguments)
			if err != nil {
				return "", err
			}
			return run(ctx, args)
		},
	}
}

func (t tool) progressing() tool {
	t.progresses = true
	return t
}

type toolbox []tool

// ToolNames lists the agent's own tools, which no dynamic one may shadow.
func ToolNames() []string { return append(new(workspace).allTools().names(), "final_answer") }

func (w *workspace) tools() toolbox {
	box := w.allTools()
	if w.Config.CommandsOff() != nil {
		return box[:slices.Index(box.names(), "run_command")]
	}
	return box
}

// allTools ends with those that run commands.
func (w *workspace) allTools() toolbox {
	return toolbox{
		define("read_file", "Read a text file, or a range of its lines.", w.readFile),
		define("list_dir", "List a folder.", w.listDir),
		define("search_files", "Find the lines that match a regular expression.", w.searchFiles),
		define("stage_edit", "Change part of a file, by replacing text that is in it.", w.stageEdit).progressing().takingBlocks(),
		define("stage_write", "Create a file, or replace all of its content.", w.stageWrite).progressing(),
		define("stage_delete", "Delete a file or folder.", w.stageDelete).progressing(),
		define("stage_move", "Move or rename a file or folder.", w.stageMove).progressing(),
		define("run_command", `Run a program, such as ["go", "test", "./..."]. There is no shell and no network.`, w.runCommand).progressing(),
		define("verify_staged", `Run a check on your changes. In argv, "{file}" stands for the files that you wrote.`, w.verifyStaged),
	}
}

// only returns the named tools, or all if none is named.
func (box toolbox) only(names []string) (toolbox, error) {
	if len(names) == 0 {
		return box, nil
	}
	for _, name := range names {
		if !slices.Contains(box.names(), name) {
			return nil, fmt.Errorf("the agent has no tool %q; it has %s", name, strings.Join(box.names(), ", "))
		}
	}
	return slices.DeleteFunc(box, func(t tool) bool { return !slices.Contains(names, t.Name) }), nil
}

func (box toolbox) names() (names []string) {
	for _, t := range box {
		names = append(names, t.Name)
	}
	return names
}

func (box toolbox) specs() (specs []model.Tool) {
	for _, t := range box {
		specs = append(specs, t.Tool)
	}
	return specs
}

// find returns, for a name that the model made up, a tool that says so. The
// name is not kept: it is the model's text, and would reach the caller.
func (box toolbox) find(name string) tool {
	if i := slices.Index(box.names(), name); i >= 0 {
		return box[i]
	}
	return tool{Tool: model.Tool{Name: "unknown"}, run: func(context.Context, json.RawMessage) (string, error) {
		return "", fmt.Errorf("there is no such tool; use one of %s", strings.Join(box.names(), ", "))
	}}
}

// subject says in a few words what a call is about.
func subject(arguments json.RawMessage) string {
	var args struct {
		Path, Pattern, From string
		Argv                []string
	}
	_ = json.Unmarshal(arguments, &args) // what can be read of it will do
	return cmp.Or(strings.Join(args.Argv, " "), args.Pattern, args.Path, args.From)
}
