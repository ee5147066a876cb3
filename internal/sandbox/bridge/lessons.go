package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/lesson"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/base/wire"
	"github.com/gitshelf/gitshelf/internal/sandbox/api"
	"github.com/gitshelf/gitshelf/internal/sandbox/sources"
)

// members is a JSON object, of which only some members are this package's business.
type members map[string]json.RawMessage

func membersOf(text json.RawMessage) (m members) {
	if json.Unmarshal(text, &m) != nil || m == nil {
		return members{}
	}
	return m
}

func with[Value any](m members, name string, value Value) members {
	m[name], _ = json.Marshal(value) // plain data cannot fail
	return m
}

// lessonArguments are those of the tools that bear on a lesson's code.
type lessonArguments struct {
	Path, Title, Text string
	Verdict           wire.Verdict
	Sources           []sourceArgument
}

// sourceArgument also takes a bare path, which is what a model often sends.
type sourceArgument gitshelf.LessonSource

func (s *sourceArgument) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &s.Path) == nil {
		return nil
	}
	return json.Unmarshal(text, (*gitshelf.LessonSource)(s))
}

// withCode adds to a tool's call what only this side knows: the versions of the code that
// a lesson cites, and which cited code has changed. A call that it cannot read is left for the server to refuse.
func withCode(ctx context.Context, project api.Project, line []byte, notices io.Writer) ([]byte, error) {
	var call struct {
		Method string
		Params struct {
			Name      string
			Arguments lessonArguments
		}
	}
	if unreadable := json.Unmarshal(line, &call) != nil; unreadable || call.Method != "tools/call" {
		return line, nil
	}
	request, tool, given := membersOf(line), call.Params.Name, call.Params.Arguments
	params := membersOf(request["params"])
	switch {
	case tool == "search" || tool == "brief" || tool == "read" && lesson.Is(cleanPath(given.Path)):
		with(params, "_meta", with(membersOf(params["_meta"]), wire.CheckoutKey, Checkout(ctx, project, notices)))
	case tool == "remember" || tool == "revise" && given.Verdict != wire.Retire:
		cited, err := given.cite(ctx, project)
		if err != nil {
			return nil, err
		}
		with(params, "arguments", with(membersOf(params["arguments"]), "sources", append([]gitshelf.LessonSource{}, cited...)))
	default:
		return line, nil
	}
	return json.Marshal(with(request, "params", params))
}

// Checkout says how the code at hand compares with what lessons cite. A failure is only
// a notice, since an answer without marks is better than none.
func Checkout(ctx context.Context, project api.Project, notices io.Writer) *wire.Checkout {
	checkout, err := sources.Find(ctx, project).Check(ctx, project)
	if err != nil {
		fmt.Fprintln(notices, "gitshelf-sandbox: not every lesson was checked against the code:", err)
	}
	return checkout
}

func cleanPath(name string) string { return strings.TrimPrefix(path.Clean("/"+name), "/") }

// cite returns the sources to send. For a lesson that exists, it renews those that it has, unless others are given.
func (a lessonArguments) cite(ctx context.Context, project api.Project) ([]gitshelf.LessonSource, error) {
	code, text := sources.Find(ctx, project), textfile.WithLF(a.Text)+"\n"+a.Title
	var given []gitshelf.LessonSource
	for _, source := range a.Sources {
		given = append(given, gitshelf.LessonSource(source))
	}
	if a.Verdict == "" || len(given) > 0 {
		return code.Cite(ctx, given, text)
	}
	present, err := readLesson(ctx, project, a.Path)
	if err != nil || present == "" {
		return nil, err
	}
	if a.Verdict == wire.Confirm {
		text = present
	}
	// A correction often starts from the file as it was read, old versions and all.
	matter, rest := lesson.Split(text)
	if len(matter.Sources) == 0 {
		matter, _ = lesson.Split(present)
	}
	renewed, err := code.Renew(ctx, matter.Sources)
	if err == nil && len(renewed) == 0 {
		renewed, err = code.Cite(ctx, nil, rest)
	}
	if err == nil && len(renewed) == 0 {
		renewed = []gitshelf.LessonSource{{Path: wire.NoSource}}
	}
	return renewed, err
}

// readLesson returns "" if there is no such lesson, which the server will say.
func readLesson(ctx context.Context, project api.Project, name string) (text string, err error) {
	for _, candidate := range slices.DeleteFunc(lesson.Candidates(lesson.Unnamed, name), func(name string) bool { return !lesson.Is(name) }) {
		err = project.Do(ctx, api.Request{Method: "GET", Path: (&url.URL{Path: "/files/" + candidate}).EscapedPath()}, func(body io.Reader) error {
			content, err := io.ReadAll(body)
			text, _ = textfile.Decode(content)
			return err
		})
		if !errors.Is(err, gitshelf.ErrNotFound) {
			return textfile.WithLF(text), err
		}
	}
	return "", nil
}
