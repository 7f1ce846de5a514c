package cli

import (
	"strings"

	"understudy/internal/text"
)

// table prints rows in columns, the first as a heading.
func (s *screen) table(rows ...[]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], text.Width(text.OneLine(cell)))
		}
	}
	for n, row := range rows {
		var line string
		for i, cell := range row {
			cell = text.OneLine(cell)
			line += cell + strings.Repeat(" ", widths[i]+2-text.Width(cell))
		}
		st := plain
		if n == 0 {
			st = bold
		}
		s.write(s.paint(st, strings.TrimRight(line, " ")) + "\n")
	}
}

// bar draws a share of a whole.
func bar(part, whole int64, width int) string {
	filled := int(min(max(part*int64(width)+whole/2, 0)/max(whole, 1), int64(width)))
	return "[" + strings.Repeat("#", filled) + strings.Repeat(".", width-filled) + "]"
}
