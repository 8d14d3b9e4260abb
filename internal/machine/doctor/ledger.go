package doctor

import (
	"errors"
	"os"
	"syscall"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/usage/ledger"
)

// checkLedger says where usage is recorded, and whether it will last there.
func (s *section) checkLedger(locks *lockfile.Dir) {
	const subject = "ledger"
	path, durable := ledger.At(locks).Dirs()[0], locks.DurableCandidate()
	if durable != "" && durable != path {
		if err := lockfile.At(durable).Check(); err != nil {
			s.add(machine.Faulty, subject, "usage cannot be kept in "+durable+": "+errors.Unwrap(err).Error())
		}
	}
	info, missing := os.Lstat(path)
	if missing == nil {
		err := lockfile.At(path).Check()
		if err == nil {
			err = tryWriting(path)
		}
		if err != nil {
			s.add(machine.Faulty, subject, "your usage is not recorded in "+path+": "+errors.Unwrap(err).Error())
			return
		}
	}
	switch durable {
	case path:
		s.add(machine.Fine, subject, path+", which cleaners of /var/tmp do not reach")
	case "":
		s.add(machine.Fine, subject, path+", beside the locks")
	default:
		s.add(machine.Notable, subject, path+", which goes if /var/tmp is emptied; sudo install -d -m 1777 "+text.ShellQuote(durable)+" makes a lasting place")
	}
	if missing == nil && durable != "" {
		if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != 0 {
			s.add(machine.Notable, subject, "its owner "+account.Name(owner)+" can delete anyone's entries; sudo chown root "+text.ShellQuote(path)+" ends that")
		}
	}
}
