package pr

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/refusal"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
	"github.com/gitshelf/gitshelf/internal/sandbox"
)

// Usage is the command's line in the helper's help.
const Usage = "pr open|show|comment [FLAGS]"

const help = `Usage:
  gitshelf-sandbox pr open [--title TITLE] [--body TEXT | --body-file FILE]
  gitshelf-sandbox pr show
  gitshelf-sandbox pr comment [--reply-to ID] (TEXT... | --body TEXT | --body-file FILE)

Work on the pull request of this sandbox's branch. Nothing here can merge or approve it.

open opens it, once git push has published the branch. If it is open already, it gets
the title or body that you give. show prints its state, checks and comments, each with
the ID that --reply-to takes.

  --slot SLOT  by default the one that you are in, or else the only one
  --json       print JSON

With - as FILE or TEXT, the text is read from stdin.
`

// Run is the helper's command.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout io.Writer) error {
	line, err := parse(args, stdin)
	if errors.Is(err, flag.ErrHelp) {
		_, err = io.WriteString(stdout, help)
		return err
	}
	if err != nil {
		return err
	}
	spec, err := sandbox.Load()
	if err != nil {
		return err
	}
	if line.slot == "" {
		line.slot = slotHere(spec)
	}
	result, err := ask(ctx, spec, line.slot, line.Request)
	switch {
	case err != nil:
	case line.asJSON:
		err = json.NewEncoder(stdout).Encode(result)
	default:
		_, err = io.WriteString(stdout, result.describe(line.Action))
	}
	return err
}

type commandLine struct {
	Request
	slot   string
	asJSON bool
}

func misused(format string, args ...any) error {
	return refusal.Invalid(format, args...).Fix("see gitshelf-sandbox pr --help")
}

func parse(args []string, stdin io.Reader) (line commandLine, err error) {
	if len(args) == 0 || args[0] == "help" || args[0] == "--help" || args[0] == "-h" {
		return line, flag.ErrHelp
	}
	var file string
	flags := flag.NewFlagSet("pr", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&line.slot, "slot", "", "")
	flags.BoolVar(&line.asJSON, "json", false, "")
	switch line.Action = Action(args[0]); line.Action {
	case Open:
		flags.StringVar(&line.Title, "title", "", "")
	case Comment:
		flags.StringVar(&line.ReplyTo, "reply-to", "", "")
	case Show:
	default:
		return line, refusal.Invalid("pr has no command %.40q", args[0]).Fix("use open, show or comment; only a person merges, approves or closes")
	}
	if line.Action != Show {
		flags.StringVar(&line.Body, "body", "", "")
		flags.StringVar(&file, "body-file", "", "")
	}
	words, err := parseAmongWords(flags, args[1:])
	switch {
	case errors.Is(err, flag.ErrHelp):
		return line, err
	case err != nil:
		return line, misused("%v", err)
	case words != "" && line.Action != Comment:
		return line, misused("pr %s takes only flags, as it is always about this branch's pull request", line.Action)
	case words != "" && line.Body+file != "":
		return line, misused("the text is given twice")
	case words == "-":
		file = words
	default:
		line.Body += words
	}
	line.Body, err = ReadBody(line.Body, file, stdin)
	return line, err
}

// parseAmongWords lets flags follow text, which may itself start with a dash, as a list does.
func parseAmongWords(flags *flag.FlagSet, args []string) (string, error) {
	var words []string
	for len(args) > 0 && args[0] != "--" {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		count := 1
		if !strings.HasPrefix(args[0], "-") || name == "" || strings.ContainsAny(name, " \n") {
			words = append(words, args[0])
		} else {
			if !hasValue && name != "json" {
				count = min(2, len(args))
			}
			if err := flags.Parse(args[:count]); err != nil {
				return "", err
			}
		}
		args = args[count:]
	}
	return strings.Join(append(words, args[min(1, len(args)):]...), " "), nil
}

// maxFileBytes is far over what a forge takes, and keeps a wrong file out of memory.
const maxFileBytes = 1 << 20

// ReadBody returns the text that --body or --body-file gives. The file - is stdin.
func ReadBody(body, file string, stdin io.Reader) (string, error) {
	if file != "" && body != "" {
		return "", refusal.Invalid("the text is given twice").Fix("keep one of --body and --body-file")
	}
	if body == "-" {
		file = body
	}
	from := io.Reader(strings.NewReader(body))
	if file == "-" {
		from = stdin
	} else if file != "" {
		opened, err := os.Open(file)
		if err != nil {
			return "", refusal.Invalid("the text cannot be read: %v", err).Fix("give --body-file a file's path, or - for stdin")
		}
		defer func() { _ = opened.Close() }()
		from = opened
	}
	content, err := io.ReadAll(io.LimitReader(from, maxFileBytes+1))
	if err != nil {
		return "", fmt.Errorf("read the text: %w", err)
	}
	if len(content) > maxFileBytes {
		return "", refusal.Invalid("the text has over 1 MiB").Fix("shorten it, and commit long material to the branch")
	}
	text, isText := textfile.Decode(content)
	if !isText {
		return "", refusal.Invalid("the text is not UTF-8").Fix("convert it, as with: iconv -f ENCODING -t UTF-8")
	}
	return text, nil
}
