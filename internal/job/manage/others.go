package manage

import (
	"os"
	"path/filepath"

	"github.com/devtop/devtop/internal/job/channel"
)

// OtherHosts returns the stores in a state directory that are not under this host's name. Those in
// renamed are this machine's from before its name changed: their local directory is here.
func OtherHosts(state string) (renamed []channel.Channel, elsewhere []string) {
	own := string(ChannelIn(state))
	if own == "" {
		return nil, nil
	}
	dirs, _ := os.ReadDir(filepath.Dir(own)) // the first submit makes it
	for _, dir := range dirs {
		switch c := channel.Channel(filepath.Join(filepath.Dir(own), dir.Name())); {
		case string(c) == own || !c.Store().Exists():
		case c.IsHere():
			renamed = append(renamed, c)
		default:
			elsewhere = append(elsewhere, dir.Name())
		}
	}
	return renamed, elsewhere
}
