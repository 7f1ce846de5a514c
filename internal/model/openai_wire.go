package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"understudy/internal/model/openai"
	"understudy/internal/sys/bounded"
)

// ToOpenAI gives each call an id by its place, so that a conversation's start stays the same as it grows.
func ToOpenAI(messages []Message) (wire []openai.Message) {
	var open []string
	for i, msg := range messages {
		out := openai.Message{Role: string(msg.Role), Content: openai.Text(msg.Content)}
		for j, call := range msg.Calls {
			id := fmt.Sprintf("c%05d%03d", i, j) // Mistral takes nine letters or digits
			out.Calls, open = append(out.Calls, openai.Call{
				ID: id, Type: "function", Function: openai.Function{Name: call.Name, Arguments: openai.Arguments(call.Arguments)},
			}), append(open, id)
		}
		if msg.Role == ToolRole && len(open) > 0 {
			out.CallID, open = open[0], open[1:]
		}
		wire = append(wire, out)
	}
	return wire
}

// FromOpenAI undoes ToOpenAI.
func FromOpenAI(wire []openai.Message) (messages []Message) {
	names := map[string]string{}
	for _, in := range wire {
		msg := Message{Role: Role(strings.Replace(in.Role, "developer", "system", 1)), Content: string(in.Content), Tool: names[in.CallID]}
		for _, call := range in.Calls {
			names[call.ID], msg.Calls = call.Function.Name, append(msg.Calls, callOf(call.Function))
		}
		messages = append(messages, msg)
	}
	return messages
}

// callOf keeps arguments that are not JSON, as a string.
func callOf(f openai.Function) Call {
	arguments := []byte(cmp.Or(strings.TrimSpace(string(f.Arguments)), "{}"))
	if !json.Valid(arguments) {
		arguments, _ = json.Marshal(f.Arguments) // a string
	}
	return Call{Name: f.Name, Arguments: arguments}
}

// assembly is a reply as its parts come in.
type assembly struct {
	content, thinking strings.Builder
	calls             []openai.Call
	arguments         [][]byte // one for each of calls
	callBytes         int
	finish            string
	usage             openai.Usage
}

// errDone ends a stream at its last event.
var errDone = errors.New("the reply is done")

// readReply takes a stream of events, or the whole answer of a server that does not stream.
func readReply(answer *http.Response, to Request) (Reply, error) {
	var a assembly
	if !strings.HasPrefix(answer.Header.Get("Content-Type"), "text/event-stream") {
		whole, err := io.ReadAll(bounded.Reader(answer.Body, "the reply", maxWholeBytes))
		if err == nil {
			err = a.add(whole)
		}
		if err != nil {
			return Reply{}, err
		}
		return a.reply()
	}
	err := eachLine(answer.Body, func(line []byte) error { return a.addLine(line, to) })
	if errors.Is(err, errDone) || errors.Is(err, errEnough) {
		a.finish = cmp.Or(a.finish, "stop")
	} else if err != nil {
		return Reply{}, err
	}
	reply, unfinished := a.reply()
	if errors.Is(err, errEnough) {
		reply.estimate(to)
	}
	return reply, unfinished
}

// addLine takes one line of a stream. It returns errDone or errEnough if no more are needed.
func (a *assembly) addLine(line []byte, to Request) error {
	field, data, _ := bytes.Cut(line, []byte(":"))
	data = bytes.TrimSpace(data)
	switch {
	case string(field) == "error": // llama.cpp's
		return errors.New(string(data))
	case string(field) != "data" || len(data) == 0:
		return nil
	case string(data) == "[DONE]":
		return errDone
	}
	had := a.content.Len()
	if err := a.add(data); err != nil {
		return err
	}
	if content := a.content.String(); a.finish == "" && to.hasEnough(content, content[had:]) {
		return errEnough
	}
	return nil
}

func (a *assembly) add(data []byte) error {
	var part openai.Response
	if json.Unmarshal(data, &part) != nil {
		return errors.New("its reply is not that of an OpenAI-compatible server, or is cut short")
	}
	if part.Error != nil {
		return errors.New(part.Error.Message)
	}
	a.usage = *cmp.Or(part.Usage, &a.usage)
	if len(part.Choices) == 0 {
		return nil
	}
	choice := part.Choices[0]
	if a.finish = cmp.Or(choice.FinishReason, a.finish); choice.Message != nil {
		a.finish = cmp.Or(a.finish, "stop")
	}
	msg := cmp.Or(choice.Delta, choice.Message, &openai.Message{})
	a.content.WriteString(string(msg.Content))
	a.thinking.WriteString(cmp.Or(msg.ReasoningContent, msg.Reasoning))
	for _, call := range msg.Calls {
		a.addCall(call)
		a.callBytes += len(call.ID) + len(call.Type) + len(call.Function.Name) + len(call.Function.Arguments)
		if err := a.checkSize(); err != nil {
			return err
		}
	}
	return a.checkSize()
}

func (a *assembly) checkSize() error {
	return checkSize(a.content.Len()+a.thinking.Len()+a.callBytes, len(a.calls))
}

// addCall goes by the index or, since some servers give none or always 0, by a new id.
func (a *assembly) addCall(part openai.Call) {
	for i, call := range slices.Backward(a.calls) {
		sameIndex := part.Index != nil && call.Index != nil && *part.Index == *call.Index || part.Index == nil && part.Function.Name == ""
		if sameIndex && (part.ID == "" || part.ID == call.ID || part.Function.Name == "") {
			a.calls[i].Function.Name, a.arguments[i] = cmp.Or(call.Function.Name, part.Function.Name), append(a.arguments[i], part.Function.Arguments...)
			return
		}
	}
	a.calls, a.arguments = append(a.calls, part), append(a.arguments, []byte(part.Function.Arguments))
}

func (a *assembly) reply() (Reply, error) {
	if a.finish == "" || a.finish == "error" || a.finish == "abort" {
		return Reply{}, errors.New("its reply ended early; see the server's log, and try again")
	}
	reply := Reply{
		Message: Message{Role: Assistant, Content: a.content.String(), Thinking: a.thinking.String()},
		CutOff:  a.finish == "length" || a.finish == "content_filter", PromptTokens: a.usage.Prompt, CompletionTokens: a.usage.Completion,
	}
	for i, call := range a.calls {
		reply.Calls = append(reply.Calls, callOf(openai.Function{Name: call.Function.Name, Arguments: openai.Arguments(a.arguments[i])}))
	}
	return reply, nil
}
