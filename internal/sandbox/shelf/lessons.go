package shelf

import (
	"context"
	"errors"
	"flag"
	"io"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/base/wire"
)

// The command lines of Remember and Lesson.
const (
	RememberUsage = "remember [--title TITLE] [--source PATH]... [--supersedes LESSON]... TEXT..."
	LessonUsage   = "lesson confirm|correct|retire LESSON [--source PATH]... [--title TITLE] [TEXT...]"
)

const rememberHelp = `Save a lesson for later agents, as a new file in memory/. It lands at once, and
reaches this clone at the next sync. With - as TEXT, it is read from stdin.

  --source PATH        code that it depends on; it is marked stale when that changes.
                       The default is what the text names, and "none" cites nothing
  --supersedes LESSON  an older lesson that it replaces, such as memory/flaky-test.md`

const lessonHelp = `Settle a lesson that is marked stale, or that you found to be wrong.

  confirm  it still holds; record its code as you have it now
  correct  the same, and replace its text with TEXT, or with stdin for -
  retire   remove it; it stays in history

For confirm and retire, TEXT is the reason.

  --source PATH  its code, if that is no longer the same files`

// listFlag collects the values of a flag that may be repeated.
func listFlag(flags *flag.FlagSet, name string) *[]string {
	values := &[]string{}
	flags.Func(name, "", func(value string) error {
		if strings.TrimSpace(value) == "" {
			return errors.New("it is empty")
		}
		*values = append(*values, value)
		return nil
	})
	return values
}

func sourcesAt(paths []string) []gitshelf.LessonSource {
	sources := make([]gitshelf.LessonSource, len(paths))
	for i, name := range paths {
		sources[i].Path = name
	}
	return sources
}

// Remember is the command that lands a lesson.
func Remember(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("remember", flag.ContinueOnError)
	title, sources, supersedes := flags.String("title", "", ""), listFlag(flags, "source"), listFlag(flags, "supersedes")
	words, helped, err := parseWords(flags, args, RememberUsage, rememberHelp, stdout)
	if helped || err != nil {
		return err
	}
	text, err := lessonText(words, stdin, RememberUsage)
	if err != nil {
		return err
	}
	arguments := map[string]any{"title": *title, "text": text, "sources": sourcesAt(*sources), "supersedes": *supersedes}
	return callTool(ctx, "remember", arguments, stdout, stderr)
}

// Lesson is the command that confirms, corrects or retires one.
func Lesson(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("lesson", flag.ContinueOnError)
	title, sources := flags.String("title", "", ""), listFlag(flags, "source")
	words, helped, err := parseWords(flags, args, LessonUsage, lessonHelp, stdout)
	switch {
	case helped || err != nil:
		return err
	case len(words) < 2:
		return misused("give the verdict, and then the lesson's path", LessonUsage)
	}
	arguments := map[string]any{"verdict": words[0], "path": words[1], "title": *title, "sources": sourcesAt(*sources)}
	if wire.Verdict(words[0]) != wire.Correct {
		arguments["reason"] = strings.Join(words[2:], " ")
	} else if arguments["text"], err = lessonText(words[2:], stdin, LessonUsage); err != nil {
		return err
	}
	return callTool(ctx, "revise", arguments, stdout, stderr)
}

func lessonText(words []string, stdin io.Reader, usage string) (_ string, err error) {
	content := []byte(strings.Join(words, " "))
	if string(content) == "-" {
		if content, err = io.ReadAll(stdin); err != nil {
			return "", err
		}
	}
	text, isText := textfile.Decode(content)
	switch {
	case !isText:
		return "", refusal.Invalid("the lesson is not UTF-8 text").Fix("convert it, as with: iconv -f ENCODING -t UTF-8")
	case strings.TrimSpace(text) == "":
		return "", misused("the lesson is empty", usage)
	}
	return text, nil
}
