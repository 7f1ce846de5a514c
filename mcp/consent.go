package mcp

import (
	"crypto/rand"
	"encoding/json"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"understudy/internal/app"
	"understudy/internal/sys/fault"
)

const (
	consentRequest = "consent"
	consentField   = "write"
	// questionLife is how long the person may take. Until then the server holds a few hundred bytes.
	questionLife = 24 * time.Hour
)

// questions are those that clients have been told to ask, by the state that comes back with the answer. Each is answered once.
type questions struct{ open sync.Map }

type question struct {
	app.Approval
	call   string
	expiry *time.Timer
}

// callOf is the same for each round of one call.
func callOf(req *sdk.CallToolRequest) string {
	var arguments any
	_ = json.Unmarshal(req.Params.Arguments, &arguments) // the tool says what is wrong with them
	sorted, _ := json.Marshal(arguments)
	return req.Params.Name + string(sorted)
}

// ask returns the result that has the client ask the person, and call again.
// The form has a field, since some clients accept an empty one with no person at all.
func (q *questions) ask(req *sdk.CallToolRequest, asked *app.Question) *sdk.CallToolResult {
	state := rand.Text()
	expiry := time.AfterFunc(questionLife, func() { q.open.Delete(state) })
	q.open.Store(state, question{asked.Approval, callOf(req), expiry})
	form := &jsonschema.Schema{
		Type:       "object",
		Properties: map[string]*jsonschema.Schema{consentField: {Type: "boolean", Title: "Write these files", Description: asked.Details}},
		Required:   []string{consentField},
	}
	requests := sdk.InputRequestMap{consentRequest: &sdk.ElicitParams{Message: asked.Text, RequestedSchema: form}}
	return &sdk.CallToolResult{InputRequests: requests, RequestState: state}
}

var errDeclined = fault.Denied.Errorf("nothing was written: the person did not say yes. The change stays staged; ask them what they want before you try again")

// consentOf fails if the person was asked, and did not say yes. An answer to no open question counts for nothing.
func (q *questions) consentOf(req *sdk.CallToolRequest) (app.Consent, error) {
	consent := app.Consent{CanAsk: takesForms(req.ClientCapabilities())}
	stored, isOpen := q.open.LoadAndDelete(req.Params.RequestState)
	if !isOpen {
		return consent, nil
	}
	asked := stored.(question)
	asked.expiry.Stop()
	if asked.call != callOf(req) {
		return consent, nil
	}
	answer, _ := req.Params.InputResponses[consentRequest].(*sdk.ElicitResult)
	if answer == nil || answer.Action != "accept" || answer.Content[consentField] != true {
		return consent, errDeclined
	}
	consent.Given = &asked.Approval
	return consent, nil
}

// takesForms follows the protocol: a client that names no mode has forms.
func takesForms(caps *sdk.ClientCapabilities) bool {
	return caps != nil && caps.Elicitation != nil && (caps.Elicitation.Form != nil || caps.Elicitation.URL == nil)
}
