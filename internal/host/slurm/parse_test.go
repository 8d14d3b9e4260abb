package slurm

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/naming/mask"
)

var gresForms = []struct {
	form    string
	count   int
	indices []int
}{
	{"gpu:h100:3(IDX:0-2)", 3, []int{0, 1, 2}},
	{"gpu:h100:2(IDX:0,2)", 2, []int{0, 2}},
	{"gpu:h100:0(IDX:N/A)", 0, nil},
	{"gpu:h100:8(S:0-1)", 8, nil},
	{"gpu:4(S:0,1)", 4, nil},
	{"(null)", 0, nil},
	{"", 0, nil},
	{"gpu:4", 4, nil},
	{"gpu:(null):2(IDX:1,3)", 2, []int{1, 3}},
	{"gpu:a100:1(IDX:0),gpu:v100:3(IDX:2,4-5),nic:2", 4, []int{0, 2, 4, 5}},
	{"gpu:1g.10gb:2(IDX:1-2),gpu:3g.40gb:0(IDX:N/A)", 2, []int{1, 2}},
	{"gpu:2080:2(IDX:0-1)", 2, []int{0, 1}},
	{"gres/gpu:2", 2, nil},
	{"gres/gpu", 1, nil},
	{"gres:gpu:h100,gres/gpu:1g.10gb", 2, nil},
	{"gpu(IDX:0-1)", 2, []int{0, 1}},
	{"gpu(CNT:2)", 2, nil},
	{"gpumem:no_consume:80G,shard:8(2/4,0/4),mps:100(IDX:3)", 0, nil},
}

func TestGres(t *testing.T) {
	for _, c := range gresForms {
		if count, indices := wholeGPUs(c.form); count != c.count || !slices.Equal(indices, c.indices) {
			t.Errorf("%q gives %d GPUs at %v, want %d at %v", c.form, count, indices, c.count, c.indices)
		}
	}
}

func TestAGPUThatIsGivenOutInPartsIsAllocated(t *testing.T) {
	for _, c := range []struct {
		used, job string
		want      Node
	}{
		{"gpu:(null):1(IDX:0),shard:(null):3(0/4,0/4,3/4,0/4)", "", Node{4, []int{0, 2}, 0}},
		{"gpu:h100:1(IDX:0),shard:h100:1(-/4,1/4,0/4,0/4)", "", Node{4, []int{0, 1}, 0}},
		{"gpu:h100:0(IDX:N/A),shard:h100:0(0/4,0/4,0/4,0/4)", "", Node{4, nil, 0}},
		{"gpu:0,shard:2", "shard:2(IDX:3)", Node{4, []int{3}, 0}},
		{"gpu:0,mps:50", "mps:50(0/100,50/100,0/100,0/100)", Node{4, []int{1}, 0}},
		{"gpu:0,shard:3", "shard:2(IDX:3)", Node{4, []int{3}, 1}},
		{"gpu:0,shard:a100:1(1/4,0/4)", "", Node{4, nil, 1}},
	} {
		u := parseUse("gpu:4,shard:16", c.used)
		if u.place(c.job); !reflect.DeepEqual(u.node(), c.want) {
			t.Errorf("%s gives %+v", c.used, u.node())
		}
	}
}

func TestTRES(t *testing.T) {
	for form, want := range map[string]int{
		"cpu=8,mem=64G,node=2,billing=8,gres/gpu=6":   6,
		"cpu=8,gres/gpu:h100=2,gres/gpu=2":            2,
		"gres/gpu:a100=1,gres/gpu:1g.10gb=2":          3,
		"cpu=1,gres/gpumem=80G,gres/gpuutil=0,node=1": 0,
		"(null)": 0,
	} {
		if got := parseTRES(form); got != want {
			t.Errorf("%q gives %d GPUs, want %d", form, got, want)
		}
	}
}

func TestNodeLists(t *testing.T) {
	for list, want := range map[string]string{
		"": "", "(null)": "", "n1": "n1", "n[1-3]": "n1 n2 n3", "n[08-10,7],big": "n08 n09 n10 n7 big",
		"r[1-2]-g[0,2]": "r1-g0 r1-g2 r2-g0 r2-g2",
	} {
		if got, err := parseNodes(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, %v", list, got, err)
		}
	}
	for _, list := range []string{"n[1-", "n[3-1]", "n[]", "n[a]", "n[0-999999999]", "a[0-999]b[0-999]"} {
		if got, err := parseNodes(list); err == nil {
			t.Errorf("%q gives %d nodes and no error", list, len(got))
		}
	}
}

func TestTimes(t *testing.T) {
	for form, want := range map[string]time.Duration{
		"0:59": 59 * time.Second, "2:03:04": 2*time.Hour + 3*time.Minute + 4*time.Second, "3-01:00:00": 73 * time.Hour,
		"UNLIMITED": 0, "NOT_SET": 0, "INVALID": 0, "": 0, "-1:00": 0,
	} {
		if got, known := parseTime(form); got != want || known != (want > 0) {
			t.Errorf("%q gives %v, %v", form, got, known)
		}
	}
}

func printed(f format, fields ...string) string { return strings.Join(fields, f.mark) + f.mark + "\n" }

