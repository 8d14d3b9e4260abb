package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/naming/mask"
)

func fromFile(content string, each ...string) (Plan, error) {
	return Expand(Request{Path: "sweep.sh", Content: []byte(content), Each: each, Env: mask.Env{"INHERITED": "1"}})
}

// typed returns each job's text, after a | for each wait above it.
func typed(p Plan) (lines []string) {
	for _, c := range p.Commands {
		lines = append(lines, strings.Repeat("|", c.Stage)+c.String())
	}
	return lines
}

func refusedWith(err error, want string) bool {
	return errors.Is(err, devices.ErrInvalid) && strings.Contains(err.Error(), want)
}

func TestAFileGivesTheSameJobsHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	const clean = "# résumé\ncd exp\npython a.py --tag é\n\npython b.py \\\n--lr 1\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "CRLF": windows, "Notepad": "\ufeff" + strings.TrimSpace(windows),
		"CR": strings.ReplaceAll(clean, "\n", "\r"), "PowerShell": little, "big-endian": big,
		"spaces": "\n \t" + strings.ReplaceAll(clean, "\n", " \t\n") + "  # end", "joined": strings.Replace(clean, "python b", "\ufeffpython b", 1),
		"pasted": strings.ReplaceAll(strings.ReplaceAll(clean, "\n", " \n"), " ", "\u00a0"), "Latin-1 comment": strings.Replace(clean, "résumé", "r\xe9sum\xe9", 1),
	} {
		p, err := fromFile(content)
		if want := []string{"python a.py --tag é", "python b.py \\\n--lr 1"}; err != nil || !slices.Equal(typed(p), want) || p.File.Setup[0].Script != "cd exp" {
			t.Errorf("%s: got %q, %v", name, typed(p), err)
		}
	}
}

func TestWhatIsAJob(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"a &\nb &\nwait\nc\nwait\nwait\nd":                                "a,b,|c,||d",
		"wait\na & b & wait\nc\nwait":                                     "a,b,|c",
		"cd x; a & b &":                                                   "a,b",
		"export $(grep -v x .env | xargs)\na\nb":                          "a,b",
		"for i in 1; do [ $i ] && echo; done":                             "for i in 1; do [ $i ] && echo; done",
		"a; wait; b":                                                      "a,|b",
		"a # D:\\\nb\nc \\\n  # --lr 1 \\\nd":                             "a,b,c,d",
		"a &&\n  b\nif false; then\n c\nfi":                               "a &&\n  b,if false; then\n c\nfi",
		"python - <<E &\n# in\nE\n\n# out\nb":                             "python - <<E  \n# in\nE,b",
		"mkdir x; a # why":                                                "mkdir x; a",
		"for s in 1 2; do a $s; done\nfor s in 3; do b $s; done":          "for s in 1 2; do a $s; done,for s in 3; do b $s; done",
		". v/bin/activate && a\nconda activate w && b":                    ". v/bin/activate && a,conda activate w && b",
		"cd /x && a\ncd ~/y && b":                                         "cd /x && a,cd ~/y && b",
		"export S=1; a\nexport S=2; b":                                    "export S=1; a,export S=2; b",
		"(cd x && a)\ncd x && b &\nc\nexit 0":                             "(cd x && a),cd x && b,c",
		"server & p=$!; client; kill $p":                                  "server & p=$!; client; kill $p",
		"T=$(date)\na $T":                                                 "a $T",
		"f() { local s=$1; a $s; }\nf 1\nf 2":                             "f 1,f 2",
		"die() { echo $1; exit 1; }\ncd x || die no\n: ${D:?}\na":         "a",
		"GO='source env.sh'\n$GO\neval \"cd x\"\na\nconda deactivate":     "a",
		"set -eu\nmodule load cuda\neval \"$(conda shell.bash hook)\"\na": "a",
		"export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-0}\na":       "a",
	} {
		if p, err := fromFile(content); err != nil || strings.Join(typed(p), ",") != want {
			t.Errorf("%q gives %q, %v", content, typed(p), err)
		}
	}
}

