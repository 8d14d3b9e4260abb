package mask

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// levelZero is Intel's runtime as an environment sets it up. A job inherits the same order and
// hierarchy, so only the mask needs to change.
type levelZero struct {
	all   []Device
	tiles []tile
	flat  bool // each tile is a device; otherwise each card is, and a tile is "card.tile"
	mask  string
}

type tile struct {
	position int // of its card among all devices
	card     int // the runtime's number for its card
	number   int // within the card
}

func newLevelZero(env Env, all []Device) levelZero {
	z := levelZero{all: all, mask: env[Level0]}
	byAddress := cNumber(env["ZE_ENABLE_PCI_ID_DEVICE_ORDER"]) > 0
	last := func(d Device) int {
		if d.Integrated && !byAddress {
			return 1
		}
		return 0
	}
	cards := ofType(all, "xpu")
	slices.SortStableFunc(cards, func(i, j int) int {
		a, b := all[i], all[j]
		return cmp.Or(cmp.Compare(last(a), last(b)), cmp.Compare(len(a.Address), len(b.Address)), cmp.Compare(a.Address, b.Address))
	})
	for card, position := range cards {
		for number := range max(all[position].Tiles, 1) {
			z.tiles = append(z.tiles, tile{position, card, number})
		}
	}
	switch env["ZE_FLAT_DEVICE_HIERARCHY"] {
	case "FLAT", "COMBINED":
		z.flat = true
	case "COMPOSITE":
	default:
		z.flat = len(z.tiles) > len(cards) // the default of the models that have tiles
	}
	return z
}

// visible follows the runtime: entries that name nothing are skipped, and their order is lost.
func (z levelZero) visible(index int) bool {
	if z.mask == "" || z.mask == "default" {
		return true
	}
	t := z.tiles[index]
	return slices.ContainsFunc(strings.Split(z.mask, ","), func(entry string) bool {
		device, part, hasPart := strings.Cut(entry, ".")
		if z.flat {
			return !hasPart && cNumber(device) == index
		}
		return cNumber(device) == t.card && (!hasPart || cNumber(part) == t.number)
	})
}

// visibleCards returns the positions of the cards that have a visible tile.
func (z levelZero) visibleCards() []int {
	var positions []int
	for index, t := range z.tiles {
		if z.visible(index) {
			positions = append(positions, t.position)
		}
	}
	return slices.Compact(positions)
}

// maskFor names the chosen cards, without any of their tiles that the inherited mask hides.
func (z levelZero) maskFor(chosen []Device) string {
	var entries []string
	for _, d := range chosen {
		var parts []string
		card := 0
		for index, t := range z.tiles {
			if z.all[t.position].Index != d.Index || !z.visible(index) {
				continue
			}
			if card = t.card; z.flat {
				parts = append(parts, strconv.Itoa(index))
			} else {
				parts = append(parts, fmt.Sprintf("%d.%d", t.card, t.number))
			}
		}
		if !z.flat && len(parts) == max(d.Tiles, 1) {
			parts = []string{strconv.Itoa(card)}
		}
		entries = append(entries, parts...)
	}
	return cmp.Or(strings.Join(entries, ","), "-1")
}
