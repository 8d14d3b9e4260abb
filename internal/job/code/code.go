// Package code saves the source and configuration files of a job when it is submitted, and gives
// the job those files in place of later edits. The job runs in its real directory, and none of its
// writes is moved. docs/dev/job-store.md has the format.
//
// [Store.Save] and [Store.Collect] must not run at the same time. Nothing else needs a lock.
package code

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

// The most that one submission saves.
const (
	maxFiles = 100_000
	maxBytes = 512 << 20
)

// Store is a private directory of saved code, which need not exist yet.
type Store struct{ Dir string }

// Saved stands for the code of a submission.
type Saved struct {
	// ID is equal for equal code, wherever that lies.
	ID string `json:"id"`
	// Manifest names the list of its files.
	Manifest string `json:"manifest"`
	// Commit is empty, and Dirty is nil, without git.
	Commit string `json:"commit,omitempty"`
	Dirty  *bool  `json:"dirty,omitempty"`
	// Time is when its files were looked for.
	Time time.Time `json:"time"`
}

// Command is a program with its arguments, or else text for a shell.
type Command struct {
	Args []string
	Text string
	// Path is the text's $0, if it is from a file.
	Path string
}

// The folders of a store.
const (
	manifestsDir = "manifests"
	packsDir     = "packs"
	cacheDir     = "cache"
	runsDir      = "runs"
	keptDir      = "kept"
)

func (s Store) path(parts ...string) string { return filepath.Join(s.Dir, filepath.Join(parts...)) }

// digest is the first half of a SHA-256.
type digest [16]byte

func digestOf(content []byte) digest {
	sum := sha256.Sum256(content)
	return digest(sum[:16])
}

func (d digest) String() string { return hex.EncodeToString(d[:]) }

// writeWhole leaves all of the content on the disk, or none.
func writeWhole(path string, content []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(dir))
}

// within returns path relative to dir, if it is dir or lies in it. Both must be clean.
func within(dir, path string) (string, bool) {
	if path == dir {
		return ".", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if path == filepath.Dir(path) {
		return path
	}
	return resolveFolder(path)
}

// resolveFolder follows the links in all but the last part of a path.
func resolveFolder(path string) string {
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