func TestAFileThatWouldRunOtherwiseIsRefusedWithItsLine(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"a\nif b; then\nc":                      "line 2 has a syntax error",
		"a\nb 'c":                               "line 2 has a syntax error",
		"a &&":                                  "line 1 has a syntax error",
		"cd x && a\nrm -f *.ckpt":               "line 1 is a job, but also changes the directory for line 2",
		"cd x && a\ncd x && b":                  "line 1 is a job, but also changes the directory",
		"f() { cd x; a; }\nf\nb":                "line 2 is a job, but also changes the directory",
		"export A=1; a\nb":                      "also changes $A for line 2",
		"INHERITED=2; a\nb":                     "also changes $INHERITED",
		"source a.sh && a\nsource b.sh && b":    "also runs source a.sh",
		"for s in 1; do a; done\nb $s":          "line 2 uses $s, which line 1 sets",
		"a; n=$((n+1))\nb $((n))":               "line 2 uses $n",
		"a\nif [ $? = 0 ]; then b; fi":          "line 2 uses $?",
		"a &\np=$!\nwait $p":                    "line 2 uses $!",
		"a &\nwait && b":                        "line 2 waits for other jobs",
		"for s in 1 2; do a $s & done\nwait":    "line 1 starts commands with &",
		"f() { a & }\nf":                        "line 2 starts commands with &",
		"f() { a; } && b\nc":                    "line 1 joins a function",
		"a & b":                                 "line 1 starts commands with &",
		"a || exit 1\nb":                        "line 1 can end the file",
		"exec a\nb":                             "line 1 can end the file",
		"a\nexit\nb":                            "line 2 ends the file",
		"OUT=$(date +%s)\na $OUT\nb $OUT":       "line 1 is set-up, which runs again for each job, but $(date)",
		"S=$RANDOM\na\nb":                       "$RANDOM is meant to happen once",
		"trap 'rm -r tmp' EXIT\na\nb":           "trap is meant to happen once",
		"exec >log\na\nb":                       "> log is meant to happen once",
		"a\nsource last.sh":                     "line 2 is set-up, and would never run",
		"a\nCUDA_VISIBLE_DEVICES=0 b":           "line 2 sets CUDA_VISIBLE_DEVICES",
		"export HIP_VISIBLE_DEVICES=$1\na":      "which with -d",
		"f() {\n unset CUDA_VISIBLE_DEVICES\n}": "line 2 unsets CUDA_VISIBLE_DEVICES",
		"DS='deepspeed --num_gpus 2'\n$DS a":    "line 2 has deepspeed --num_gpus",
		"a\nb 'c\u00a0d'":                       "line 2 has a no-break space inside quotes",
		"a \"b \\ \nc\"":                        "line 1 has a space after its last backslash",
		"a\nb\u200b c":                          "line 2 has the invisible character U+200B",
		"a “b c”":                               "line 1 has “",
		"a –lr 1":                               "line 1 has –",
		"a\nb caf\xe9":                          "line 2 is not UTF-8",
		"$ python a.py":                         "line 1 starts with the $ of a prompt",
		"```sh\na\n```":                         "line 1 has the ``` of Markdown",
		"a \\\n # --lr 1 \\\n --bs 2":           "line 3 starts with --bs",
		"#!/usr/bin/env python3\nprint":         "line 1 is for another program",
		"# none\n":                              "no commands",
		"a\x00b":                                "not text",
		"a \\":                                  "line 1 ends with a backslash",
		strings.Repeat("x", maxCommandBytes+1):  "bytes long",
	} {
		if p, err := fromFile(content); !refusedWith(err, want) {
			t.Errorf("%.60q gives %.60q, %v", content, typed(p), err)
		}
	}
	if _, err := Expand(Request{Content: []byte("#!/bin/sh\n#SBATCH --mem=1G\na"), Slurm: true}); !refusedWith(err, "line 2 is for sbatch") {
		t.Error(err)
	}
}

func TestSetupIsStoredOnce(t *testing.T) {
	t.Parallel()
	var file strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&file, "export SEED=%d\npython train.py\n", i)
	}
	p, err := fromFile(file.String())
	stored, _ := json.Marshal(p)
	if err != nil || len(p.Commands) != 1000 || len(stored) > 6*file.Len() {
		t.Errorf("%d jobs in %d bytes from %d, %v", len(p.Commands), len(stored), file.Len(), err)
	}
}

