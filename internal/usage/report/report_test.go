package report

import (
	"strings"
	"testing"
)

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	for name, want := range map[string]string{
		"usera": "usera", "=1+1": "'=1+1", "+a": "'+a", "-a": "'-a", "@a": "'@a", "a;=b": "a;'=b", "a; =b": "a;' =b", `a,"b`: `"a,""b"`,
	} {
		var out strings.Builder
		if err := (Report{By: ByUser, Rows: []Row{{User: name, HeldHours: 1.5}}}).WriteCSV(&out); err != nil || !strings.HasSuffix(out.String(), "\n"+want+",1.5,0,0,0,,0,0\n") {
			t.Errorf("%q: %v\n%s", name, err, &out)
		}
	}
}

func TestUnobservedTimeIsNotShownAsIdle(t *testing.T) {
	row := Row{HeldHours: 10}
	var figures []string
	for _, figure := range Figures {
		figures = append(figures, figure.Text(row))
	}
	if cells, bar := strings.Join(figures, " "), (Report{Rows: []Row{row}}).Bar(row, 8); cells != "10.0h - - 0% 0 0 -" || bar != [3]int{0, 0, 8} {
		t.Error(cells, bar)
	}
}
