package reference

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/docker/go-units"

	"understudy/internal/config"
)

// key is one setting, or a group of them.
type key struct {
	name    string // as in sandbox.setup[].argv, or providers.NAME.type
	field   string // as in Setup.Argv
	value   reflect.Value
	members []key
}

// keysOf returns the keys of a struct of the config, with their defaults.
func keysOf(settings reflect.Value, prefix string) (keys []key) {
	for field, value := range settings.Fields() {
		name := field.Tag.Get("yaml")
		if name == "" || name == "-" {
			continue
		}
		k := key{name: prefix + name, field: settings.Type().Name() + "." + field.Name, value: value}
		switch value.Interface().(type) {
		case map[string]config.Provider:
			k.members = keysOf(reflect.ValueOf(config.Provider{}), k.name+".NAME.")
		case []config.Setup:
			k.members = keysOf(reflect.ValueOf(config.Setup{}), k.name+"[].")
		case []config.ReviewRepo:
			k.members = keysOf(reflect.ValueOf(config.ReviewRepo{}), k.name+"[].")
		case []config.Project:
			k.members = keysOf(reflect.ValueOf(config.Project{}), k.name+"[].")
		default:
			if value.Kind() == reflect.Struct && k.field != "Project.Sandbox" { // those have their own table
				k.members = keysOf(value, k.name+".")
			}
		}
		keys = append(keys, k)
	}
	return keys
}

func topKeys() []key { return keysOf(reflect.ValueOf(*config.Defaults()), "") }

// withMembers returns the keys, each followed by all below it.
func withMembers(keys []key) (all []key) {
	for _, k := range keys {
		all = append(append(all, k), withMembers(k.members)...)
	}
	return all
}

func (k key) defaultText() string {
	switch value := k.value.Interface().(type) {
	case bool:
		return fmt.Sprint(value)
	case config.Size:
		return units.BytesSize(float64(value))
	case string, config.WriteMode:
		if !k.value.IsZero() {
			return code(k.value.String())
		}
	default:
		if !k.value.IsZero() {
			return fmt.Sprint(value)
		}
	}
	return ""
}

// fieldComments returns the comment above each field of the structs in a folder, by Type.Field.
func fieldComments(dir string) (map[string]string, error) {
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	comments := map[string]string{}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		var typeName string
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				typeName = node.Name.Name
			case *ast.Field:
				if node.Doc != nil && len(node.Names) == 1 {
					comments[typeName+"."+node.Names[0].Name] = node.Doc.Text()
				}
			}
		}
	}
	return comments, nil
}

const keysHeading = "\n| key | default | meaning |\n|---|---|---|\n"

func configPage(source string) (string, error) {
	comments, err := fieldComments(source)
	if err != nil {
		return "", err
	}
	for _, k := range withMembers(topKeys()) {
		if comments[k.field] == "" {
			return "", fmt.Errorf("no comment above %s says what the key %s means", k.field, k.name)
		}
	}
	var general, groups strings.Builder
	for _, top := range topKeys() {
		if top.members == nil {
			general.WriteString(keyRow(top, comments))
			continue
		}
		fmt.Fprintf(&groups, "\n## %s\n\n%s\n%s", top.name, cell(comments[top.field]), keysHeading)
		for _, k := range withMembers(top.members) {
			groups.WriteString(keyRow(k, comments))
		}
	}
	const intro = "[Configure it](../how-to/configure.md) says where the file is, and how a variable overrides a key.\n"
	return "# Config keys\n\n" + generated + intro + "\n## General\n" + keysHeading + general.String() + groups.String(), nil
}

func keyRow(k key, comments map[string]string) string {
	meaning := comments[k.field]
	always, overHTTP := config.OlderVariables(k.name)
	if always != nil {
		meaning += " Also " + code(always...) + "."
	}
	if overHTTP != nil {
		meaning += " With `--http`, also " + code(overHTTP...) + "."
	}
	return fmt.Sprintf("| %s | %s | %s |\n", code(k.name), k.defaultText(), cell(meaning))
}
