package stacks

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// frame is one call of a stack. A stack has the outermost first.
type frame struct {
	Function string `json:"name"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// activity is what a line does, as far as that decides the advice.
type activity int

const (
	other activity = iota
	awaitsLoader
	loadsItself // the loader has no workers
	saves
	compiles
	awaitsRanks
	awaitsDevice
	awaitsOthers // a lock, a queue, a thread or a process
	awaitsNetwork
	sleeps
)

// place is where one sample was.
type place struct {
	frame
	activity activity
	inside   string
	// foreign says that the stack had none of the user's own code.
	foreign bool
}

// call is a library's function that tells the activity. No functions stand for all in the file.
type call struct {
	file      string // the start of its path in the library
	functions []string
	activity  activity
	// name is what to show. If it ends in a dot or is empty, the function's name is added.
	name string
}

// calls are looked for from the outside in, so a loader's wait is not taken for that of its queue.
var calls = []call{
	{"torch/utils/data/dataloader.py", []string{"__next__", "__iter__"}, awaitsLoader, "DataLoader."},
	{"torch/serialization.py", []string{"save"}, saves, "torch."},
	{"torch/distributed/checkpoint/", []string{"save", "save_state_dict"}, saves, "torch.distributed.checkpoint."},
	{"safetensors/", []string{"save_file", "save_model"}, saves, "safetensors."},
	{"transformers/", []string{"save_pretrained", "_save_checkpoint"}, saves, ""},
	{"numpy/", []string{"save", "savez", "savez_compressed"}, saves, "numpy."},
	{"torch/_dynamo/convert_frame.py", []string{"_compile"}, compiles, "torch.compile"},
	{"torch/distributed/distributed_c10d.py", nil, awaitsRanks, ""},
	{"torch/autograd/", []string{"backward"}, awaitsDevice, ""},
	{"torch/cuda/", []string{"synchronize"}, awaitsDevice, ""},
	{"threading.py", []string{"wait", "acquire", "join"}, awaitsOthers, "threading."},
	{"queue.py", []string{"get", "put"}, awaitsOthers, "Queue."},
	{"multiprocessing/", []string{"get", "put", "join", "wait", "recv", "map", "starmap", "next", "__enter__"}, awaitsOthers, "multiprocessing."},
	{"concurrent/futures/", []string{"result", "result_iterator", "wait", "as_completed"}, awaitsOthers, "futures."},
	{"filelock/", []string{"acquire"}, awaitsOthers, "FileLock."},
	{"subprocess.py", nil, awaitsOthers, "subprocess."},
	{"requests/", nil, awaitsNetwork, "requests."},
	{"urllib/request.py", nil, awaitsNetwork, "urllib."},
	{"socket.py", nil, awaitsNetwork, "socket."},
	{"ssl.py", nil, awaitsNetwork, "ssl."},
}

type builtin struct {
	pattern  *regexp.Regexp
	activity activity
}

// builtins are written in C, so they have no frame, and only the line's text shows them.
var builtins = sync.OnceValue(func() []builtin {
	return []builtin{
		{regexp.MustCompile(`\.(item|cpu|tolist|numpy|block_until_ready)\(\)`), awaitsDevice},
		{regexp.MustCompile(`\b(sleep)\(`), sleeps},
		{regexp.MustCompile(`\b(acquire|flock|lockf)\(`), awaitsOthers},
		{regexp.MustCompile(`^\s*with [\w.]*?(?:\b|_)((?i:lock|mutex)):`), awaitsOthers},
		{regexp.MustCompile(`\b(pickle\.dump)\(`), saves},
	}
})

var libraryRoot = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^.*/(?:(?:site|dist)-packages|lib(?:64)?/python\d\.\d+t?|torchinductor_[^/]*)/`)
})

// inLibrary returns a file's path within the libraries, or "" for the user's own code.
func inLibrary(file string) string {
	if root := libraryRoot().FindString(file); root != "" {
		return file[len(root):]
	}
	generated := strings.HasPrefix(file, "<") && !strings.HasPrefix(file, "<ipython-input") && file != "<stdin>"
	if installedCommand := path.Base(path.Dir(file)) == "bin" && path.Ext(file) == ""; generated || installedCommand {
		return path.Base(file)
	}
	return ""
}

// step is a frame with what is known of its file.
type step struct {
	frame
	library string
}

func (s step) is(file, function string) bool { return s.library == file && s.Function == function }

func (s step) startsProcess() bool { return s.is("multiprocessing/process.py", "_bootstrap") }

func (s step) call() (call, bool) {
	i := slices.IndexFunc(calls, func(c call) bool {
		return strings.HasPrefix(s.library, c.file) && (c.functions == nil || slices.Contains(c.functions, s.Function))
	})
	if i < 0 {
		return call{}, false
	}
	c := calls[i]
	if c.name == "" || strings.HasSuffix(c.name, ".") {
		c.name += s.Function
	}
	return c, true
}

// locate returns the place of a stack that is not empty. source returns a line's text, or "".
func locate(stack []step, source func(frame) string) place {
	// A forked worker still has the frames of its parent's call.
	for i, s := range slices.Backward(stack) {
		if s.startsProcess() {
			stack = stack[i:]
			break
		}
	}
	at, own := innermostOwn(stack)
	p := place{frame: stack[at].frame, foreign: !own}
	if below := stack[at+1:]; len(below) > 0 {
		p.activity, p.inside = describe(below)
	} else if own {
		p.activity, p.inside = describeText(source(p.frame))
	}
	if slices.ContainsFunc(stack[:at], func(s step) bool { return s.is("torch/utils/data/dataloader.py", "__next__") }) {
		p.activity = loadsItself
	}
	if !own {
		p.File = stack[at].library
		// A worker in a library's own data set is at work, unlike one that waits for its next task.
		p.foreign = !slices.ContainsFunc(stack, func(s step) bool { return s.is("torch/utils/data/_utils/fetch.py", "fetch") })
	}
	return p
}

// innermostOwn falls back on the caller of the first known call, or else on the innermost frame.
func innermostOwn(stack []step) (at int, own bool) {
	for i, s := range slices.Backward(stack) {
		if s.library == "" || i == 0 && s.File == "<string>" { // python -c
			return i, true
		}
	}
	for i, s := range stack[1:] {
		if _, known := s.call(); known {
			return i, false
		}
	}
	return len(stack) - 1, false
}

func describe(below []step) (activity, string) {
	for _, s := range below {
		if c, known := s.call(); known {
			return c.activity, c.name
		}
	}
	// Wrappers and decorators have names that the user never typed.
	named := slices.IndexFunc(below, func(s step) bool {
		return !strings.HasPrefix(s.Function, "_") && !containsAny(s.Function, "<", "wrap", "decorate", "inner")
	})
	s := below[max(named, 0)]
	if strings.HasPrefix(below[0].library, "<frozen importlib") {
		return other, "an import"
	}
	library, _, _ := strings.Cut(strings.Trim(strings.TrimPrefix(s.library, "<frozen "), "<>"), "/")
	return other, strings.TrimSuffix(library, ".py") + "'s " + s.Function
}

func describeText(line string) (activity, string) {
	line, _, _ = strings.Cut(line, "#")
	for _, b := range builtins() {
		if found := b.pattern.FindStringSubmatch(line); found != nil {
			return b.activity, found[1]
		}
	}
	return other, ""
}
