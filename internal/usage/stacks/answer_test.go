package stacks

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
)

// profile makes py-spy's output for one thread from lines such as "7 train.py:3:main > LIB/a.py:1:f".
func profile(t *testing.T, lines ...string) map[thread]tally {
	var frames []frame
	var samples [][]int
	for _, line := range lines {
		count, stack, _ := strings.Cut(line, " ")
		var sample []int
		for call := range strings.SplitSeq(stack, " > ") {
			parts := strings.Split(strings.NewReplacer("LIB", "/env/lib/python3.12/site-packages", "STD", "/usr/lib64/python3.13t").Replace(call), ":")
			number, _ := strconv.Atoi(parts[1])
			sample, frames = append(sample, len(frames)), append(frames, frame{parts[2], parts[0], number})
		}
		for n, _ := strconv.Atoi(count); n > 0; n-- {
			samples = append(samples, sample)
		}
	}
	output, _ := json.Marshal(map[string]any{"profiles": []any{map[string]any{"samples": samples}}, "shared": map[string]any{"frames": frames}})
	threads, err := parse(output, func(f frame) string {
		return map[int]string{50: "total += loss.item()", 51: "step(x)  # no .item() here", 52: "with block:"}[f.Line]
	})
	if err != nil {
		t.Fatal(err)
	}
	return threads
}

const (
	inLoader  = "train.py:42:main > LIB/tqdm/std.py:9:__iter__ > LIB/torch/utils/data/dataloader.py:7:__next__ > STD/queue.py:1:get"
	inReduce  = "train.py:61:main > LIB/torch/distributed/c10d_logger.py:8:wrapper > LIB/torch/distributed/distributed_c10d.py:2:all_reduce"
	inWorker  = "train.py:42:main > STD/multiprocessing/process.py:3:_bootstrap > LIB/torch/utils/data/_utils/worker.py:3:_worker_loop"
	fetching  = inWorker + " > LIB/torch/utils/data/_utils/fetch.py:5:fetch"
	decoding  = fetching + " > dataset.py:88:__getitem__ > LIB/PIL/Image.py:9:decode"
	inTrainer = "train.py:9:main > LIB/transformers/trainer.py:1:train"
)

func TestAnswers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ranks, workers [][]string
		busy           float64
		want           string
	}{
		"a loader's idle worker is left out": {
			ranks:   [][]string{{"71 " + inLoader, "9 train.py:44:main", "20 train.py:45:main"}},
			workers: [][]string{{"9 " + decoding}, {"9 " + decoding}, {"9 " + inWorker + " > STD/multiprocessing/queues.py:1:get"}},
			want: "71% of the time at train.py:42, in DataLoader.__next__|2 workers are at dataset.py:88, in PIL's decode (100% of the time)|" +
				"20% of the time at train.py:45|make dataset.py:88 cheaper, or give the loader more workers (num_workers)",
		},
		"a library's data set": {
			ranks: [][]string{{"9 " + inLoader}}, workers: [][]string{{"9 " + fetching + " > LIB/PIL/Image.py:9:decode"}},
			want: "1 worker is at PIL/Image.py:9 (100%",
		},
		"the odd rank is first": {
			ranks: [][]string{{"9 " + inReduce}, {"9 train.py:70:main > eval.py:12:score"}, {"9 " + inReduce}, {"9 " + inReduce}},
			want:  "rank 1 is at eval.py:12 (100% of the time)|3 of 4 ranks are at train.py:61, in all_reduce (100% of the time)|the others wait for rank 1",
		},
		"one rank waits for the rest": {
			ranks: [][]string{{"9 " + inReduce}, {"9 eval.py:12:score"}, {"9 eval.py:12:score"}},
			want:  "2 of 3 ranks are at eval.py:12 (100% of the time)|rank 0 is at train.py:61",
		},
		"ranks that agree": {ranks: [][]string{{"9 " + inReduce}, {"9 " + inReduce}}, want: "all 2 ranks are at train.py:61, in all_reduce (100% of the time)|it waits for other ranks"},
		"waiting for a busy device is no loss": {
			ranks: [][]string{{"55 train.py:50:main", "45 " + inLoader}}, busy: 0.5,
			want: "DataLoader.__next__|55% of the time at train.py:50, in item|give the loader more workers",
		},
		"a checkpoint deep in a trainer": {
			ranks: [][]string{{"6 " + inTrainer + " > LIB/torch/serialization.py:4:save", "4 " + inTrainer + " > LIB/torch/optim/sgd.py:4:step"}},
			want:  "60% of the time at train.py:9, in torch.save|40% of the time at train.py:9, in transformers's train|save less often",
		},
		"a comment is no call": {ranks: [][]string{{"9 train.py:51:main"}}, want: "at train.py:51|look at"},
		"a block is no lock":   {ranks: [][]string{{"9 train.py:52:main"}}, want: "at train.py:52|look at"},
		"devtop's hook":        {ranks: [][]string{{"9 train.py:50:main > /s/devtop-hook/_devtop_reads.py:3:open"}}, want: "at train.py:50, in item"},
		"an installed command": {ranks: [][]string{{"9 /env/bin/tune:8:<module> > LIB/tune/run.py:5:main > LIB/torch/serialization.py:4:save"}}, want: "at tune/run.py:5, in torch.save"},
		"a notebook at rest":   {ranks: [][]string{{"9 LIB/ipykernel/kernelapp.py:7:start > STD/selectors.py:4:select"}}},
		"too few samples":      {ranks: [][]string{{"4 train.py:1:main"}}},
		"the work is in a thread": {
			ranks: [][]string{{"9 LIB/ray/worker.py:1:main_loop", "9 STD/threading.py:1:_bootstrap > actor.py:7:train"}}, want: "100% of the time at actor.py:7",
		},
	} {
		s := Sampler{ranks: map[int]*rank{}}
		var pids []int
		for i, lines := range c.ranks {
			s.ranks[i], pids = &rank{process: process{python: python{pid: i}, threads: profile(t, lines...)}, number: i}, append(pids, i)
		}
		for i, lines := range c.workers {
			s.ranks[0].workers = append(s.ranks[0].workers, &process{python: python{pid: 100 + i}, threads: profile(t, lines...)})
		}
		answer, advice := s.Answer(pids, c.busy)
		if got := strings.Join(append(answer.Lines(), advice), "|"); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}
