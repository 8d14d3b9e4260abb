package limits

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/tomlfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/account"
)

// The table of users, and the names in one user's entry.
const (
	usersTable   = "users"
	userDevices  = "max_devices"
	userPriority = "priority"
	userUntil    = "until"
)

// lookUpAgain is how long a name's uid is remembered. The file is read at every look at the locks.
const lookUpAgain = time.Minute

// User is the rules for one user.
type User struct {
	Name string // as the file spells it
	UID  int
	// MaxDevices, if set, takes the place of the limit for all.
	MaxDevices int
	Priority   bool
	// Until is when the entry lapses, or zero for never.
	Until time.Time
}

// Lapsed reports whether the entry's time is over.
func (u User) Lapsed(now time.Time) bool { return !u.Until.IsZero() && !now.Before(u.Until) }

// Describe says what the entry gives, and for how long.
func (u User) Describe(now time.Time) string {
	var rules []string
	if u.MaxDevices > 0 {
		rules = append(rules, userDevices+" = "+strconv.Itoa(u.MaxDevices))
	}
	if u.Priority {
		rules = append(rules, userPriority)
	}
	if rules == nil {
		rules = []string{"no rule"}
	}
	if u.Lapsed(now) {
		rules = append(rules, "lapsed at "+units.Date(u.Until))
	} else if !u.Until.IsZero() {
		rules = append(rules, "until "+units.Date(u.Until))
	}
	return u.Name + ": " + strings.Join(rules, ", ")
}

// Of returns the user's entry if it is in force, or else the zero value.
func (l Limits) Of(uid int, now time.Time) User {
	for _, u := range l.Users {
		if u.UID == uid && !u.Lapsed(now) {
			return u
		}
	}
	return User{}
}

// For returns the limits that bind one user.
func (l Limits) For(uid int, now time.Time) Limits {
	if u := l.Of(uid, now); u.MaxDevices > 0 {
		l.MaxDevices, l.Entry = u.MaxDevices, u.Name
	}
	return l
}

// readUsers only warns of an unknown user, since an account that is closed, or a directory server
// that is down, must not stop everyone's jobs.
func (l *Limits) readUsers(table tomlfile.Entry) (warnings []error, err error) {
	entries, err := table.Table("[" + Table + "." + usersTable + ".NAME]")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		u := User{Name: strings.TrimSpace(entry.Typed)}
		more, err := u.read(entry)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, more...)
		var found bool
		switch u.UID, found = uidOf(u.Name); {
		case !found:
			warnings = append(warnings, entry.Errorf("there is no user %q, so that entry has no effect", u.Name))
		case slices.ContainsFunc(l.Users, func(other User) bool { return other.UID == u.UID }):
			return nil, entry.Errorf("%s has two entries", u.Name)
		default:
			l.Users = append(l.Users, u)
		}
	}
	return warnings, nil
}

func (u *User) read(entry tomlfile.Entry) (warnings []error, err error) {
	rules, err := entry.Table(userDevices + " = 8")
	if err != nil {
		return nil, err
	}
	names, seen := []string{userDevices, userPriority, userUntil}, map[string]bool{}
	for _, rule := range rules {
		if !slices.Contains(names, rule.Name) {
			warnings = append(warnings, rule.Errorf("unknown rule %q for %s, which has no effect: a user can have %s", rule.Typed, u.Name, strings.Join(names, ", ")))
		} else if err := readOnce(rule, seen, u.set); err != nil {
			return nil, err
		}
	}
	return warnings, nil
}

func (u *User) set(name, typed string) (err error) {
	switch name {
	case userDevices:
		u.MaxDevices, err = parseDevices(typed)
	case userPriority:
		if u.Priority, err = strconv.ParseBool(strings.ToLower(typed)); err != nil {
			err = errors.New("give true or false")
		}
	case userUntil:
		u.Until, err = parseUntil(typed)
	}
	return err
}

// parseUntil takes a day to last to its end. It takes nothing like "friday", which would never come.
func parseUntil(typed string) (time.Time, error) {
	if day, err := time.ParseInLocation("2006-1-2", typed, time.Local); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	for _, layout := range []string{"2006-1-2 15:04", "2006-1-2 15:04:05", time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, typed, time.Local); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf(`%q is not a date: give "2027-01-15" or "2027-01-15 18:00"`, text.Clip(typed, 64))
}

type lookedUp struct {
	uid   int
	found bool
	at    time.Time
}

var uids sync.Map // name to lookedUp

func uidOf(name string) (int, bool) {
	if stored, known := uids.Load(name); known && time.Since(stored.(lookedUp).at) < lookUpAgain {
		return stored.(lookedUp).uid, stored.(lookedUp).found
	}
	uid, found := account.UID(name)
	uids.Store(name, lookedUp{uid, found, time.Now()})
	return uid, found
}
