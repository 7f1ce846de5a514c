package toolcall

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/mattn/go-shellwords"

	"understudy/internal/model"
	"understudy/internal/text/lazy"
)

// synonyms lists what models call our tools and their arguments, having been trained on others'.
var synonyms = map[string]string{
	"read_file":    "read cat view viewfile openfile getfile",
	"list_dir":     "ls list listdirectory listfiles",
	"search_files": "grep search grepsearch searchcode searchfilecontent",
	"stage_write":  "write writefile createfile savefile writetofile",
	"stage_edit":   "edit editfile replace strreplace replaceinfile",
	"stage_delete": "deletefile removefile",
	"stage_move":   "movefile renamefile",
	"run_command":  "run bash shell exec execute runshellcommand executecommand",

	"path":    "file filepath filename absolutepath dir directory folder",
	"content": "contents text filetext newcontent",
	"pattern": "query regex",
	"argv":    "command cmd",
	"search":  "old oldstring oldstr oldtext find",
	"replace": "new newstring newstr newtext replacement",
	"from":    "source src oldpath",
	"to":      "destination dest newpath",
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// nearest returns the one of names that a word stands for, or "".
func nearest(word string, names []string) string {
	if slices.Contains(names, word) || len(word) > 100 {
		return word
	}
	word = separators.Replace(strings.ToLower(word[strings.LastIndexByte(word, '.')+1:])) // as in functions.read_file
	for _, near := range []func(name, plain string) bool{
		func(_, plain string) bool { return plain == word },
		func(name, _ string) bool { return slices.Contains(strings.Fields(synonyms[name]), word) },
		func(_, plain string) bool { return len(plain) > 4 && levenshtein.ComputeDistance(plain, word) == 1 },
	} {
		found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !near(name, separators.Replace(strings.ToLower(name))) })
		if len(found) == 1 {
			return found[0]
		}
	}
	return ""
}

func find(name string, tools []model.Tool) (model.Tool, bool) {
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	if i := slices.Index(names, nearest(name, names)); i >= 0 {
		return tools[i], true
	}
	return model.Tool{}, false
}

// Repair brings a call as near to its tool's schema as is safe. What is left wrong, the tool reports.
func Repair(call model.Call, tools []model.Tool) model.Call {
	if tool, found := find(call.Name, tools); found {
		call.Name, call.Arguments = tool.Name, conform(call.Arguments, tool.Input)
	}
	return call
}

func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v) // it holds only strings and parsed JSON
	return data
}

func conform(value json.RawMessage, want *jsonschema.Schema) json.RawMessage {
	var text string
	isText := json.Unmarshal(value, &text) == nil
	if want == nil || want.Type == "" || string(value) == "null" || len(value) == 0 {
		return value
	}
	if want.Type == "string" {
		if !isText && !strings.ContainsAny(string(value[:1]), "[{") { // a number or a boolean
			return encode(string(value))
		}
		return value
	}
	if inner := strings.TrimSpace(text); isText && want.Type == "boolean" {
		if inner = strings.ToLower(inner); inner == "true" || inner == "false" {
			return json.RawMessage(inner)
		}
	} else if isText && json.Valid([]byte(inner)) && (want.Type != "array" || strings.ContainsAny(inner[:1], "[{")) {
		value, isText = json.RawMessage(inner), false
	}
	switch {
	case want.Type == "object":
		return conformObject(value, want)
	case want.Type == "array" && isText && want.Items != nil && want.Items.Type == "string":
		return encode([]string{text})
	case want.Type == "array" && !isText:
		items := []json.RawMessage{value}
		if strings.HasPrefix(string(value), "[") && json.Unmarshal(value, &items) != nil {
			return value
		}
		for i, item := range items {
			items[i] = conform(item, want.Items)
		}
		return encode(items)
	}
	return value
}

func conformObject(value json.RawMessage, want *jsonschema.Schema) json.RawMessage {
	var given map[string]json.RawMessage
	if json.Unmarshal(value, &given) != nil || given == nil {
		return value
	}
	names := slices.Sorted(maps.Keys(want.Properties))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if name := nearest(key, names); name != "" && given[name] == nil {
			given[name] = given[key]
			delete(given, key)
		}
	}
	for _, name := range names {
		property := want.Properties[name]
		if given[name] == nil && slices.Contains(want.Required, name) && property.Items != nil {
			gather(given, name, property.Items)
		}
		if given[name] != nil {
			given[name] = conform(given[name], property)
		}
	}
	if given["argv"] != nil && want.Properties["argv"] != nil {
		given["argv"] = splitCommand(given["argv"])
	}
	return encode(given)
}

// gather makes a list of one item from that item's fields, where they were given at the top.
func gather(given map[string]json.RawMessage, name string, item *jsonschema.Schema) {
	fields, names := map[string]json.RawMessage{}, slices.Collect(maps.Keys(item.Properties))
	for key, value := range given {
		if field := nearest(key, names); slices.Contains(names, field) {
			fields[field] = value
			delete(given, key)
		}
	}
	if len(fields) > 0 {
		given[name] = encode(fields)
	}
}

var shellSyntax = lazy.Compile("[$`]")

// splitCommand parts a command line that came as one argument, unless it needs a shell.
func splitCommand(argv json.RawMessage) json.RawMessage {
	var items []string
	if json.Unmarshal(argv, &items) != nil || len(items) != 1 || shellSyntax.MatchString(items[0]) {
		return argv
	}
	parser := shellwords.NewParser()
	if words, err := parser.Parse(items[0]); err == nil && parser.Position < 0 && len(words) > 1 {
		return encode(words)
	}
	return argv
}
