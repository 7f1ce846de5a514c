package usage

import (
	"testing"
	"time"

	. "understudy/internal/dev/testkit"
	"understudy/internal/state"
)

func TestACallsBytesGoToItsModel(t *testing.T) {
	db, err := state.Open(t.Context(), Dir(t))
	Check(t, err)
	defer db.Close()
	l := NewLedger(db)
	for _, passed := range []int{0, 1} {
		call := l.Meter("run_local_agent")
		call(Totals{Model: "m", Tasks: 1, Checked: 1, Passed: passed, DelegatedBytes: 4000})
		call(Totals{Calls: 1, SentBytes: 400})
	}
	l.Meter("get_diff")(Totals{Calls: 1, SentBytes: 800})

	days, err := l.Days(t.Context(), 7)
	Check(t, err)
	today := day(time.Now())
	Equal(t, days, []Day{{Day: today, TokensSaved: -200}, {Day: today, Model: "m", Tasks: 2, Checked: 2, Passed: 1, TokensSaved: 1800}})
	report, err := l.Report(t.Context(), 7)
	Check(t, err)
	Equal(t, report.Net.TokensSaved, 1600)
}
