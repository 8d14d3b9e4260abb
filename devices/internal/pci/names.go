package pci

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
)

var idFiles = []string{"/usr/share/hwdata/pci.ids", "/usr/share/misc/pci.ids", "/usr/share/pci.ids"}

// Name returns the brand and the model from the system's PCI ids, else the brand and the ids.
func Name(brand string, vendor, id uint16) string {
	model := ""
	for _, path := range idFiles {
		if file, err := os.Open(path); err == nil {
			model = findModel(file, vendor, id)
			file.Close()
			break
		}
	}
	return brand + " " + cmp.Or(model, fmt.Sprintf("%04x:%04x", vendor, id))
}

// findModel prefers the name that a card is sold under, which follows the chip's in brackets.
func findModel(list io.Reader, vendor, id uint16) string {
	vendorLine, deviceLine := fmt.Appendf(nil, "%04x ", vendor), fmt.Appendf(nil, "\t%04x ", id)
	inVendor := false
	lines := bufio.NewScanner(list)
	lines.Buffer(make([]byte, 32<<10), 32<<10)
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
