package docker

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gitshelf/gitshelf/internal/sandbox/container"
)

// maxLineBytes is under the 64 KiB that docker allows a line of an env file.
const maxLineBytes = 60 << 10

var plainName = regexp.MustCompile(`^\w+=`)

// variables reach docker without being on its command line, which every user of
// the machine can read. All are NAME=VALUE pairs.
type variables struct {
	// lines go through a pipe, as an env file.
	lines []string
	// carried do not fit on such a line. They go in docker's own environment.
	carried []string
}

// newVariables sorts a process's own variables, which override those of its container.
func newVariables(ofContainer, own []string) (v variables) {
	for i, pair := range own {
		name, _, _ := strings.Cut(pair, "=")
		isNamesake := func(other string) bool { return strings.HasPrefix(other, name+"=") }
		overridesCarried := slices.ContainsFunc(ofContainer, func(other string) bool { return isNamesake(other) && !fitsOnALine(other) })
		switch {
		case slices.ContainsFunc(own[i+1:], isNamesake):
		case fitsOnALine(pair) && !overridesCarried:
			v.lines = append(v.lines, pair)
		case strings.HasPrefix(name, "GITSHELF_"): // Such a name means nothing to docker.
			v.carried = append(v.carried, pair)
		default:
			v.carried = append(v.carried, container.CarriedPrefix+pair)
		}
	}
	return v
}

func fitsOnALine(pair string) bool {
	return plainName.MatchString(pair) && len(pair) <= maxLineBytes && utf8.ValidString(pair) && !strings.ContainsAny(pair, "\r\n")
}

func (v variables) args() (args []string) {
	if len(v.lines) > 0 {
		args = append(args, "--env-file", "/dev/fd/3")
	}
	for _, pair := range v.carried {
		name, _, _ := strings.Cut(pair, "=")
		args = append(args, "--env", name)
	}
	return args
}

// giveTo prepares a command that has the args. release is for when it has ended.
func (v variables) giveTo(cmd *exec.Cmd) (release func(), err error) {
	file, toFile, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.WriteString(toFile, strings.Join(v.lines, "\n")) // fails if docker does
		_ = toFile.Close()
	}()
	cmd.ExtraFiles, cmd.Env = []*os.File{file}, append(os.Environ(), v.carried...)
	return func() { _ = file.Close() }, nil
}
