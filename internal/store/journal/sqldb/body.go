package sqldb

import (
	"bytes"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
)

// Git allows any bytes in a ref name or a path, but encoding/json replaces
// those that are not UTF-8 with U+FFFD. So a body holds such a string, and one
// that starts with U+FFFD by itself, as U+FFFD followed by its base64.
const (
	rawMark        = "\uFFFD"
	rawMarkEscaped = `\ufffd`
)

func encodeBody[T any](value T) (string, error) {
	body, err := json.Marshal(value)
	if err == nil && hasRawMark(body) {
		rewriteStrings(reflect.ValueOf(&value).Elem(), quoteRaw)
		body, err = json.Marshal(value)
	}
	if err != nil {
		return "", fmt.Errorf("encode %T: %w", value, err)
	}
	return string(body), nil
}

func decodeBody[T any](body []byte) (value T, err error) {
	if err := json.Unmarshal(body, &value); err != nil {
		return value, fmt.Errorf("decode a stored %T: %w", value, err)
	}
	if hasRawMark(body) {
		rewriteStrings(reflect.ValueOf(&value).Elem(), unquoteRaw)
	}
	return value, nil
}

// scanBody reads a row whose first column is a body, and its others into rest.
func scanBody[T any](rows *sql.Rows, rest ...any) (value T, err error) {
	var body []byte
	if err := rows.Scan(append([]any{&body}, rest...)...); err != nil {
		return value, err
	}
	return decodeBody[T](body)
}

func hasRawMark(body []byte) bool {
	return bytes.Contains(body, []byte(rawMark)) || bytes.Contains(body, []byte(rawMarkEscaped))
}

func quoteRaw(text string) string {
	if utf8.ValidString(text) && !strings.HasPrefix(text, rawMark) {
		return text
	}
	return rawMark + base64.StdEncoding.EncodeToString([]byte(text))
}

// storable quotes the texts that PostgreSQL refuses, so that any text can be
// searched for, and is the same key in either database.
func storable(args []any) []any {
	for i, arg := range args {
		var text string
		switch arg := arg.(type) {
		case string:
			text = arg
		case sql.NullString:
			text = arg.String
		}
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			args = slices.Clone(args)
			args[i] = rawMark + base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	return args
}

func unquoteRaw(text string) string {
	if encoded, marked := strings.CutPrefix(text, rawMark); marked {
		if raw, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return string(raw)
		}
	}
	return text
}

// rewriteStrings changes every string in value's exported fields. It copies
// slices and pointers on the way, since the caller still holds the originals.
func rewriteStrings(value reflect.Value, rewrite func(string) string) {
	switch kind := value.Kind(); {
	case !value.CanSet():
	case kind == reflect.String:
		value.SetString(rewrite(value.String()))
	case kind == reflect.Struct:
		for i := range value.NumField() {
			rewriteStrings(value.Field(i), rewrite)
		}
	case kind == reflect.Pointer && !value.IsNil():
		clone := reflect.New(value.Type().Elem())
		clone.Elem().Set(value.Elem())
		rewriteStrings(clone.Elem(), rewrite)
		value.Set(clone)
	case kind == reflect.Slice && !value.IsNil():
		clone := reflect.MakeSlice(value.Type(), value.Len(), value.Len())
		reflect.Copy(clone, value)
		for i := range clone.Len() {
			rewriteStrings(clone.Index(i), rewrite)
		}
		value.Set(clone)
	}
}

// hexHash is a hash that a body holds as git prints it.
type hexHash plumbing.Hash

func (h hexHash) MarshalText() ([]byte, error) { return []byte(plumbing.Hash(h).String()), nil }

func (h *hexHash) UnmarshalText(text []byte) error {
	if !plumbing.IsHash(string(text)) {
		return fmt.Errorf("%q is not an object id", text)
	}
	*h = hexHash(plumbing.NewHash(string(text)))
	return nil
}

// convert maps a slice, and an empty one to nil.
func convert[From, To any](from []From, each func(From) To) []To {
	var to []To
	for _, value := range from {
		to = append(to, each(value))
	}
	return to
}
