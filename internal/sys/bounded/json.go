package bounded

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"understudy/internal/text"
	"understudy/internal/text/lazy"
)

// NewYAMLDecoder reads a user's YAML or JSON. What is JSON is parsed as that, since YAML lacks some of its escapes and its freedom with spaces.
func NewYAMLDecoder(content []byte) *yaml.Decoder {
	if decoded := text.Decode(content); json.Valid(decoded) {
		content = yamlOf(decoded)
	}
	return yaml.NewDecoder(bytes.NewReader(content))
}

// SyntaxError chooses JSON's complaint over YAML's for what starts as a JSON object, where YAML may stumble on a sound escape.
func SyntaxError(content []byte, ofYAML error) error {
	content = text.Decode(content)
	ofJSON, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(content, new(json.RawMessage)))
	if !ok || !objectStart.MatchString(string(content)) {
		return ofYAML
	}
	return fmt.Errorf("line %d: %w", 1+bytes.Count(content[:ofJSON.Offset-1], []byte("\n")), ofJSON)
}

var objectStart = lazy.Compile(`^\s*\{\s*"`)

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
