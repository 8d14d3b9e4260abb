package report

import (
	"encoding/csv"
	"io"
	"strconv"

	"github.com/devtop/devtop/internal/format/text"
)

// WriteCSV prints a header and the rows. An unknown energy is an empty cell.
func (r Report) WriteCSV(out io.Writer) error {
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	lines := [][]string{{string(r.By), "held_hours", "busy_hours", "observed_hours", "waited_hours", "energy_kwh", "unlocked_hours", "witnessed_hours"}}
	for _, row := range r.Rows {
		energy := ""
		if kWh, known := row.EnergyKWh.Get(); known {
			energy = number(kWh)
		}
		lines = append(lines, []string{
			text.CSVCell(row.Name()), number(row.HeldHours), number(row.BusyHours), number(row.ObservedHours), number(row.WaitedHours),
			energy, number(row.UnlockedHours), number(row.WitnessedHours),
		})
	}
	return csv.NewWriter(out).WriteAll(lines)
}
