package model

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"understudy/internal/model/calltext"
)

// thinkTags are those that models put around their thinking.
var thinkTags = []struct{ opening, closing string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
}

// withoutThinkTags moves thinking out of the content, where a server left it there.
// Many chat templates put the opening tag in the prompt, so a reply may have only the closing one.
func withoutThinkTags(reply Reply, req Request) Reply {
	for _, tag := range thinkTags {
		rest, opened := strings.CutPrefix(strings.TrimLeftFunc(reply.Content, unicode.IsSpace), tag.opening)
		wasGiven := func(words string) bool {
			return slices.ContainsFunc(req.Messages, func(m Message) bool { return strings.Contains(m.Content, words) })
		}
		end := strings.LastIndex(rest, tag.closing)
		if wasGiven(tag.closing) {
			end = endOfThinking(rest, tag.closing, opened, wasGiven)
		}
		switch {
		case end >= 0 && (opened || !json.Valid([]byte(rest))):
			reply.Thinking += strings.TrimSpace(rest[:end])
			reply.Content = strings.TrimLeft(rest[end+len(tag.closing):], "\r\n")
			return reply
		case opened:
			reply.Thinking, reply.Content = reply.Thinking+strings.TrimSpace(rest), ""
			return reply
		}
	}
	return reply
}

// outOfThinking finds the reply of a model that never closed its thinking, so that the server took all for that.
// It makes content of the calls that end the thinking, or of the JSON that was asked for.
func outOfThinking(reply Reply, req Request) Reply {
	switch {
	case !reply.AllThinking() || reply.CutOff:
	case req.Format != nil && json.Valid([]byte(reply.Thinking)):
		reply.Thinking, reply.Content = "", reply.Thinking
	case len(req.Tools) > 0:
		reply.Thinking, reply.Content = calltext.CutLast(reply.Thinking)
	}
	return reply
}

// endOfThinking is for a reply that may quote the tag. The real one has a line of its own, outside any block of code,
// and does not follow the line that it follows in the prompt.
func endOfThinking(content, closing string, opened bool, wasGiven func(string) bool) int {
	at, filled, inFence, inEdit := 0, 0, false, false
	for line := range strings.Lines(content) {
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "```"):
			inFence = !inFence
		case strings.HasPrefix(trimmed, "<<<<<<<"), strings.HasPrefix(trimmed, ">>>>>>>"):
			inEdit = trimmed[0] == '<'
		case trimmed == closing && !inFence && !inEdit && (at == 0 || !wasGiven(content[filled:at]+closing)):
			return at + strings.Index(line, closing)
		}
		if strings.TrimSpace(line) != "" {
			filled = at
		}
		at += len(line)
	}
	if opened {
		return strings.Index(content, closing)
	}
	return -1
}
