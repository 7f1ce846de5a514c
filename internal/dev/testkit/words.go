package testkit

import (
	"fmt"

	"understudy/internal/text/advice"
)

// Advised is how StepWords say a step.
func Advised(step advice.Step) string { return fmt.Sprintf("<step %d>", step) }

// StepWords stand in for a front end's, so that a test of the core sees which step is advised.
func StepWords() advice.Words {
	words := advice.Words{Steps: map[advice.Step]string{}}
	for step := advice.None + 1; step < advice.Steps; step++ {
		words.Steps[step] = Advised(step)
	}
	return words
}
