package chain

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxName is how many characters a name may have.
const MaxName = 63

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

// ValidName reports whether an agent, a member or an organisation may have this name.
func ValidName(name string) bool {
	for i, c := range name {
		if !unicode.Is(nameRunes, c) && (i == 0 || !strings.ContainsRune("._-", c)) {
			return false
		}
	}
	return name != "" && utf8.RuneCountInString(name) <= MaxName
}
