package owncli

import (
	"bytes"
	"encoding/json"
)

// counter reads what a reply of either API says that it cost. A stream may say so several times, in running totals.
type counter struct {
	isStream           bool
	whole              []byte
	prompt, completion int
}

type tokens struct {
	Input        int `json:"input_tokens"`
	CacheRead    int `json:"cache_read_input_tokens"`
	CacheWritten int `json:"cache_creation_input_tokens"`
	Output       int `json:"output_tokens"`
	Prompt       int `json:"prompt_tokens"`
	Completion   int `json:"completion_tokens"`
}

type withUsage struct {
	Usage tokens `json:"usage"`
}

func (c *counter) read(line []byte) {
	if !c.isStream {
		c.whole = append(c.whole, line...)
	} else if event, isData := bytes.CutPrefix(line, []byte("data:")); isData && bytes.Contains(event, []byte(`"usage"`)) {
		c.add(event)
	}
}

func (c *counter) add(event []byte) {
	var said struct {
		withUsage
		Message  withUsage `json:"message"`
		Response withUsage `json:"response"`
	}
	_ = json.Unmarshal(event, &said) // what is of another form counts as nothing
	for _, t := range []tokens{said.Usage, said.Message.Usage, said.Response.Usage} {
		c.prompt = max(c.prompt, t.Input+t.CacheRead+t.CacheWritten, t.Prompt)
		c.completion = max(c.completion, t.Output, t.Completion)
	}
}

func (c *counter) total() (prompt, completion int) {
	c.add(c.whole)
	return c.prompt, c.completion
}
