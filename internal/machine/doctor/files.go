package doctor

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/themes"
)

const nfsMagic = 0x6969

// Files checks the lock directory, the saved selections, the settings and the themes.
func Files(locks *lockfile.Dir, mine, everyones selection.Store, load func() (config.Settings, []string, error)) machine.Section {
	s := section{Title: "Files"}
	s.checkLocks(locks)
	s.checkLedger(locks)
	s.checkStore("yours", mine)
	s.checkStore("system", everyones)
	s.checkSettings(load())
	for _, name := range themes.Names(config.Dir()) {
		if _, err := themes.Load(name, config.Dir()); err != nil {
			s.add(machine.Faulty, "theme", err.Error())
		}
	}
	return machine.Section(s)
}

func (s *section) checkLocks(locks *lockfile.Dir) {
	const subject = "locks"
	path := locks.Path()
	entries, err := locks.Scan(lockfile.Hold, lockfile.Lease)
	if err != nil {
		s.add(machine.Faulty, subject, err.Error())
		return
	}
	var stat unix.Stat_t
	nearest := path
	for errors.Is(unix.Stat(nearest, &stat), fs.ErrNotExist) {
		nearest = filepath.Dir(nearest)
	}
	switch err := tryWriting(nearest); {
	case err != nil:
		s.add(machine.Faulty, subject, path+": nothing can be locked, since "+nearest+" takes no new file: "+errors.Unwrap(err).Error())
	case nearest != path:
		s.add(machine.Fine, subject, path+" will be made by the first lock")
	default:
		s.add(machine.Fine, subject, path+": "+text.Count(len(entries), "lock"))
		if stat.Mode&0o002 == 0 {
			s.add(machine.Notable, subject, "the directory is private, so other users cannot lock in it; chmod 1777 shares it")
		} else if stat.Uid != 0 {
			s.add(machine.Notable, subject, "its owner "+account.Name(int(stat.Uid))+" can delete anyone's locks; sudo chown root "+text.ShellQuote(path)+" ends that")
		}
	}
	if os.Getenv("DEVTOP_LOCK_DIR") != "" {
		s.add(machine.Notable, subject, "DEVTOP_LOCK_DIR is set: your locks bind only those who set it alike")
	}
	var filesystem unix.Statfs_t
	if unix.Statfs(nearest, &filesystem) == nil && filesystem.Type == nfsMagic {
		s.add(machine.Faulty, subject, "the directory is on NFS; give everyone a DEVTOP_LOCK_DIR on a local disk")
	}
}

// tryWriting finds what permissions alone do not show: a full or read-only disk.
func tryWriting(dir string) error {
	file, err := os.CreateTemp(dir, ".devtop-doctor-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	_, err = file.WriteString("\n")
	return err
}

func (s *section) checkStore(subject string, store selection.Store) {
	saved, err := store.Load()
	content := text.Count(len(saved.Excluded), "exclusion")
	if saved.Default != nil {
		content = "default " + saved.Default.ID + ", " + content
	}
	switch {
	case err != nil:
		s.add(machine.Faulty, subject, err.Error())
	case store.Path == "":
		s.add(machine.Notable, subject, "no default or exclusion can be saved until HOME or XDG_STATE_HOME is set to a directory that you can enter")
	default:
		s.add(machine.Fine, subject, store.Path+": "+content)
	}
}

func (s *section) checkSettings(settings config.Settings, warnings []string, err error) {
	const subject = "settings"
	_, missing := os.Stat(config.Path())
	switch {
	case err != nil:
		s.add(machine.Faulty, subject, err.Error())
	case config.Path() == "":
		s.add(machine.Notable, subject, "the defaults apply until HOME or XDG_CONFIG_HOME is set to a directory that you can enter")
	case missing != nil:
		s.add(machine.Fine, subject, config.Path()+" does not exist, so the defaults apply")
	case len(warnings) == 0:
		s.add(machine.Fine, subject, config.Path())
	}
	for _, warning := range warnings {
		s.add(machine.Faulty, subject, warning)
	}
	if _, err := os.Stat(config.SitePath()); err == nil {
		s.checkSite(settings.Limits)
	}
}

func (s *section) checkSite(l limits.Limits) {
	const subject = "limits"
	if _, err := limits.Load(selection.SystemDir()); err != nil {
		s.add(machine.Faulty, subject, "nothing can be locked until "+config.SitePath()+" is mended")
	} else {
		s.add(machine.Fine, subject, config.SitePath()+": "+cmp.Or(strings.Join(l.Lines(), ", "), "none"))
	}
	for _, u := range l.Users {
		if u.Lapsed(time.Now()) {
			s.add(machine.Notable, subject, u.Describe(time.Now()))
		} else {
			s.add(machine.Fine, subject, u.Describe(time.Now()))
		}
	}
}
