package graphfile

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Aliases and merge keys may grow a file to ExpansionBytes plus expansionFactor times its size.
const (
	// ExpansionBytes is what aliases may add to a YAML file, however small it is.
	ExpansionBytes  = 16 << 20
	expansionFactor = 32
	// maxDepth also ends an alias that refers to what holds it.
	maxDepth = 1000
)

// A role says what a plain word means where it stands. YAML's own guess would turn the id 007 into 7.
type role int

const (
	asID      role = iota // always text
	asSetting             // text, or absent
	asNumber
	asInput // text, or absent; all inside it is data
	asData  // what it would be in JSON, or else text
)

func (r role) ofMember(key string) role {
	switch {
	case r >= asInput:
		return asData
	case key == "id":
		return asID
	case key == "input":
		return asInput
	case key == "attempts" || key == "priority":
		return asNumber
	}
	return asSetting
}

func (r role) ofItem() role {
	if r >= asInput {
		return asData
	}
	return asID
}

// A translation is a YAML document written as JSON, so that one decoder reads both and they cannot differ.
type translation struct {
	json    bytes.Buffer
	strings *json.Encoder
	origins []origin // by offset
	// visited counts the work that writes nothing, such as merging keys that are overridden.
	visited, limit int
}

// An origin says where in the YAML the JSON at an offset came from.
type origin struct{ offset, line, column int32 }

func translate(text []byte) (value, locator, error) {
	root, err := parseYAML(text)
	if err != nil {
		return value{}, nil, err
	}
	t := &translation{limit: min(MaxSize, ExpansionBytes+expansionFactor*len(text))}
	t.strings = json.NewEncoder(&t.json)
	t.strings.SetEscapeHTML(false)
	if err := t.write(root, asSetting, 0); err != nil {
		return value{}, nil, err
	}
	return value{raw: t.json.Bytes()}, t.locate, nil
}

func (t *translation) locate(offset int) (line, column int) {
	o := t.origins[sort.Search(len(t.origins), func(i int) bool { return int(t.origins[i].offset) > offset })-1]
	return int(o.line), int(o.column)
}

// visit charges for a node, and returns what it stands for.
func (t *translation) visit(n *yaml.Node, depth int) (*yaml.Node, error) {
	const perNode = 4
	switch t.visited += perNode; {
	case depth > maxDepth:
		return nil, faultAt(n, "values nest deeper than the limit of %d levels, or an alias refers to what holds it", maxDepth)
	case t.visited+t.json.Len() > t.limit:
		return nil, faultAt(n, "aliases expand the file beyond its limit of %d MiB: keep large inputs elsewhere, or write it as JSON", t.limit>>20)
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map", "!!merge"}, n.Tag) {
		return nil, faultAt(n, "the tag %s means nothing here: quote text that starts with !", quote(n.Tag))
	}
	return n, nil
}

func (t *translation) mark(n *yaml.Node) {
	t.origins = append(t.origins, origin{int32(t.json.Len()), int32(n.Line), int32(n.Column)})
}

func (t *translation) write(n *yaml.Node, as role, depth int) error {
	if as != asData { // where the decoder finds no fault
		t.mark(n)
	}
	n, err := t.visit(n, depth)
	switch {
	case err != nil:
		return err
	case n.Kind == yaml.MappingNode:
		return t.mapping(n, as, depth)
	case n.Kind == yaml.ScalarNode:
		return t.scalar(n, as)
	}
	t.json.WriteByte('[')
	for i, item := range n.Content {
		if i > 0 {
			t.json.WriteByte(',')
		}
		if err := t.write(item, as.ofItem(), depth+1); err != nil {
			return err
		}
	}
	return t.json.WriteByte(']')
}

var jsonNumber = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$`)

func (t *translation) scalar(n *yaml.Node, as role) error {
	literal := ""
	switch word := n.Value; {
	case n.Style != 0 && n.Tag == "!!str":
	case word == "", as != asID && n.Tag == "!!null":
		literal = "null"
	case as == asData && n.Tag == "!!bool" && (strings.EqualFold(word, "true") || strings.EqualFold(word, "false")):
		literal = strings.ToLower(word)
	case as == asData && jsonNumber.MatchString(word):
		literal = word
	case as == asNumber && jsonNumber.MatchString(strings.TrimPrefix(word, "+")):
		literal = strings.TrimPrefix(word, "+")
	}
	if literal == "" {
		return t.strings.Encode(n.Value)
	}
	t.json.WriteString(literal)
	return nil
}

func (t *translation) mapping(n *yaml.Node, as role, depth int) error {
	pairs, err := t.pairs(n, depth)
	if err != nil {
		return err
	}
	t.json.WriteByte('{')
	for i, p := range pairs {
		if i > 0 {
			t.json.WriteByte(',')
		}
		if as < asInput {
			t.mark(p.key)
		}
		if err := t.strings.Encode(p.key.Value); err != nil {
			return err
		}
		t.json.WriteByte(':')
		if err := t.write(p.value, as.ofMember(p.key.Value), depth+1); err != nil {
			return err
		}
	}
	return t.json.WriteByte('}')
}

type pair struct{ key, value *yaml.Node }

func (p pair) merges() bool { return p.key.Tag == "!!merge" }

// pairs returns a mapping's members, with those of a merge key in its place. The mapping's own win, and then the first merged.
func (t *translation) pairs(n *yaml.Node, depth int) ([]pair, error) {
	own := make([]pair, 0, len(n.Content)/2)
	for member := range slices.Chunk(n.Content, 2) {
		key, err := t.visit(member[0], depth)
		if err != nil {
			return nil, err
		}
		if key.Kind != yaml.ScalarNode {
			return nil, faultAt(member[0], "a key must be text: quote text that starts with { or [")
		}
		own = append(own, pair{key, member[1]})
	}
	if !slices.ContainsFunc(own, pair.merges) {
		return own, nil
	}
	taken := make(map[string]bool, len(own))
	for _, p := range own {
		taken[p.key.Value] = true
		t.visited += len(p.key.Value)
	}
	var all []pair
	for _, p := range own {
		if !p.merges() {
			all = append(all, p)
			continue
		}
		merged, err := t.merge(p.value, taken, depth+1)
		if err != nil {
			return nil, err
		}
		all = append(all, merged...)
	}
	return all, nil
}

// merge returns the members of a mapping, or of a list of them, whose keys are not taken yet, and takes those.
func (t *translation) merge(from *yaml.Node, taken map[string]bool, depth int) ([]pair, error) {
	n, err := t.visit(from, depth)
	if err != nil {
		return nil, err
	}
	var merged []pair
	switch n.Kind {
	case yaml.SequenceNode:
		for _, item := range n.Content {
			more, err := t.merge(item, taken, depth+1)
			if err != nil {
				return nil, err
			}
			merged = append(merged, more...)
		}
	case yaml.MappingNode:
		if merged, err = t.pairs(n, depth); err != nil {
			return nil, err
		}
		// A key that the mapping repeats stays repeated, for the decoder to refuse.
		merged = slices.DeleteFunc(merged, func(p pair) bool {
			t.visited += 1 + len(p.key.Value)
			return taken[p.key.Value]
		})
		for _, p := range merged {
			taken[p.key.Value] = true
		}
	default:
		return nil, faultAt(from, `"<<" merges a mapping or a list of them, as in <<: *defaults`)
	}
	t.visited += len(merged)
	return merged, nil
}
