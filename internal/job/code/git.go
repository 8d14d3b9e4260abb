package code

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
)

// workTree is a project under git. Nothing here writes to it.
type workTree struct {
	top string
	// tracked holds the paths in git's index, relative to top.
	tracked map[string]bool

	ignore    *exec.Cmd
	questions io.WriteCloser
	answers   *bufio.Reader
}

// topOf returns the work tree around dir, or "". A home that is under git is no project.
func topOf(dir, home string) string {
	for ; !isWide(dir, home); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return ""
}

// isWide is true of a folder that holds far more than one project.
func isWide(dir, home string) bool {
	_, holdsHome := within(dir, home)
	return holdsHome || dir == filepath.Dir(dir) || dir == "/tmp" || dir == "/var/tmp" || dir == "/private/tmp"
}

const gitLocations = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_LITERAL_PATHSPECS"

func git(ctx context.Context, top string, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = top
	cmd.Env = slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return text.OneOf(name, gitLocations)
	})
	// Without the first, git status rewrites the index.
	cmd.Env = append(cmd.Env, "GIT_OPTIONAL_LOCKS=0", "GIT_FLUSH=1", "GIT_CEILING_DIRECTORIES="+filepath.Dir(top))
	return cmd
}

// openWorkTree returns nil if git is not installed, or will not read the tree, as when it is another user's.
func openWorkTree(ctx context.Context, top string, env []string) *workTree {
	listed, err := git(ctx, top, env, "ls-files", "-z").Output()
	if err != nil {
		return nil
	}
	t := &workTree{top: top, tracked: map[string]bool{}}
	for path := range strings.SplitSeq(string(listed), "\x00") {
		t.tracked[path] = true
	}
	t.ignore = git(ctx, top, env, "check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
	if t.questions, err = t.ignore.StdinPipe(); err != nil {
		return nil
	}
	answers, err := t.ignore.StdoutPipe()
	if err != nil || t.ignore.Start() != nil {
		return nil
	}
	t.answers = bufio.NewReader(answers)
	return t
}

func (t *workTree) close() {
	if t != nil {
		t.questions.Close()
		_ = t.ignore.Wait() // 1 means that nothing was ignored
	}
}

func (t *workTree) tracks(path string) bool {
	if t == nil {
		return false
	}
	relative, _ := within(t.top, path)
	return t.tracked[relative]
}

// ignored returns those of the names in a folder that git does not track, and that its rules leave out.
// Asking folder by folder, and only about code, spares git a walk through the data.
func (t *workTree) ignored(dir string, names ...string) (map[string]bool, error) {
	if names = slices.DeleteFunc(names, func(name string) bool { return t.tracks(dir + "/" + name) }); t == nil || len(names) == 0 {
		return nil, nil
	}
	var questions []byte
	for _, name := range names {
		relative, _ := within(t.top, dir+"/"+name)
		questions = append(questions, "./"+relative+"\x00"...)
	}
	go func() { _, _ = t.questions.Write(questions) }() // a failure shows as a missing answer
	ignored := map[string]bool{}
	for _, name := range names {
		var answer [4]string // the file of rules, the line, the pattern and the path
		for i := range answer {
			var err error
			if answer[i], err = t.answers.ReadString(0); err != nil {
				return nil, fmt.Errorf("git check-ignore gave no answer for %s/%s: %w", dir, name, err)
			}
		}
		ignored[name] = answer[2] != "\x00" && answer[2][0] != '!'
	}
	return ignored, nil
}

// gitState is a work tree's commit, and whether its tracked files differ from that.
type gitState struct {
	known, edited bool
	commit        string
}

func readGitState(ctx context.Context, top string, env []string) gitState {
	out, err := git(ctx, top, env, "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no").Output()
	state := gitState{known: err == nil}
	for line := range strings.Lines(string(out)) {
		if commit, ok := strings.CutPrefix(line, "# branch.oid "); ok && commit[0] != '(' {
			state.commit = strings.TrimSpace(commit)
		}
		state.edited = state.edited || line[0] != '#'
	}
	return state
}
