// Package odds says how far a rate that was seen can be trusted.
package odds

import "math"

const z = 1.96 // for 95%

// Rate is so many successes in so many tries.
type Rate struct{ Successes, Tries int }

// Share is 0 for no tries.
func (r Rate) Share() float64 { return float64(r.Successes) / float64(max(r.Tries, 1)) }

// Interval returns Wilson's, at 95%.
func (r Rate) Interval() (low, high float64) {
	if r.Tries == 0 {
		return 0, 1
	}
	n, p := float64(r.Tries), r.Share()
	middle, reach := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return max((middle-reach)/(1+z*z/n), 0), min((middle+reach)/(1+z*z/n), 1)
}

// PairedRatio returns the interval, at 95%, for how many times as often one way succeeds as another on the same tries.
// Each must have succeeded at least once. It takes the ratio's logarithm for normal, which is rough for small counts.
func PairedRatio(both, onlyFirst, onlySecond int) (low, high float64) {
	first, second := float64(both+onlyFirst), float64(both+onlySecond)
	reach := math.Exp(z * math.Sqrt(float64(onlyFirst+onlySecond)/(first*second)))
	return first / second / reach, first / second * reach
}
