// Command gitshelf-sandbox is the helper inside a sandbox. It is mounted into
// any image, so it is small and static.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/gitshelf/gitshelf/internal/credential"
	"github.com/gitshelf/gitshelf/internal/version"
)

const usage = `Usage:
  gitshelf-sandbox ` + credential.Usage + `
  gitshelf-sandbox version

credential is a git credential helper. It reads the token file at every use and
answers only for the server at URL.

  --url URL          default $` + credential.URLVariable + `
  --token-file FILE  default $` + credential.TokenFileVariable + `, else ` + credential.DefaultTokenFile + `

Example:
  git config credential.https://git.example.helper \
    '!gitshelf-sandbox credential --url https://git.example'
`

func main() {
	switch err := run(os.Args[1:]); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage)
	case err != nil:
		fmt.Fprintln(os.Stderr, "gitshelf-sandbox:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return flag.ErrHelp
	}
	switch args[0] {
	case "credential":
		return credential.Run(args[1:], os.Stdin, os.Stdout)
	case "version", "--version":
		fmt.Println("gitshelf-sandbox", version.String())
		return nil
	case "help", "--help", "-h":
		return flag.ErrHelp
	}
	return fmt.Errorf("unknown command %q\nfix: see gitshelf-sandbox --help", args[0])
}
