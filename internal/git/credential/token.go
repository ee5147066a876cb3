package credential

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/textfile"
)

// maxTokenBytes is far above any token, and stops a wrong path from being read whole.
const maxTokenBytes = 1 << 20

// LooksLikeToken spots a token that was given in place of an id or an address,
// from where it would reach a URL, and then logs.
func LooksLikeToken(text string) bool {
	const jwtPrefix = "eyJ"
	return strings.HasPrefix(text, gitshelf.PersonalTokenPrefix) || strings.HasPrefix(text, gitshelf.ServiceTokenPrefix) ||
		strings.HasPrefix(text, jwtPrefix) && strings.Count(text, ".") == 2
}

// ReadToken returns the token in a file, without what editors add around it.
func ReadToken(path string) (string, error) {
	content, err := readStart(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the token file %q does not exist", path)
	}
	if err != nil {
		return "", fmt.Errorf("read the token file: %w", err)
	}
	token, err := CleanToken(string(content))
	if err != nil {
		return "", fmt.Errorf("the token file %q %w", path, err)
	}
	return token, nil
}

func readStart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxTokenBytes+1))
}

// CleanToken decodes what a file, a pipe or a Secret held, and drops the white
// space around it. It refuses what could not go in a header or on one line of
// git's protocol. The error reads on from the name of the place that held the text.
func CleanToken(saved string) (string, error) {
	text, isText := textfile.Decode([]byte(saved))
	token := strings.TrimSpace(text)
	switch {
	case !isText:
		return "", errors.New("is not UTF-8 text")
	case token == "":
		return "", errors.New("is empty")
	case len(saved) > maxTokenBytes || strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r == 0x7f }):
		return "", errors.New("holds something other than one token on one line")
	}
	return token, nil
}
