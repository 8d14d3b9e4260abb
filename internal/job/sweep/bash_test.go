package sweep

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

var files = flag.Int("files", 160, "how many generated files to compare with bash")

// probe notes all that it was given, and fails if its first argument says so.
const probe = `#!/bin/sh
{ printf '[%s]' "$@"; echo " in ${PWD#"$TOP"} with $A,$B,$LOADED,$VENV $(umask)"; } >>"$TOP/trace"
case $1 in fail) exit 3;; esac
`

// project is a directory to run files of commands in.
type project struct {
	dir string
	env mask.Env
}

func newProject(t *testing.T) project {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("bash is not installed")
	}
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	p := project{dir, mask.Env{"TOP": dir, "HOME": dir, "B": "inherited", "PATH": dir + "/bin:/usr/bin:/bin"}}
	// A file that another test's child still has open for writing cannot be run, so a shell writes them.
	setup := exec.Command("sh", "-ec", `mkdir -p bin v w sub/sub/sub/sub/sub/sub/sub/sub/sub/sub
		echo export LOADED=yes >env.sh; echo export VENV=v >v/activate; echo export VENV=w >w/activate
		printf %s "$0" >bin/probe; printf %s "$1" >bin/conda; chmod +x bin/*`,
		probe, "#!/bin/sh\n[ $1 = shell.bash ] && echo 'conda() { export VENV=$2; }'\n")
	setup.Dir = dir
	if err := setup.Run(); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p project) run(process Process) (output string, code int) {
	cmd := exec.Command(process.Argv[0], process.Argv[1:]...)
	cmd.Dir, cmd.Env = p.dir, p.env.List()
	cmd.Stdin = strings.NewReader(process.Input)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func (p project) runJobs(t *testing.T, plan Plan) (output string, codes []int) {
	t.Helper()
	for _, c := range plan.Commands {
		process, err := ProcessOf(plan.File, c, p.env)
		if err != nil {
			t.Fatal(err)
		}
		out, code := p.run(process)
		output, codes = output+out, append(codes, code)
	}
	return output, codes
}

func (p project) takeTrace() string {
	trace, _ := os.ReadFile(p.dir + "/trace")
	_ = os.Remove(p.dir + "/trace")
	return string(trace)
}

func TestHowJobsRun(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for _, c := range []struct{ content, output, codes string }{
		{"cd missing\necho a\necho b", "(sweep.sh: line 1: cd: .*\n" + setupFailure + "1\n){2}", "[1 1]"},
		{"echo a\n\nif true; then\n source missing; A=1\nfi\necho b", "a\n.*\n" + setupFailure + "4\n", "[0 1]"},
		{"cd missing; echo a", ".*\n" + setupFailure + "1\n", "[1]"},
		{"cd missing && A=1\necho a", ".*\n" + setupFailure + "1\n", "[1]"},
		{"[ -d sub ] && cd missing\necho a", ".*\n" + setupFailure + "1\n", "[1]"},
		{"[ -f missing ] && source missing\n((n++))\necho $n", "1\n", "[0]"},
		{"probe fail | cat\nprobe | probe fail | cat\nprobe | cat", "", "[3 3 0]"},
		{"set -e\nyes | cat | head -1 && echo on\nwhile :; do echo y; done | head -1", "y\non\ny\n", "[0 0]"},
		{"set -e\nprintf %200000s | true\nf() { printf %200000s; }\nf |& true\n(f) | { f; } | true", "", "[0 0 0]"},
		{"echo | sh -c 'read line; exit 141'\n(yes; exit 4) | head -1", "y\n", "[141 4]"},
		{"set -e\n{ false; echo never; } | cat", "", "[1]"},
		{"cd \"$(dirname \"${BASH_SOURCE[0]}\")/sub\"\necho $0 ${PWD##*/}; cat", "sweep.sh sub\n", "[0]"},
		{"set -u\nsay() { echo ${BASH_SOURCE[1]##*/} ${BASH_SOURCE[2]-top}; }\nsay; true", "sweep.sh top\n", "[0]"},
		{"conda activate torch\necho $VENV", "torch\n", "[0]"},
		{"\n\nno-such-program", "sweep.sh: line 3: no-such-program: command not found\n", "[127]"},
	} {
		plan, err := fromFile(c.content)
		if err != nil {
			t.Fatalf("%q: %v", c.content, err)
		}
		if output, codes := p.runJobs(t, plan); !regexp.MustCompile("^"+c.output+"$").MatchString(output) || fmt.Sprint(codes) != c.codes {
			t.Errorf("%q prints %q, and exits with %v", c.content, output, codes)
		}
	}
}

func TestAValueReachesTheShellAsOneWord(t *testing.T) {
	t.Parallel()
	const value = `it's "a" $(echo b) \ ; *`
	plan, err := fromFile("y={v}\n"+`x="$(echo "'")"; printf '[%s]' {v} "$x" pre{v} "$y" # it's`, "v="+value)
	if err != nil {
		t.Fatal(err)
	}
	if out, _ := newProject(t).runJobs(t, plan); out != "["+value+"]['][pre"+value+"]["+value+"]" {
		t.Errorf("got %s", out)
	}
}

func TestAWholeNumberIsOneToTheShell(t *testing.T) {
	t.Parallel()
	plan, err := fromFile("x=a m=$(({n}*2))\necho $m {1..{n}} $x{n} $x{n}{n} $((9+{n})) {n}>&2", "n=3")
	if err != nil {
		t.Fatal(err)
	}
	if out, _ := newProject(t).runJobs(t, plan); out != "6 1 2 3 a3 a33 12 3\n" {
		t.Errorf("got %s", out)
	}
}

func TestAScriptThatIsCutShortDoesNotRun(t *testing.T) {
	t.Parallel()
	plan, _ := fromFile("echo a b")
	process, _ := ProcessOf(plan.File, plan.Commands[0], nil)
	process.Input, _, _ = strings.Cut(process.Input, " b\n")
	if out, code := newProject(t).run(process); out != "" || code == 0 {
		t.Errorf("it prints %q, and exits with %d", out, code)
	}
}

func TestOnlyTheLineOfAnOlderJobIsInACommandLine(t *testing.T) {
	t.Parallel()
	plan, _ := fromFile("export A=secret\nB=secret probe")
	if process, err := ProcessOf(plan.File, plan.Commands[0], nil); err != nil || strings.Contains(strings.Join(process.Argv, " "), "secret") {
		t.Errorf("%q, %v", process.Argv, err)
	}
	if process, err := ProcessOf(nil, store.Command{Line: "a | b"}, nil); err != nil || !slices.Equal(process.Argv, []string{"/bin/sh", "-c", "a | b"}) {
		t.Errorf("%q, %v", process.Argv, err)
	}
}

// grammar has the shapes of which files are made. <name> stands for one of that name's.
// No set-up fails, and there is no set -e: there, jobs differ from bash on purpose.
var grammar = map[string][]string{
	"line": {
		"<setup>", "<setup>", "<setup>", "<job>", "<job>", "<job>", "<job>", "<job><&>", "<simple><&>", "<job> # <comment>", "# <comment>", "", "wait",
		"<setup>; <setup>", "<setup> && <job>", "<setup>; <job>", "<simple>; <setup>", "<setup> && <simple><&>", "<here>", "<odd>",
	},
	"setup": {
		"cd sub", "cd ~", "cd ~/sub || exit 1", "pushd sub >/dev/null", "export A=<word>", "A=<word>", "B=<word>", "x=<word>", "x+=<word>", "unset <name>", "export x",
		"source ~/env.sh", ". ~/v/activate", ". ~/w/activate", "umask 027", "set -f", "set -a", "set -- p q", "n=$((n + 1))", ": ${x:=default}", "list=(a 'b c')",
		"f() { <simple>; }", "f() {\n  local x=$1\n  <job>\n}", "f() { <setup>; }", "[ -d sub ] && cd sub", "[ -f nothing ] && x=1",
		"if [ -n \"$x\" ]; then\n  <setup>\nelse\n  A=none\nfi", "for x in 1 2; do A=$x; done", "case $x in a) B=1 ;; *) B=2 ;; esac", "eval 'x=evaluated'",
	},
	"job": {
		"<simple>", "<simple>", "<simple>", "<simple> &&\n  <simple>", "<simple> || <simple>", "<simple>; <simple>", "<simple> | cat", "! <simple> |\n  cat | cat",
		"for x in 1 2; do\n  <simple>\ndone", "if <simple>; then\n  # <comment>\n  <job>\nfi", "if false; then\n  <job>\nfi", "(<setup>; <job>)", "{ <job>; }",
		"while false; do <job>; done", "f <word>", "time <simple> 2>/dev/null", "for ((n = 0; n < 2; n++)); do <simple>; done",
	},
	"simple":  {"probe <word>", "probe <word> <word>", "probe fail", "A=<word> probe", "probe <word> \\\n  <word>", ">/dev/null probe <word>", "probe \"${list[@]}\""},
	"word":    {"a", "b", "é", "'c d'", "\"$x\"", "$A", "$n", "\"$1\"", "'#'", "a#b", "\\&", "'one\ntwo'", "\"$(echo e | tr e f)\"", "`echo g | cat`", "s*", "';'", "$'\\t'"},
	"name":    {"A", "B", "x"},
	"comment": {"plain", "D:\\", "it's", "a && b &", "\"", "$(probe)"},
	"here":    {"probe \"$(cat <<E\n$x\nE\n)\"", "xargs probe <<'E'\na # b\nE", "cat <<E | xargs probe\n$x &\nE", "xargs probe <<E<&>\nwait\nE", "xargs probe <<E; probe b\nE"},
	"odd": {
		"probe $?", "<simple> || exit 1", "exit", "x=$(probe once)", "probe a \\\n  # --lr 1 \\\nprobe b", "fi", "probe 'open", "exec <simple>", "x=$?",
		"trap 'probe bye' EXIT", "exec >/dev/null",
	},
}

var shapeName = regexp.MustCompile(`<([a-z]+)>`)

func generate(random *rand.Rand, shape string) string {
	return shapeName.ReplaceAllStringFunc(shape, func(name string) string {
		shapes := grammar[strings.Trim(name, "<>")]
		return generate(random, shapes[random.IntN(len(shapes))])
	})
}

// savedForms are ways in which a file changes on its way to the disk.
var savedForms = []*strings.Replacer{
	strings.NewReplacer("\n", "\r\n"), strings.NewReplacer(" ", "\u00a0"), strings.NewReplacer("\\\n", "\\ \n"),
}

func TestJobsInOrderDoWhatBashDoesWithTheFile(t *testing.T) {
	t.Parallel()
	const groups = 4
	for group := range uint64(groups) {
		t.Run(fmt.Sprint(group), func(t *testing.T) {
			t.Parallel()
			p, accepted, count := newProject(t), 0, *files/groups
			for seed := range uint64(count) {
				random := rand.New(rand.NewPCG(group, seed))
				if p.compare(t, generate(random, "f() { probe f; }\n"+strings.Repeat("<line>\n", 1+random.IntN(6))+"<job>\n")) {
					accepted++
				}
			}
			if t.Logf("%d of %d files were accepted", accepted, count); accepted < count/3 {
				t.Error("too few for the test to mean much")
			}
		})
	}
}

var namesLine = regexp.MustCompile(`line \d+`)

// compare reports whether the file was accepted.
func (p project) compare(t *testing.T, shape string) bool {
	content := strings.ReplaceAll(shape, "<&>", " &")
	expand := func(content string) (Plan, error) {
		plan, err := Expand(Request{Path: "sweep.sh", Content: []byte(content), Env: p.env})
		if err != nil && !namesLine.MatchString(err.Error()) {
			t.Errorf("%v, with no line, for\n%s", err, content)
		}
		return plan, err
	}
	plan, err := expand(content)
	if err != nil {
		return false
	}
	for _, form := range savedForms {
		if other, err := expand("\ufeff" + form.Replace(content)); err == nil && (!slices.Equal(typed(other), typed(plan)) || !slices.Equal(other.File.Setup, plan.File.Setup)) {
			t.Errorf("%q gives other jobs: %q", form.Replace(content), typed(other))
		}
	}
	// Bash waits for each & at once, so that the order is certain.
	if err := os.WriteFile(p.dir+"/sweep.sh", []byte(strings.ReplaceAll(shape, "<&>", " & wait $!")), 0o600); err != nil {
		t.Fatal(err)
	}
	_, wantCode := p.run(Process{Argv: []string{"bash", "-o", "pipefail", "sweep.sh"}})
	want := p.takeTrace()
	output, codes := p.runJobs(t, plan)
	if got := p.takeTrace(); got != want || codes[len(codes)-1] != wantCode {
		t.Errorf("the file\n%s\nin bash does, with exit code %d,\n%s\nand as jobs, with %v,\n%s\n%s", content, wantCode, want, codes, got, output)
	}
	return true
}

// Whatever file is accepted, each of its jobs gets a script that is still shell.
func FuzzFiles(f *testing.F) {
	for seed := range uint64(40) {
		f.Add(strings.ReplaceAll(generate(rand.New(rand.NewPCG(seed, 0)), "<line>\n<line>\n<job>"), "<&>", " &"))
	}
	f.Fuzz(func(t *testing.T, content string) {
		plan, err := fromFile(content)
		for i := 0; err == nil && i < len(plan.Commands); i++ {
			process, err := ProcessOf(plan.File, plan.Commands[i], nil)
			if err == nil {
				_, err = parse(process.Input)
			}
			if err != nil {
				t.Fatalf("%v\n%s", err, process.Input)
			}
		}
	})
}
