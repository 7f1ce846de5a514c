package reading

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"understudy/internal/text"
)

func weigh(pieces []piece, weight func(piece) int) (sum int) {
	for _, p := range pieces {
		sum += weight(p)
	}
	return sum
}

func characters(p piece) int { return utf8.RuneCountInString(p.text) + 1 }

// foldToFit lays out the documents that are not yet. It folds them only if they would not fit one part.
func foldToFit(docs []*Document, room int) error {
	fresh, size := []*Document{}, 0
	for _, d := range docs {
		if d.pieces == nil {
			fresh, size = append(fresh, d), size+len(d.content)
		}
	}
	if mayFit := size <= room; mayFit { // no byte is free
		if err := layOutEach(fresh, (*Document).showAll); err != nil || len(split(docs, room)) == 1 {
			return err
		}
	}
	return layOutEach(fresh, (*Document).showFolded)
}

func layOutEach(docs []*Document, layOut func(*Document) error) error {
	for _, d := range docs {
		if err := layOut(d); err != nil {
			return err
		}
	}
	return nil
}

// cutTo leaves at most so many characters of a document. Repeats go first.
func (d *Document) cutTo(chars int) error {
	if utf8.RuneCountInString(strings.TrimSuffix(d.content, "\n")) <= chars {
		return nil
	}
	if err := d.showFolded(); err != nil {
		return err
	}
	d.trim(chars, characters)
	return nil
}

// trim keeps a third of budget from the head, and the rest from the tail, where a log tells how it ended.
func (d *Document) trim(budget int, weight func(piece) int) {
	if weigh(d.pieces, weight)-1 <= budget {
		return
	}
	from, to, left := 0, len(d.pieces), budget/3
	for ; weight(d.pieces[from]) <= left; from++ {
		left -= weight(d.pieces[from])
	}
	for left += budget - budget/3; weight(d.pieces[to-1]) <= left; to-- {
		left -= weight(d.pieces[to-1])
	}
	tail := slices.Clone(d.pieces[to:])
	omitted := weigh(d.pieces[from:to], func(p piece) int { return len(p.text) + 1 })
	if last := d.pieces[to-1]; len(tail) == 0 { // a small budget still shows something
		last.text = text.Tail(last.text, len(last.text)*left/weight(last))
		tail, omitted = []piece{last}, omitted-len(last.text)
	}
	tail[0].goesOn = false
	mark := piece{text: fmt.Sprintf("[%d bytes are left out here]", omitted), number: d.pieces[from].number, isMark: true}
	d.pieces, d.coverage.OmittedBytes = slices.Concat(d.pieces[:from], []piece{mark}, tail), omitted
	d.bytes = max(d.bytes-int64(omitted), 0)
	d.flatten(0)
}

// trimToFit keeps small documents whole, and gives the large ones equal shares of the rest of room.
func trimToFit(docs []*Document, room int) error {
	if err := foldToFit(docs, room); err != nil {
		return err
	}
	costs := map[*Document]int{}
	for _, d := range docs {
		costs[d] = weigh(d.pieces, piece.cost)
		room -= framingCost(d.Name)
	}
	for i, d := range slices.SortedStableFunc(slices.Values(docs), func(a, b *Document) int { return cmp.Compare(costs[a], costs[b]) }) {
		share := min(costs[d], room/(len(docs)-i))
		if room -= share; share < costs[d] && share < 2*markCost {
			return fmt.Errorf("the context has no room for something of each of %d files; leave fit out, or raise num_ctx", len(docs))
		} else if share < costs[d] {
			d.trim(share-markCost, piece.cost)
		}
	}
	return nil
}