func TestTheSearchForCodeReadsTheSetupOnceForEachValue(t *testing.T) {
	t.Parallel()
	p, err := fromFile("cd {v}\ncd x && a ${v} &\nexport A=1\ncat <<E\nb\nE", "v=1,c d")
	var got []string
	for _, c := range CodeOf(p.File, p.Commands) {
		got = append(got, c.Text)
	}
	const rest = "\n( cd x && a ${v}\n)\nexport A=1\n( cat <<E\nb\nE\n)\n"
	if want := []string{"cd 1" + rest, "cd 'c d'" + rest}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEachGivesEveryCombination(t *testing.T) {
	t.Parallel()
	p, err := Expand(Request{Argv: []string{"x", "{lr}/{seed}", "${lr}{other}"}, Each: []string{" lr = 0.1, 1e-2", "seed=09..10,{lr}"}, Name: "lr{lr}"})
	var got []string
	for _, c := range p.Commands {
		if got = append(got, string(c.Args[1])); c.Args[2] != "${lr}{other}" || c.Name != "lr"+c.Params["lr"] {
			t.Errorf("%+v", c)
		}
	}
	if want := []string{"0.1/09", "0.1/10", "0.1/{lr}", "1e-2/09", "1e-2/10", "1e-2/{lr}"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCommasInBracketsAndQuotesStay(t *testing.T) {
	t.Parallel()
	for list, want := range map[string]string{
		"[64,64],[128, 128]": "[64,64]|[128, 128]", "(0.9,0.99), {a:[1,2],b:3}": "(0.9,0.99)|{a:[1,2],b:3}", `a\,b,c`: "a,b|c",
		`"a,b",'c,]'`: `"a,b"|'c,]'`, "it's,that's": "it's|that's", "a(\nb,c": "a(|b|c", `C:\x,[1..3]`: `C:\x|[1..3]`,
	} {
		if keys, err := parseKeys([]string{"k=" + list}); err != nil || strings.Join(keys[0].values, "|") != want {
			t.Errorf("%s gives %q, %v", list, keys, err)
		}
	}
}

func TestMistakesWithKeysAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ content, each, want string }{
		{"a\necho \"x {v}\"", "v=1", "line 2 has {v} inside quotes"}, {"echo '{v}'", "v=1", "inside quotes"},
		{"echo `a {v}`", "v=1", "inside quotes"}, {`echo \{v}`, "v=1", "inside quotes"}, {`echo "$(a "{v}")"`, "v=1", "inside quotes"},
		{"cat <<E\n{v}\nE", "v=1", "line 2 has {v} inside quotes"}, {"a # {v}", "v=1", "is not used"}, {"a\nX={v}", "v=1", "is not used"},
		{"echo ${v}", "v=1", "is not used"}, {"a {v}", "v", "write it as"}, {"a {v}", "v=1,,2", "empty value"}, {"a {v}", "v=[1,2", "closing ]"},
		{"a {v}", "v=5..1", "goes up"}, {"a {v}", "v=0.1..0.5", "whole number"}, {"a {v}", "v=1..9..2", "a range"},
		{"a {v}", "v=1..99999999999", "the limit is 200000"}, {"a {v}\nb {v}", "v=1..150000", "300000 jobs"},
		{"a {seed}\nb {sed}", "seed=1", "line 2: {sed} is no key of --each: did you mean {seed}?"},
		{"T=$(date)\na {v}", "v=1,2", "meant to happen once"},
	} {
		if _, err := fromFile(c.content, c.each); !refusedWith(err, c.want) {
			t.Errorf("%.40q with %s: got %v", c.content, c.each, err)
		}
	}
	expand := func(arg, name string) error {
		_, err := Expand(Request{Argv: []string{"a", "{seed}{lr}{n}{batch_size}", arg}, Name: name, Each: []string{"seed=1", "lr=a b", "n=1", "batch_size=1"}})
		return err
	}
	for _, typo := range []string{"{sed}", "{seeds}", "{sede}", "{SEED}", "{ seed }", "{rl}", "{LR}", "{N}", "{batch-size}", "out/{batchsize}"} {
		if err := expand(typo, ""); !refusedWith(err, "did you mean") {
			t.Errorf("%s: %v", typo, err)
		}
	}
	if err := expand(`{} {x} {epoch} ${sed} {"seed":1} {print $1} {1,2}`, "s{seed}"); err != nil {
		t.Error(err)
	}
	for name, want := range map[string]string{"x{other}": "no key", "x{lr}": "one word", "{seed}": "looks like an id"} {
		if err := expand("", name); !refusedWith(err, want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestACommandThatChoosesItsOwnDevicesIsRefused(t *testing.T) {
	t.Parallel()
	for command, refused := range map[string]bool{
		"deepspeed --num_gpus 2 train.py": true, "/v/bin/ds --master_port 1 --include=localhost:1 a.py": true,
		"uv run deepspeed --num_nodes=1 a.py": true, "python -u -m deepspeed.launcher.runner -i localhost:0 a.py": true,
		"accelerate launch --multi_gpu --gpu_ids 0,1 a.py": true, "nice -n 5 env A=1 CUDA_VISIBLE_DEVICES=0 ./train": true,
		"env -u CUDA_VISIBLE_DEVICES a": true, "env -i python a": true, "env -i date": false, "bash -lc ROCR_VISIBLE_DEVICES=1;a": true,
		"deepspeed train.py --num_gpus 2": false, "deepspeed --module train -e 3": false, "python a.py --strategy deepspeed --num_gpus 2": false,
		"accelerate launch --gpu_ids all a.py": false, "accelerate launch a.py --gpu_ids 0": false, "env CUDA_VISIBLE_DEVICES= a": false,
		"conda run -n ds python a.py -e 1": false, "env A=1 sed -i x f": false, "echo CUDA_VISIBLE_DEVICES=0": false,
		"sh -c CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES%%,*};a": false, "torchrun --nproc-per-node 2 a.py": false,
	} {
		if err := CheckDevices(strings.Fields(command)); refusedWith(err, "with -d") != refused {
			t.Errorf("%s: %v", command, err)
		}
	}
	if _, err := Expand(Request{Argv: []string{"env", "CUDA_VISIBLE_DEVICES={gpu}", "a"}, Each: []string{"gpu=0,1"}}); !refusedWith(err, "with -d") {
		t.Error(err)
	}
}
