package procgroup

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestWhoIsOneGroup(t *testing.T) {
	later := time.Time{}.Add(time.Hour)
	for name, c := range map[string]struct {
		a, b Member
		one  bool
	}{
		"one launcher":          {Member{Parent: 5, ParentName: "pt_elastic", Command: "TP0"}, Member{Parent: 5, ParentName: "pt_elastic", Command: "TP1"}, true},
		"a launcher as PID 1":   {Member{Parent: 1, ParentName: "torchrun"}, Member{Parent: 1, ParentName: "torchrun"}, true},
		"two launchers":         {Member{Parent: 5, ParentName: "torchrun"}, Member{Parent: 6, ParentName: "torchrun"}, false},
		"one shell":             {Member{Parent: 5, ParentName: "bash"}, Member{Parent: 5, ParentName: "bash"}, false},
		"two notebooks":         {Member{Parent: 5, ParentName: "jupyter-lab"}, Member{Parent: 5, ParentName: "jupyter-lab"}, false},
		"an agent, over time":   {Member{Parent: 5, ParentName: "wandb"}, Member{Parent: 5, ParentName: "wandb", Started: later}, false},
		"rank 0 starts rank 1":  {Member{Parent: 5, ParentName: "bash"}, Member{Parent: 77, Above: 10, Started: later}, true},
		"one hold":              {Member{Hold: "x", Parent: 5}, Member{Hold: "x", Parent: 6, Started: later}, true},
		"two holds":             {Member{Hold: "x", Parent: 5, SlurmJob: "9"}, Member{Hold: "y", Parent: 5, SlurmJob: "9"}, false},
		"one Slurm job":         {Member{SlurmJob: "9", Parent: 5}, Member{SlurmJob: "9", Parent: 6}, true},
		"two users":             {Member{User: "alice", Parent: 5}, Member{User: "bob", Parent: 5}, false},
		"recorded ranks":        {Member{Parent: 5, Command: "train.py --local_rank 0 -v"}, Member{Parent: 5, Command: "train.py --local_rank 1 -v"}, true},
		"a recorded sweep":      {Member{Parent: 5, Command: "train.py --lora-rank 8"}, Member{Parent: 5, Command: "train.py --lora-rank 16"}, false},
		"orphans":               {Member{Parent: 1}, Member{Parent: 1}, false},
		"hidden from this user": {Member{}, Member{}, false},
	} {
		c.a.PID, c.b.PID = 10, 11
		jobs, reversed := Group([]Member{c.a, c.b}), Group([]Member{c.b, c.a})
		if (len(jobs) == 1) != c.one || fmt.Sprint(jobs) != fmt.Sprint(reversed) || len(slices.Concat(jobs...)) != 2 {
			t.Errorf("%s: %+v", name, jobs)
		}
	}
}
