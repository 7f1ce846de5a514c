package bounded

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"understudy/internal/text"
)

// NewYAMLDecoder reads a user's YAML or JSON. What is JSON is parsed as that, since YAML lacks some of its escapes and its freedom with spaces.
func NewYAMLDecoder(content []byte) *yaml.Decoder {
	if decoded := text.Decode(content); json.Valid(decoded) {
		content = yamlOf(decoded)
	}
	return yaml.NewDecoder(bytes.NewReader(content))
}

// yamlOf writes each token of valid JSON anew, on the line that it had.
func yamlOf(content []byte) (out []byte) {
	tokens := json.NewDecoder(bytes.NewReader(content))
	tokens.UseNumber()
	for end := 0; ; {
		token, err := tokens.Token()
		if err != nil { // the end
			return out
		}
		start := end
		end = int(tokens.InputOffset())
		raw := bytes.TrimLeft(content[start:end], " \t\r\n,:")
		gap := string(content[start : end-len(raw)])
		out = append(out, strings.Trim(gap, " \t\r\n")+" "+strings.Repeat("\n", strings.Count(gap, "\n"))...)
		if bytes.HasPrefix(bytes.TrimLeft(content[end:], " \t\r\n"), []byte(":")) { // a key with no mark must be short
			out = append(out, "? "...)
		}
		if s, isString := token.(string); isString {
			raw = []byte(strconv.QuoteToASCII(s))
		}
		out = append(out, raw...)
	}
}