func TestAJobsNameCanHoldAnything(t *testing.T) {
	f, name := jobFormat(), "a|b, \"c\"\n7|7|RUNNING|\x1b[2J"
	output := "Welcome to the cluster\n" +
		printed(f, "121", "120_1", "RUNNING", "None", "n[1-2]", "1-00:00:00", "cpu=2,gres/gpu=4", "1000", "ann", name, "N/A", "N/A", "2", "N/A", "2") +
		printed(f, "120", "120_[2-9%2]", "PENDING", "ReqNodeNotAvail, UnavailableNodes:n3", "", "UNLIMITED", "cpu=1", "1000", "ann", "", "gres/gpu=3", "N/A", "1", "N/A", "1")
	want := []Job{
		{ID: "121", Label: "120_1", Name: name, User: "ann", UID: 1000, State: "RUNNING", NodeList: "n[1-2]", Nodes: []string{"n1", "n2"}, GPUs: 4, Left: 24 * time.Hour, Limited: true},
		{ID: "120", Label: "120_[2-9%2]", User: "ann", UID: 1000, State: "PENDING", Reason: "ReqNodeNotAvail, UnavailableNodes:n3", GPUs: 3, gpuFlag: "--gpus="},
	}
	if got, err := parseJobs(f, output); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, bad := range []string{output[:len(output)-60], "121 120_1 RUNNING\n"} {
		if got, err := parseJobs(f, bad); err == nil {
			t.Errorf("%q passes for %+v", bad, got)
		}
	}
}

func TestShares(t *testing.T) {
	const output = `JobId=7 ArrayJobId=7 ArrayTaskId=1 JobName=x
   NumNodes=3 NumCPUs=3
   JOB_GRES=gpu:7
     Nodes=c1 CPU_IDs=1 Mem=0 GRES=gpu:3(IDX:1-3)
     Nodes=c[2-3] CPU_IDs=0 Mem=0 GRES=gpu:h100:2(IDX:0,2)

JobId=70 ArrayJobId=7 ArrayTaskId=0 JobName=x
     Nodes=c1 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0)
`
	want := map[string]string{"c1": "gpu:3(IDX:1-3)", "c2": "gpu:h100:2(IDX:0,2)", "c3": "gpu:h100:2(IDX:0,2)"}
	if got := parseShares(output, "7"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestArrayLimit(t *testing.T) {
	for config, want := range map[string]int{
		"MaxArraySize            = 1001\nSchedulerParameters     = (null)\n":                      1001,
		"MaxArraySize            = 100001\nSchedulerParameters     = defer,max_array_tasks=500\n": 500,
		"MaxArraySize            = 0\n": 1,
	} {
		if got := parseArrayLimit(config); got != want {
			t.Errorf("%q gives %d", config, got)
		}
	}
}

func TestSubmitted(t *testing.T) {
	for output, want := range map[string]string{"120\n": "120", "120;north\n": "120", "You have 5 hours left\n120\n": "120", "": "", "sorry\n": ""} {
		if got, err := parseSubmitted(output); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v", output, got, err)
		}
	}
}

func TestCommandsInheritNoOptions(t *testing.T) {
	c := Client{mask.ParseEnv([]string{"SLURM_CONF=/c", "SLURM_NTASKS=8", "SQUEUE_STATES=PD", "CUDA_VISIBLE_DEVICES=1", "HOME=/h"})}
	if got := c.Environ(); !slices.Equal(got, []string{"HOME=/h", "SLURM_CONF=/c"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzParsers(f *testing.F) {
	jobs := format{jobFormat().fields, "|M|"}
	for _, c := range gresForms {
		f.Add(c.form)
	}
	f.Add("r[1-2]-g[00-02],x")
	f.Add("3-01:00:00")
	f.Add(printed(jobs, "1", "1", "RUNNING", "None", "n[1-2]", "1:00", "gres/gpu=4", "0", "root", "x", "N/A", "gres:gpu:2", "2", "N/A", "2"))
	f.Fuzz(func(t *testing.T, s string) {
		if count, indices := wholeGPUs(s); count < 0 || !slices.IsSorted(indices) {
			t.Errorf("%d GPUs at %v", count, indices)
		}
		if nodes, _ := parseNodes(s); len(nodes) > maxNodes {
			t.Errorf("%d nodes", len(nodes))
		}
		if left, _ := parseTime(s); left < 0 || parseTRES(s) < 0 || parseArrayLimit(s) < 1 {
			t.Error("a figure is out of range")
		}
		parseShares("JobId=1 \n"+s, "1")
		listed, _ := parseJobs(jobs, s)
		for _, j := range listed {
			if !text.IsDigits(j.ID) {
				t.Errorf("srun would be given the job %q", j.ID)
			}
		}
		if row := printed(jobs, "1", "1", "PENDING", "None", "", "", "", "0", "root", s, "", "", "", "", ""); strings.Count(row, "|M") == len(jobs.fields) {
			if got, err := parseJobs(jobs, row); err != nil || len(got) != 1 || got[0].Name != s {
				t.Errorf("as a name it gives %+v, %v", got, err)
			}
		}
	})
}
