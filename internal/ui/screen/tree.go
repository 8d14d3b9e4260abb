package screen

import "github.com/devtop/devtop/devices"

// maxBranchBytes stops the indentation of a deep tree from growing without end.
const maxBranchBytes = 96

// asTree puts each process under its parent, and keeps the order among siblings. A launcher such as
// torchrun is on no device itself, so siblings whose parent is not listed get a row in its place.
func asTree(rows []Row) []Row {
	listed := make(map[int]bool, len(rows))
	children := map[int][]int{}
	for i, row := range rows {
		listed[row.PID] = true
		if row.ParentPID > 0 {
			children[row.ParentPID] = append(children[row.ParentPID], i)
		}
	}
	tree := make([]Row, 0, len(rows))
	placed := make([]bool, len(rows))
	var add func(row Row, branch, indent string)
	add = func(row Row, branch, indent string) {
		row.Branch = branch
		tree = append(tree, row)
		below := children[row.PID]
		delete(children, row.PID)
		for n, i := range below {
			if placed[i] {
				continue
			}
			placed[i] = true
			fork, stem := "├─ ", "│  "
			if n == len(below)-1 {
				fork, stem = "└─ ", "   "
			}
			if len(indent) > maxBranchBytes {
				stem = ""
			}
			add(rows[i], indent+fork, indent+stem)
		}
	}
	for i, row := range rows {
		switch {
		case placed[i] || listed[row.ParentPID]:
		case row.ParentPID > 1 && len(children[row.ParentPID]) > 1:
			parent := &devices.Process{PID: row.ParentPID, Command: devices.Known("(parent, not listed)")}
			add(Row{Process: parent, Device: &devices.Status{}}, "", "")
		default:
			placed[i] = true
			add(row, "", "")
		}
	}
	// Reused PIDs can form a cycle, which has no root.
	for i, row := range rows {
		if !placed[i] {
			placed[i] = true
			add(row, "", "")
		}
	}
	return tree
}
