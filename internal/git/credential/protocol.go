package credential

import (
	"bufio"
	"fmt"
	"io"
	"net/url"
	"strings"
)

// Request is what git tells a helper.
type Request struct {
	// Server has the scheme and host that the password is for.
	Server url.URL
	// Password comes with store and erase.
	Password string
}

// ReadRequest reads git's side of one call.
func ReadRequest(stdin io.Reader) (Request, error) {
	var request Request
	lines := bufio.NewScanner(stdin)
	for lines.Scan() && lines.Text() != "" {
		switch key, value, _ := strings.Cut(lines.Text(), "="); key {
		case "protocol":
			request.Server.Scheme = lowerASCII(value)
		case "host":
			request.Server.Host = value
		case "password":
			request.Password = value
		}
	}
	if err := lines.Err(); err != nil {
		return Request{}, fmt.Errorf("read git's request: %w", err)
	}
	return request, nil
}

// Reply gives git the token. Given a failure instead, it returns that and stops
// git, which would go on to prompt, and so hang an agent.
func Reply(stdout io.Writer, token string, failure error) error {
	if failure != nil {
		fmt.Fprintln(stdout, "quit=1")
		return failure
	}
	_, err := fmt.Fprintf(stdout, "username=gitshelf\npassword=%s\n", token)
	return err
}
