package sweep

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/naming/mask"
)

// CheckDevices refuses a command that would choose its own devices, and so leave those that are locked for it.
func CheckDevices(argv []string) error {
	if problem := choosesDevices(argv); problem != "" {
		return job.Invalidf("the command %s", problem)
	}
	return nil
}

func refusal(how string) string {
	return how + ", and so would not run on the GPUs that are locked for it: leave that out, and tell devtop how many with -n, or which with -d"
}

// wrappers run a command that is among their arguments.
const wrappers = "env exec command nohup time timeout nice ionice setsid stdbuf taskset numactl srun uv uvx conda mamba micromamba pixi poetry pipenv apptainer singularity"

// choosesDevices returns how a command does that, or "".
func choosesDevices(words []string) string {
	if len(words) == 0 {
		return ""
	}
	switch program, args := path.Base(words[0]), words[1:]; {
	case text.OneOf(program, "deepspeed ds deepspeed.launcher.runner"):
		// With any of these, its launcher deletes the mask and counts from GPU 0.
		if flag, _ := launcherFlag(args, "--num_gpus --num_accelerators --num_nodes --include -i --exclude -e"); flag != "" {
			return refusal("has deepspeed " + flag)
		}
	case text.OneOf(program, "accelerate accelerate-launch accelerate.commands.launch"):
		args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "launch" })
		if flag, value := launcherFlag(args, "--gpu_ids --gpu-ids"); flag != "" && value != "all" && !namesMask(value) {
			return refusal("has accelerate " + flag)
		}
	case isPython(program):
		if i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i > 0 && args[i-1] == "-m" {
			return choosesDevices(args[i:])
		}
	case code.IsShell(program):
		if i := slices.IndexFunc(args, isScriptFlag); i >= 0 && i+1 < len(args) {
			if script, err := parse(args[i+1]); err == nil { // or else that shell will say so
				_, problem := (&shell{}).ownDevices(script)
				return problem
			}
		}
	case text.OneOf(program, wrappers):
		return wrappedChooses(program, args)
	case text.OneOf(program, "unset export"):
		for _, arg := range args {
			if name, value, assigned := strings.Cut(arg, "="); program == "unset" && isMask(name) {
				return refusal("unsets " + name)
			} else if assigned && replacesMask(name, value) {
				return refusal("sets " + name)
			}
		}
	}
	return ""
}

func isScriptFlag(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && arg[1] != '-' && strings.Contains(arg, "c")
}

func wrappedChooses(wrapper string, args []string) string {
	for i, arg := range args {
		name, value, assigned := strings.Cut(arg, "=")
		switch program := path.Base(arg); {
		case assigned && replacesMask(name, value):
			return refusal("sets " + name)
		case wrapper == "env" && (isMask(strings.TrimPrefix(arg, "-u")) || name == "--unset" && isMask(value)):
			return refusal("unsets its list of GPUs")
		case wrapper == "env" && text.OneOf(arg, "-i --ignore-environment") && slices.ContainsFunc(args, isPython) && !slices.ContainsFunc(args, namesMask) && !slices.ContainsFunc(args[:i], isOperand):
			return refusal("has env " + arg)
		case assigned || i > 0 && text.OneOf(args[i-1], "-n --name -p --prefix -e --with --extra"):
		case text.OneOf(program, "deepspeed ds accelerate accelerate-launch "+wrappers), code.IsShell(program), isPython(program):
			return choosesDevices(args[i:])
		case strings.HasPrefix(arg, "./") && !strings.HasSuffix(arg, ".sif"), isScript(arg):
			return ""
		}
	}
	return ""
}

func isPython(program string) bool { return strings.HasPrefix(path.Base(program), "python") }

func isOperand(arg string) bool { return !strings.HasPrefix(arg, "-") }

func isScript(arg string) bool { return strings.HasSuffix(arg, ".py") || strings.HasSuffix(arg, ".sh") }

// launcherFlag returns the first of these flags that comes before the user's script, which may have flags of the same names.
func launcherFlag(args []string, flags string) (flag, value string) {
	const switches = "--module -m --no_python --no_local_rank --no_ssh_check --force_multi --multi_gpu --use_deepspeed --use_fsdp"
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if text.OneOf(name, flags) {
			if !joined && i+1 < len(args) {
				value = args[i+1]
			}
			return name, value
		}
		isValue := i > 0 && !isOperand(args[i-1]) && !strings.Contains(args[i-1], "=") && !text.OneOf(args[i-1], switches)
		if isOperand(arg) && (!isValue || isScript(arg)) {
			break
		}
	}
	return "", ""
}

func isMask(name string) bool {
	return slices.Contains(mask.Variables(), strings.TrimPrefix(strings.TrimPrefix(name, "APPTAINERENV_"), "SINGULARITYENV_"))
}

// namesMask reports whether a value is made from the devices that the job was given.
func namesMask(value string) bool {
	return strings.Contains(value, "${DEVTOP_DEVICE") ||
		slices.ContainsFunc(mask.Variables(), func(name string) bool { return strings.Contains(value, "${"+name+"}") })
}

// replacesMask is false for a value that hides every device, too.
func replacesMask(name, value string) bool {
	return isMask(name) && value != "" && value != "-1" && !namesMask(value)
}

// ownDevices returns where and how shell code chooses its own devices, or "".
func (sh *shell) ownDevices(node syntax.Node) (at int, problem string) {
	for n := range syntax.Preorder(node) {
		switch n := n.(type) {
		case *syntax.Assign:
			if n.Name != nil && n.Value != nil && replacesMask(n.Name.Value, spell(n.Value.Parts)) && !readsMask(n.Value) {
				problem = refusal("sets " + n.Name.Value)
			} else if n.Name == nil && n.Value != nil {
				problem = choosesDevices([]string{"export", spell(n.Value.Parts)})
			}
		case *syntax.CallExpr:
			if len(n.Args) > 0 {
				problem = choosesDevices(sh.resolve(spellAll(n.Args)))
			}
		}
		if problem != "" {
			return start(n), problem
		}
	}
	return 0, ""
}

// readsMask is namesMask for a word with $( ) in it.
func readsMask(word *syntax.Word) bool {
	for n := range syntax.Preorder(word) {
		if p, ok := n.(*syntax.ParamExp); ok && namesMask("${"+paramName(p)+"}") {
			return true
		}
	}
	return false
}
