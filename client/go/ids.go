package statewell

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"
)

// Tuple returns an id of several parts, which is the same id as that tuple in Python or that array in TypeScript.
// Parts are strings and integers. Any other, such as a UUID, stands for the string that fmt.Sprint makes of it.
func Tuple(parts ...any) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		value := reflect.ValueOf(part)
		switch number, isNumber := part.(json.Number); {
		case isNumber:
			texts[i] = number.String()
		case value.CanInt() || value.CanUint():
			texts[i] = fmt.Sprintf("%d", part)
		default:
			var err error
			if texts[i], err = encodeID(fmt.Sprint(part)); err != nil {
				texts[i] = fmt.Sprint(part) // The call that gets this id refuses it for the same cause.
			}
		}
	}
	return "[" + strings.Join(texts, ",") + "]"
}

func encodeID(id string) (string, error) {
	if !utf8.ValidString(id) { // JSON would turn all such bytes into one character, and so two ids into one.
		return "", invalid("id %.80q is not UTF-8; spell its bytes in hex", id)
	}
	return encode(id, "the id")
}

// decodeID returns the text of an id, which another language may have given as an integer, a list or a UUID.
func decodeID(text string) (string, error) {
	id, err := decode[any](text, "the id")
	if err != nil {
		return "", err
	}
	id = untagged(id)
	if text, ok := id.(string); ok {
		return text, nil
	}
	return encode(id, "the id")
}

func untagged(id any) any {
	switch id := id.(type) {
	case map[string]any:
		return id["uuid"]
	case []any:
		for i := range id {
			id[i] = untagged(id[i])
		}
	}
	return id
}
