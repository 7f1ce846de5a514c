package suite

import (
	"strconv"
	"time"

	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

// Each script stops by itself, at a few times the limit, should that not hold.
func limitsEndACommand(r *rig) {
	NeedPrograms(r, "perl")
	r.spec.Limits = policy.Limits{Memory: 128 << 20, Pids: 20, Disk: 20 << 20}
	for limit, script := range map[policy.Limit]string{
		policy.LimitMemory: `exec perl -e 'push @all, "x" x (1 << 20) . $_ for 1 .. 500; sleep 20'`,
		policy.LimitPids:   `for i in $(seq 300); do sleep 20 & done; wait`,
		policy.LimitDisk:   `for dir in . /tmp "$HOME"; do head -c 8000000 /dev/zero > "$dir/fill"; done; sleep 20`,
	} {
		r.start(nil)
		Equal(r, r.box.Info().Unenforced, nil)
		exit, _ := r.run(script)
		Equal(r, exit.Limit, limit)
		Equal(r, exit.Code != 0 && exit.Duration < 20*time.Second, true)
		r.try(`rm -f fill /tmp/fill`)
		Equal(r, r.sh(`set -- /proc/[0-9]*; echo $#`), "2\n")
	}
	r.start(nil)
	// Ten processes that share 40 MB do not use 400.
	r.sh(`perl -e 'vec($shared, 40 << 20, 8) = 1; fork or sleep 1, exit for 1 .. 10; 1 while wait > 0'`)
}

func cpusAreCappedOrNamed(r *rig) {
	NeedPrograms(r, "perl")
	r.spec.Limits.CPUs = 0.1
	r.start(nil)
	if unenforced := r.box.Info().Unenforced; unenforced != nil {
		Equal(r, unenforced, []policy.Limit{policy.LimitCPUs})
		return
	}
	used, err := strconv.ParseFloat(r.sh(`perl -e '$SIG{ALRM} = sub { print((times)[0]); exit }; alarm 2; 1 while 1'`), 64)
	if Check(r, err); used > 0.6 {
		r.Fatalf("it had %v s of the processor in 2 s", used)
	}
}
