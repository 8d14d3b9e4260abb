// Package kernel writes Jupyter kernel specifications, and lets a kernel say why it has no GPU.
package kernel

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/naming/mask"
)

var (
	//go:embed locate.py
	locateSource string
	//go:embed explain.py
	explainSource string
	//go:embed nudges.py
	nudgesSource string
)

// Python is an interpreter that has ipykernel.
type Python struct {
	Path string `json:"path"`
	// DataDir is where its Jupyter looks for the user's kernels.
	DataDir string `json:"data_dir"`
}

// FindPython asks the interpreter about itself, which also sees through a shim such as pyenv's.
func FindPython(ctx context.Context, program string) (Python, error) {
	out, err := exec.CommandContext(ctx, program, "-c", locateSource).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s (%w)", strings.TrimSpace(string(exit.Stderr)), err)
	}
	var found Python
	if err == nil {
		lines := strings.Split(strings.TrimSpace(string(out)), "\n") // a site's start-up code may print too
		err = json.Unmarshal([]byte(lines[len(lines)-1]), &found)
	}
	if err != nil {
		return found, fmt.Errorf("cannot use %s for the kernel: %w; --python names another interpreter", program, err)
	}
	return found, nil
}

// CleanName returns a kernel's name as Jupyter spells it.
func CleanName(typed string) (string, error) {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	name := strings.ToLower(strings.TrimSpace(typed))
	if strings.IndexAny(name, letters) != 0 || strings.Trim(name, letters+"._-") != "" {
		return "", fmt.Errorf("%q is not a kernel's name: use letters and digits, with . _ or - between them", typed)
	}
	return name, nil
}

type spec struct {
	Argv        []string `json:"argv"`
	DisplayName string   `json:"display_name"`
	Language    string   `json:"language"`
	Metadata    struct {
		Debugger bool `json:"debugger"`
		Devtop   struct {
			Version int `json:"version"`
		} `json:"devtop"`
	} `json:"metadata"`
}

// Install writes a kernel that runs python after the starter's words, and returns its directory.
// It replaces only a kernel that devtop wrote.
func Install(python Python, name, title string, starter []string) (string, error) {
	dir := filepath.Join(python.DataDir, "kernels", name)
	path := filepath.Join(dir, "kernel.json")
	var old spec
	if content, err := os.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	} else if err == nil && (json.Unmarshal(content, &old) != nil || old.Metadata.Devtop.Version == 0) {
		return "", fmt.Errorf("%s is not a kernel that devtop added, so it stays: choose another --name", dir)
	}
	s := spec{DisplayName: title, Language: "python"}
	s.Argv = slices.Concat(starter, []string{python.Path, "-m", "ipykernel_launcher", "-f", "{connection_file}"})
	s.Metadata.Debugger, s.Metadata.Devtop.Version = true, 1
	content, err := json.MarshalIndent(s, "", " ")
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err == nil {
		err = os.WriteFile(path, append(content, '\n'), 0o644)
	}
	return dir, err
}

// Explain returns the command of a kernel whose cells show the refusal, and adds what that needs to env.
func Explain(argv []string, env mask.Env, refusal string) []string {
	env[CodeVariable], env["DEVTOP_KERNEL_REFUSAL"] = explainSource, refusal
	return RunningCode(argv)
}

// NudgeCode returns Python that makes a notebook's cells show nudges. They are files in folder, and
// command prints those whose names it is given.
func NudgeCode(folder string, command []string) string {
	arguments, _ := json.Marshal(append([]string{folder}, command...)) // strings always encode
	return fmt.Sprintf("%s\nimport json\nfolder, *command = json.loads(%+q)\nwatch(folder, command)\n", nudgesSource, arguments)
}

// CodeVariable holds the Python for [RunningCode].
const CodeVariable = "DEVTOP_KERNEL_CODE"

// RunningCode returns the command of a kernel that first runs the code in [CodeVariable].
func RunningCode(argv []string) []string {
	return append(slices.Clone(argv), `--IPKernelApp.code_to_run=exec(__import__("os").environ.pop("DEVTOP_KERNEL_CODE"), {})`)
}
