// Package release takes the last released devtop out of the repository's history, for the checks
// that this one stays compatible with it.
package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Commit is the last release.
const Commit = "c12e3ca"

// Source returns a directory with that commit's files. Its path is always the same, so that Go's
// build cache serves every later build.
func Source() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "devtop-tests", Commit)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	const unpack = `git -C "$(git rev-parse --show-toplevel)" archive -o "$1/all.tar" "$2" && cd "$1" && tar -xf all.tar && rm all.tar`
	if out, err := exec.Command("sh", "-c", unpack, "sh", partial, Commit).CombinedOutput(); err != nil {
		return "", fmt.Errorf("the release %s is not in this clone's history: %s", Commit, strings.TrimSpace(string(out)))
	}
	if err := os.Rename(partial, dir); err != nil && !os.IsExist(err) { // another test process was quicker
		return "", err
	}
	return dir, nil
}

// Build writes the released program to path, for every user to run.
func Build(path string) error {
	dir, err := Source()
	if err != nil {
		return err
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, ".")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the release %s: %w\n%s", Commit, err, out)
	}
	return os.Chmod(path, 0o755)
}
