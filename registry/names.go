package registry

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hotgraph/hotgraph/chain"
)

// split returns the parts of "ORG/NAME", or home and "NAME".
func split(home, full string) (org, name string) {
	if org, name, ok := strings.Cut(full, "/"); ok {
		return org, name
	}
	return home, full
}

func splitAgent(home, full string) (org, name string, no *refusal) {
	org, name = split(home, full)
	if no = nameField.check(int64(len(org))); no == nil {
		no = nameField.check(int64(len(name)))
	}
	return org, name, no
}

func splitCapability(home, full string) (issuer, name string, no *refusal) {
	issuer, name = split(home, full)
	if no = capabilityField.check(int64(len(name))); no == nil && !chain.ValidCapability(name) {
		no = &refusal{cause: badCapability, text: full}
	}
	return issuer, name, no
}

// nameRunes are the blocks that scripts are written in, without those of controls, spaces
// and marks of direction. Unicode's own classes would not do: they change with the Go
// release, on which validators need not agree.
var nameRunes = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: '0', Hi: '9', Stride: 1}, {Lo: 'A', Hi: 'Z', Stride: 1}, {Lo: 'a', Hi: 'z', Stride: 1},
		{Lo: 0xC0, Hi: 0x61B, Stride: 1}, {Lo: 0x620, Hi: 0x167F, Stride: 1}, {Lo: 0x1681, Hi: 0x1FFF, Stride: 1},
		{Lo: 0x2C00, Hi: 0x2DFF, Stride: 1}, {Lo: 0x3005, Hi: 0xD7FF, Stride: 1},
	},
	R32:         []unicode.Range32{{Lo: 0x20000, Hi: 0x3FFFF, Stride: 1}},
	LatinOffset: 3,
}

// validName reports whether a new agent may have this name.
func validName(name string) bool {
	for i, c := range name {
		if !unicode.Is(nameRunes, c) && (i == 0 || !strings.ContainsRune("._-", c)) {
			return false
		}
	}
	return utf8.RuneCountInString(name) <= MaxName
}
