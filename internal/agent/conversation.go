package agent

import (
	"fmt"
	"slices"

	"understudy/internal/model"
	"understudy/internal/text"
)

// conversation keeps a transcript whole, and what the model sees of it within its context.
// That only grows until it passes a high mark, and is then folded far below it, so that
// most prompts start with the last one, which the model's server has in its cache.
type conversation struct {
	all  []model.Message
	seen []model.Message

	numCtx        int
	overhead      int // bytes of the tools' declarations
	bytesPerToken float64
	folds         int
}

// The marks, as parts of the context. What lies above the high one is for the reply.
const (
	highMark = 0.75
	lowMark  = 0.45

	foldedBytes = 160 // no shorter output is worth folding
)

func (c *conversation) add(messages ...model.Message) {
	c.all, c.seen = append(c.all, messages...), append(c.seen, messages...)
}

func (c *conversation) size() int { return c.overhead + model.Size(model.Request{Messages: c.seen}) }

func (c *conversation) over(mark float64) bool {
	return float64(c.size()) > mark*float64(c.numCtx)*c.bytesPerToken
}

// learn takes the server's count of the prompt that was just sent. Some leave out what they had cached, hence the bounds.
func (c *conversation) learn(promptTokens int) {
	if promptTokens > 0 {
		c.bytesPerToken = min(max(float64(c.size())/float64(promptTokens), 1), text.BytesPerToken)
	}
}

// fit reports whether it took anything out. Pinned messages and the latest step always stay.
func (c *conversation) fit() bool {
	if !c.over(highMark) {
		return false
	}
	before, latest := c.size(), 0
	for i, msg := range c.seen {
		if msg.Role == model.Assistant {
			latest = i
		}
	}
	for i := 0; i < latest && c.over(lowMark); i++ {
		msg := &c.seen[i]
		if msg.Thinking = ""; !msg.Pinned && msg.Role != model.Assistant && len(msg.Content) > foldedBytes {
			msg.Content = fmt.Sprintf("%s\n[%d bytes folded to make room; ask again if you need them]", text.Head(msg.Content, 60), len(msg.Content)-60)
		}
	}
	// Then whole steps go. To shorten a call's own text would teach the model to write it so.
	for i := 0; i < latest && c.over(lowMark); {
		if c.seen[i].Role != model.Assistant {
			i++
			continue
		}
		end := i + 1
		for end < latest && c.seen[end].Role != model.Assistant && !c.seen[end].Pinned {
			end++
		}
		c.seen, latest = slices.Delete(c.seen, i, end), latest-(end-i)
	}
	for i := latest; i < len(c.seen) && c.over(highMark); i++ {
		if msg := &c.seen[i]; !msg.Pinned && msg.Role != model.Assistant && len(msg.Content) > 4*foldedBytes {
			msg.Content = text.Head(msg.Content, len(msg.Content)/3) + "\n[the rest does not fit your context: ask for a smaller part]"
		}
	}
	if c.size() == before {
		return false
	}
	c.folds++
	return true
}
