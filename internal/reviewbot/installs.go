package reviewbot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"

	"understudy/executor"
	"understudy/internal/sandbox"
	"understudy/internal/text"
)

// readRewound keeps the change's own scripts out of the installs, which have the network and are reused by later reviews.
func (v *run) readRewound(ctx context.Context, session *sandbox.Session) error {
	s := v.subject
	if len(v.keyFiles()) == 0 {
		return nil
	}
	was, err := readFiles(ctx, session, s.base, s.names())
	if err != nil {
		return err
	}
	s.rewound = map[string]executor.Former{}
	for _, name := range s.names() {
		s.rewound[s.abs(name)] = executor.Former{}
	}
	for _, f := range s.files {
		if content, isBlob := was[f.OldName]; isBlob && f.OldMode != submoduleMode {
			s.rewound[s.abs(f.OldName)] = formerOf(f.OldMode, content)
		} else if f.OldMode == submoduleMode || f.NewMode == submoduleMode {
			delete(s.rewound, s.abs(nameOf(f)))
		}
	}
	index, err := git(ctx, session, "ls-files", "--stage", "-z")
	s.digest = fmt.Sprintf("%x", sha256.Sum256([]byte(index)))
	return err
}

const linkMode = 0o120000

// formerOf takes git's mode, which is 0 where a rename kept it.
func formerOf(mode fs.FileMode, content []byte) executor.Former {
	if mode == linkMode {
		return executor.Former{Type: executor.Symlink, Content: content}
	}
	return executor.Former{Type: executor.File, Mode: cmp.Or(mode.Perm(), 0o755), Content: content}
}

// steer has an install run on the base's files, unless it is to install what the change asks for.
// One that sees anything of the change's is used by no other review.
func (v *run) steer(of version) func(*executor.Setup) {
	s := v.subject
	return func(step *executor.Setup) {
		isChanged := func(name string) bool { return sandbox.KeyFiles(step.KeyFiles).Cover(s.abs(name)) }
		isOwn := !of.hasBase && slices.ContainsFunc(s.names(), isChanged)
		if !isOwn {
			step.Rewound = s.rewound
		}
		code := OfBase
		if isOwn || s.unrewound != "" {
			code, step.Apart = OfHead, s.digest
		}
		v.noteOnline(text.JoinCommand(step.Argv), code, step.Hosts.Entries())
	}
}

func (v *run) noteOnline(command, code string, hosts []string) {
	isNoted := slices.ContainsFunc(v.report.Network, func(o Online) bool { return o.Command == command && o.Code == code })
	if len(hosts) > 0 && !isNoted {
		v.report.Network = append(v.report.Network, Online{command, code, hosts})
	}
}
