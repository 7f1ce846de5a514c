package clientconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"understudy/internal/state/output"
	"understudy/internal/text"
)

// object edits JSON that may have comments, and changes no byte that it need not.
type object struct {
	node   *hujson.Object
	margin string // a line's end, and the indent of its closing brace
	doc    *document
}

type document struct {
	step string // of indentation
	err  error
}

func editJSON(content []byte, edit func(top *object)) ([]byte, error) {
	body, marked := bytes.CutPrefix(content, []byte(text.BOM))
	if len(bytes.TrimSpace(body)) == 0 {
		body = []byte("{}\n")
	}
	value, err := hujson.Parse(bytes.Clone(body))
	if err != nil {
		return nil, fmt.Errorf("it is not JSON in UTF-8: %w", err)
	}
	node, ok := value.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it does not hold a JSON object")
	}
	top := &object{node, "\n", &document{step: "  "}}
	if bytes.Contains(body, []byte("\r\n")) {
		top.margin = "\r\n"
	}
	if len(node.Members) > 0 {
		if before := node.Members[0].Name.BeforeExtra; bytes.Contains(before, []byte("\n")) && len(bytes.TrimSpace(before[bytes.LastIndexByte(before, '\n'):])) == 0 {
			top.doc.step = string(before[bytes.LastIndexByte(before, '\n')+1:])
		}
	}
	if edit(top); marked {
		return append([]byte(text.BOM), value.Pack()...), top.doc.err
	}
	return value.Pack(), top.doc.err
}

// get returns a member's value, having added it as empty if it was not there.
func (o *object) get(key string, empty hujson.ValueTrimmed) *hujson.Value {
	for i, m := range slices.Backward(o.node.Members) {
		if m.Name.Value.(hujson.Literal).String() == key {
			return &o.node.Members[i].Value
		}
	}
	name := hujson.Value{BeforeExtra: o.newLine(&o.node.AfterExtra, o.margin), Value: hujson.String(key)}
	o.node.Members = append(o.node.Members, hujson.ObjectMember{Name: name, Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: empty}})
	return &o.node.Members[len(o.node.Members)-1].Value
}

// newLine returns what goes before a new last item. A comment after the item before it stays there.
func (o *object) newLine(closing *hujson.Extra, margin string) hujson.Extra {
	before := slices.Concat(bytes.TrimRight(*closing, " \t\r\n"), []byte(margin+o.doc.step))
	*closing = hujson.Extra(margin)
	return before
}

func (o *object) child(key string) *object {
	node, ok := o.get(key, &hujson.Object{}).Value.(*hujson.Object)
	if !ok {
		node, o.doc.err = &hujson.Object{}, fmt.Errorf("its %q is not an object", key)
	}
	return &object{node, o.margin + o.doc.step, o.doc}
}

// decode fills in as much as is of the right types.
func decode(value *hujson.Value, into any) {
	plain := value.Clone()
	plain.Standardize()
	_ = json.Unmarshal(plain.Pack(), into)
}

// set takes a string, or a list of them.
func (o *object) set(key string, value any) {
	member := o.get(key, hujson.Literal("null"))
	var decoded any
	decode(member, &decoded)
	had, _ := output.Marshal(decoded)
	if want, _ := output.Marshal(value); !bytes.Equal(had, want) {
		parsed, _ := hujson.Parse(want)
		member.Value = parsed.Value
	}
}

func (o *object) push(key, item string) {
	list, ok := o.get(key, &hujson.Array{}).Value.(*hujson.Array)
	if !ok {
		o.doc.err = fmt.Errorf("its %q is not a list", key)
		return
	}
	list.Elements = append(list.Elements, hujson.Value{BeforeExtra: o.newLine(&list.AfterExtra, o.margin+o.doc.step), Value: hujson.String(item)})
}

// holds reports whether a string, or a pattern for it, stands anywhere in the object.
func (o *object) holds(s string) bool {
	for value := range (&hujson.Value{Value: o.node}).All() {
		if literal, ok := value.Value.(hujson.Literal); ok {
			if matches, _ := path.Match(literal.String(), s); matches || strings.HasPrefix(s, literal.String()+"__") {
				return true
			}
		}
	}
	return false
}
