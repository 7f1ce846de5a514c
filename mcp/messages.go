package mcp

import (
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// split returns the members of a batch, or else the one message.
func split(data []byte) (members []json.RawMessage, isBatch bool) {
	if json.Unmarshal(data, &members) == nil && len(members) > 0 {
		return members, true
	}
	return []json.RawMessage{data}, false
}

func paramsOf[T any](msg jsonrpc.Message, method string) (params T, ok bool) {
	req, isRequest := msg.(*jsonrpc.Request)
	ok = isRequest && req.Method == method && json.Unmarshal(req.Params, &params) == nil
	return params, ok
}

// cancelledBy returns the id of the request that a message cancels. The protocol has that go unanswered.
func cancelledBy(msg jsonrpc.Message) (id jsonrpc.ID, cancels bool) {
	params, ok := paramsOf[sdk.CancelledParams](msg, "notifications/cancelled")
	id, err := jsonrpc.MakeID(params.RequestID)
	return id, ok && err == nil && id.IsValid()
}

// asksForBatches reports whether a message opens a session in one of the versions that have them.
func asksForBatches(msg jsonrpc.Message) bool {
	params, _ := paramsOf[struct{ ProtocolVersion string }](msg, "initialize")
	return params.ProtocolVersion == "2025-03-26" || params.ProtocolVersion == "2024-11-05"
}

func refusal(code int64, message string) []byte {
	body, _ := json.Marshal(jsonrpc.Error{Code: code, Message: message}) // a number and a string
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":%s}`, body)
}
