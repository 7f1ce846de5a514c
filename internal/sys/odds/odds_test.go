package odds

import (
	"fmt"
	"testing"

	. "understudy/internal/dev/testkit"
)

// The figures are Newcombe's, from "Two-sided confidence intervals for the single proportion" (1998).
func TestTheIntervalIsWilsons(t *testing.T) {
	for rate, want := range map[Rate]string{{81, 263}: "0.2553 0.3662", {15, 148}: "0.0624 0.1605", {0, 20}: "0.0000 0.1611"} {
		low, high := rate.Interval()
		Equal(t, fmt.Sprintf("%.4f %.4f", low, high), want)
	}
}

func TestOnlyTasksOnWhichTwoRunsDifferWidenTheirRatio(t *testing.T) {
	low, high := PairedRatio(10, 0, 0)
	Equal(t, []float64{low, high}, []float64{1, 1})
	low, high = PairedRatio(10, 10, 0)
	Equal(t, fmt.Sprintf("%.2f %.2f", low, high), "1.29 3.10")
}
