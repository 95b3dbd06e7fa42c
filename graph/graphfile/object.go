package graphfile

import (
	"slices"
	"strings"
)

// object gives typed access to the members of a JSON object. A member whose value is null counts as absent.
type object struct {
	value
	members []member
}

type member struct {
	key   string
	keyAt value
	value value
}

// maxKeys bounds the memory for one object outside an input. Neither format defines a tenth as many.
const maxKeys = 1000

func (v value) object() (object, error) {
	o := object{value: v}
	var key value
	for item := range v.items() {
		if key.raw == nil {
			key = item
			continue
		}
		if len(o.members) == maxKeys {
			return o, v.errorf("an object has more keys than the limit of %d", maxKeys)
		}
		name, err := key.text()
		if err != nil {
			return o, err
		}
		o.members = append(o.members, member{name, key, item})
		key = value{}
	}
	return o, nil
}

func (o object) has(key string) bool {
	return slices.ContainsFunc(o.members, func(m member) bool { return m.key == key && m.value.kind() != kindNull })
}

// withoutNotes drops the keys that start with "x-", under which YAML files keep their anchors.
func (o object) withoutNotes() object {
	o.members = slices.DeleteFunc(slices.Clone(o.members), func(m member) bool { return strings.HasPrefix(m.key, "x-") })
	return o
}

// allowOnly refuses the first key that is not a known one.
func (o object) allowOnly(known []string) error {
	for _, m := range o.members {
		if !slices.Contains(known, m.key) {
			return m.keyAt.errorf("unknown key %s: %s", quote(m.key), suggest(m.key, known))
		}
	}
	return nil
}

// get returns the value under key, which must be of one of the kinds, if any are given.
func (o object) get(key string, kinds ...kind) (v value, found bool, err error) {
	for _, m := range o.members {
		if m.key != key {
			continue
		}
		if found {
			return value{}, false, m.keyAt.errorf("key %q is repeated: keep one", key)
		}
		v, found = m.value, true
	}
	if !found || v.kind() == kindNull {
		return value{}, false, nil
	}
	if len(kinds) > 0 && !slices.Contains(kinds, v.kind()) {
		return value{}, false, v.errorf("%q must be %s, not %s", key, kinds[0], v.kind())
	}
	return v, true, nil
}

// require is get for a key that must be there.
func (o object) require(key string, kinds ...kind) (value, error) {
	v, found, err := o.get(key, kinds...)
	if err == nil && !found {
		err = o.errorf("%q is missing", key)
	}
	return v, err
}

// child returns the object that must be under key.
func (o object) child(key string) (object, error) {
	v, err := o.require(key, kindObject)
	if err != nil {
		return object{}, err
	}
	return v.object()
}

// optionalString returns the string under key, or the empty one.
func (o object) optionalString(key string) (string, error) {
	v, found, err := o.get(key, kindString)
	if !found {
		return "", err
	}
	return v.text()
}

// id returns the string that must be under key. A number is taken as typed.
func (o object) id(key string) (string, error) {
	v, err := o.require(key, kindString, kindNumber)
	if err != nil {
		return "", err
	}
	id, err := v.text()
	if err == nil && id == "" {
		err = v.errorf("%q is empty", key)
	}
	return id, err
}

// ids returns the list of strings under key, if there is one. Numbers are taken as typed.
func (o object) ids(key string) ([]string, error) {
	list, found, err := o.get(key, kindList)
	if !found {
		return nil, err
	}
	var ids []string
	for item := range list.items() {
		if k := item.kind(); k != kindString && k != kindNumber {
			return nil, item.errorf("%q must list strings, but holds %s", key, k)
		}
		id, err := item.text()
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}
