package statewell

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/crypto/blake2b"
)

// digest makes a fingerprint as Python's client does, so that a poller can change its language and find no change.
// It does not depend on the order of keys or fields. Digests are stored, so it must never change.
func digest(value any) (string, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return "", invalid("the fingerprint cannot be written as JSON: %v", err)
	}
	plain, err := decode[any](string(text), "the fingerprint")
	if err != nil {
		return "", err
	}
	hash, err := blake2b.New(16, nil)
	if err != nil {
		return "", err
	}
	hash.Write(appendCanonical(nil, plain))
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// appendCanonical adds what Python's json.dumps(value, sort_keys=True) gives.
func appendCanonical(text []byte, value any) []byte {
	separator := ""
	switch value := value.(type) {
	case map[string]any:
		text = append(text, '{')
		for _, key := range slices.Sorted(maps.Keys(value)) {
			text = appendASCII(append(text, separator...), key)
			text, separator = appendCanonical(append(text, ": "...), value[key]), ", "
		}
		return append(text, '}')
	case []any:
		text = append(text, '[')
		for _, member := range value {
			text, separator = appendCanonical(append(text, separator...), member), ", "
		}
		return append(text, ']')
	case string:
		return appendASCII(text, value)
	case json.Number:
		return append(text, canonicalNumber(value)...)
	case bool:
		return strconv.AppendBool(text, value)
	}
	return append(text, "null"...)
}

func appendASCII(text []byte, value string) []byte {
	text = append(text, '"')
	for _, r := range value {
		if short := strings.IndexRune("\"\\\b\f\n\r\t", r); short >= 0 {
			text = append(text, '\\', `"\bfnrt`[short])
		} else if !unprintable(r) {
			text = append(text, byte(r))
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				text = fmt.Appendf(text, `\u%04x`, unit)
			}
		}
	}
	return append(text, '"')
}

func canonicalNumber(number json.Number) string {
	float, err := number.Float64()
	switch size := math.Abs(float); {
	case err != nil || !strings.ContainsAny(number.String(), ".eE"):
		return number.String()
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(float, 'e', -1, 64)
	case float == math.Trunc(float):
		return strconv.FormatFloat(float, 'f', 1, 64)
	}
	return strconv.FormatFloat(float, 'f', -1, 64)
}
