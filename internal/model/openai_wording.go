package model

import (
	"errors"
	"net/http"
	"strings"

	"understudy/internal/text/lazy"
)

// wording is a set of the parts of a request that we can do without, or put another way.
// Servers differ on them, and only a refusal tells: a model's name does not, behind a proxy or a deployment.
type wording uint32

const (
	jsonObject     wording = 1 << iota // LM Studio takes only a schema
	maxTokens                          // OpenAI's reasoning models take max_completion_tokens
	temperature                        // and have only one
	templateSwitch                     // OpenAI has no chat_template_kwargs
	streamOptions
)

func (w wording) has(part wording) bool { return w&part != 0 }

// fieldsOf says by which field a refusal names each part.
var fieldsOf = map[wording]string{
	maxTokens:      "max_tokens",
	temperature:    "temperature",
	templateSwitch: "chat_template_kwargs",
	streamOptions:  "stream_options",
}

// notTaken tells a field that a server does not take from one whose value is out of range.
var notTaken = lazy.Compile(`(?i)unsupported|not support|unknown|unrecognized|deprecated|not (permitted|allowed)`)

// refusedIn returns the parts that a failure, which may be nil, objects to.
func refusedIn(err error) (parts wording) {
	said, ok := errors.AsType[*refusal](err)
	if !ok || said.status != http.StatusBadRequest && said.status != http.StatusUnprocessableEntity {
		return 0
	}
	if strings.Contains(said.message, "response_format") || strings.Contains(said.message, "json_object") {
		parts |= jsonObject
	}
	for part, field := range fieldsOf {
		if strings.Contains(said.message, field) && notTaken.MatchString(said.message) {
			parts |= part
		}
	}
	return parts
}
