package app

import (
	"context"
	"errors"

	"understudy/internal/app/doctor"
	"understudy/internal/state"
	"understudy/policy"
)

// Examination is all that the doctor found.
type Examination struct {
	Findings []doctor.Finding `json:"findings"`
	Healthy  bool             `json:"healthy"`
}

// Examine tries a container, the toolchains, the model and the state, for a person. It tells of each finding as it is made.
// With repair, it first saves what it can of a damaged state.
func (a *App) Examine(ctx context.Context, repair bool, tell func(doctor.Finding)) Examination {
	exam := doctor.Exam{Config: a.Config(), Scope: a.Config().Scope(policy.Person()), Tell: tell}
	opened, err := a.openChecked(ctx)
	if repair && errors.Is(err, state.ErrDamaged) {
		if exam.Repaired, err = state.Repair(ctx, exam.Config.StateDir); err == nil {
			opened, err = a.openChecked(ctx)
		}
	}
	if exam.StateFault = err; err == nil {
		exam.DB, exam.Providers, exam.Library = opened.db, opened.providers, opened.library
	}
	findings, healthy := exam.Run(ctx)
	return Examination{findings, healthy}
}

// openChecked leaves a state that is damaged closed.
func (a *App) openChecked(ctx context.Context) (*parts, error) {
	db, err := state.Open(ctx, a.Config().StateDir)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(db.Check(ctx), db.Close()); err != nil {
		return nil, err
	}
	return a.open(ctx)
}
