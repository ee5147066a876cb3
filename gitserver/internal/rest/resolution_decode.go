package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/gitshelf/gitshelf"
)

const resolutionExample = `{"keep": "main", "files": [{"path": "memory/hello.md", "content": "# Hello\n"}]}`

// decodeResolution reads a wire.Resolution as decodeCommit reads a commit.
func decodeResolution(body io.Reader) (resolution gitshelf.Resolution, err error) {
	decoder := commitDecoder{json.NewDecoder(transform.NewReader(body, encoding.UTF8Validator))}
	decoder.DisallowUnknownFields()
	if err = decoder.each("body", '{', func() error { return decoder.choice(&resolution) }); err == nil {
		if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
			err = malformedCommit("body", "something follows the JSON object")
		}
	}
	if refused, ok := errors.AsType[*gitshelf.Error](err); ok {
		refused.Fix = strings.Replace(refused.Fix, commitExample, resolutionExample, 1)
	}
	return resolution, err
}

func (d commitDecoder) choice(resolution *gitshelf.Resolution) error {
	name, err := d.Token()
	if err != nil {
		return undecodable("body", err)
	}
	switch name {
	case "seen":
		return undecodable("body.seen", d.Decode(&resolution.Seen))
	case "keep":
		return undecodable("body.keep", d.Decode(&resolution.Keep))
	case "sides":
		return undecodable("body.sides", d.Decode(&resolution.Sides))
	case "dismiss":
		return undecodable("body.dismiss", d.Decode(&resolution.Dismiss))
	case "files":
		return d.each("body.files", '[', func() error {
			edit, err := d.file(fmt.Sprintf("body.files[%d]", len(resolution.Files)))
			resolution.Files = append(resolution.Files, edit)
			return err
		})
	}
	return malformedCommit("body", fmt.Sprintf("unexpected property %.60q", name))
}
