package pci

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
)

var idFiles = []string{"/usr/share/hwdata/pci.ids", "/usr/share/misc/pci.ids", "/usr/share/pci.ids"}

// models remembers each answer, since the list has over a megabyte and a server has many equal cards.
var models sync.Map

// name returns the brand and the model from the system's PCI ids, else the brand and the ids.
func (d Device) name(brand string) string {
	ids := fmt.Sprintf("%04x:%04x", d.Vendor, d.ID)
	model, _ := models.LoadOrStore(ids, sync.OnceValue(func() string {
		for _, path := range idFiles {
			if file, err := os.Open(path); err == nil {
				defer file.Close()
				return findModel(file, d.Vendor, d.ID)
			}
		}
		return ""
	}))
	return brand + " " + cmp.Or(model.(func() string)(), ids)
}

// findModel prefers the name that a card is sold under, which follows the chip's in brackets.
func findModel(list io.Reader, vendor, id uint16) string {
	vendorLine, deviceLine := fmt.Appendf(nil, "%04x ", vendor), fmt.Appendf(nil, "\t%04x ", id)
	inVendor := false
	lines := bufio.NewScanner(list)
	for lines.Scan() {
		switch line := lines.Bytes(); {
		case !inVendor:
			inVendor = bytes.HasPrefix(line, vendorLine)
		case bytes.HasPrefix(line, deviceLine):
			model := strings.TrimSpace(string(line[len(deviceLine):]))
			if _, sold, found := strings.Cut(model, "["); found && strings.HasSuffix(sold, "]") {
				return strings.TrimSuffix(sold, "]")
			}
			return model
		case len(line) > 0 && line[0] != '\t' && line[0] != '#':
			return ""
		}
	}
	return ""
}
