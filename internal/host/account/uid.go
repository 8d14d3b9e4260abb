package account

import (
	"os/user"
	"strconv"
	"strings"
)

// UID returns the user that a login name or a number stands for.
func UID(typed string) (uid int, found bool) {
	typed = strings.TrimSpace(typed)
	for _, name := range []string{typed, strings.ToLower(typed)} {
		if u, err := user.Lookup(name); err == nil {
			typed = u.Uid
			break
		}
	}
	uid, err := strconv.Atoi(typed)
	return uid, err == nil && uid >= 0
}
