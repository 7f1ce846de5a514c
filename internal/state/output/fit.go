package output

import (
	"bytes"
	"encoding/json"
	"fmt"

	"understudy/internal/text"
)

// Marshal writes compact JSON, leaving <, > and & as they are.
func Marshal(v any) ([]byte, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}

// Size returns the length of v as JSON.
func Size(v any) int {
	data, _ := Marshal(v) // a value that cannot be written fails when it is
	return len(data)
}

// Fit writes a result as one JSON object of at most maxBytes. If it is too
// large, its longest strings and lists are cut, and the field "shortened" says
// so and names the saved whole. A result that is text becomes a JSON string, with its head and tail.
func (s *Store) Fit(result any, maxBytes int) (json.RawMessage, error) {
	if plain, ok := result.(string); ok {
		if len(plain) > maxBytes {
			c := s.NewCapture(maxBytes - 200)
			_, _ = c.Write([]byte(plain)) // it never fails
			plain, _ = c.Close()
		}
		return Marshal(plain)
	}
	whole, err := Marshal(result)
	if err != nil || len(whole) <= maxBytes {
		return whole, err
	}
	mark := "Strings and lists were cut to fit limits.max_result_chars. "
	if id, err := s.saveJSON(whole); err != nil {
		mark += "The whole result could not be saved: " + err.Error()
	} else {
		mark += "get_output has the whole result under id " + id
	}
	var fields map[string]any // a result of any tool
	dec := json.NewDecoder(bytes.NewReader(whole))
	dec.UseNumber()
	if err := dec.Decode(&fields); err != nil {
		return nil, err
	}
	for each := maxBytes; ; each = each * 9 / 10 {
		short := shorten(fields, each).(map[string]any)
		short["shortened"] = mark
		if data, err := Marshal(short); len(data) <= maxBytes || each < 50 {
			return data, err
		}
	}
}

func (s *Store) saveJSON(data []byte) (string, error) {
	var lines bytes.Buffer
	if err := json.Indent(&lines, data, "", ""); err != nil {
		return "", err
	}
	return s.Save(lines.String())
}

// shorten returns a copy of decoded JSON in which no string or list has much more than limit bytes.
func shorten(v any, limit int) any {
	switch v := v.(type) {
	case string:
		if len(v) > limit+40 {
			head, tail := text.Head(v, limit/3), text.Tail(v, limit*2/3)
			return fmt.Sprintf("%s\n[… %d bytes cut …]\n%s", head, len(v)-len(head)-len(tail), tail)
		}
	case []any:
		kept := []any{}
		for size := 0; len(kept) < len(v) && size < limit; size += Size(kept[len(kept)-1]) {
			kept = append(kept, shorten(v[len(kept)], limit))
		}
		return kept
	case map[string]any:
		short := make(map[string]any, len(v))
		for key, value := range v {
			short[key] = shorten(value, limit)
		}
		return short
	}
	return v
}
