package forge

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strings"

	"github.com/gitshelf/gitshelf/internal/base/privateca"
	"github.com/gitshelf/gitshelf/internal/base/systemca"
	"github.com/gitshelf/gitshelf/internal/git"
)

const caVariable = "GITSHELF_CA_FILE"

// authorities returns those that the remote has beside the system's.
func (r Remote) authorities() (private []privateca.Authority, _ error) {
	if file := cmp.Or(r.CAFile, os.Getenv(caVariable)); file != "" {
		certificates, err := privateca.Read(file)
		if err != nil {
			return nil, &Error{Message: "no certificate can be read from " + file, Fix: "point " + caVariable + " at the authority's certificate in PEM form, or unset it"}
		}
		private = append(private, certificates)
	}
	if len(r.Credential.CA) > 0 {
		if !privateca.Authority(r.Credential.CA).HasCertificate() {
			return nil, &Error{Message: "the credential's ca.crt holds no certificate", Fix: "put the authority's certificate there in PEM form"}
		}
		private = append(private, r.Credential.CA)
	}
	return private, nil
}

// HTTPClient trusts what git would, and takes the same proxies. The caller closes its idle connections.
func (r Remote) HTTPClient() (*http.Client, error) {
	private, err := r.authorities()
	return &http.Client{Transport: privateca.Transport(privateca.Roots(private...))}, err
}

// trust makes a bundle of all the authorities, since git takes a file in place
// of the system's.
func (a *access) trust(r Remote) error {
	private, err := r.authorities()
	if err != nil || len(private) == 0 && os.Getenv("SSL_CERT_FILE") == "" {
		return err
	}
	var all []byte
	for _, certificates := range private {
		all = append(append(all, certificates...), '\n')
	}
	bundle, err := a.write("ca.pem", append(all, systemca.Read()...))
	a.env = append(a.env, "GIT_SSL_CAINFO="+bundle)
	// git reads a folder of authorities too. It takes one, where the variable may list several.
	if info, err := os.Stat(os.Getenv("SSL_CERT_DIR")); err == nil && info.IsDir() {
		a.env = append(a.env, "GIT_SSL_CAPATH="+os.Getenv("SSL_CERT_DIR"))
	}
	return err
}

// trustFolders gives git the user's own safe.directory settings, and no other. They go
// in a file, since git passes no variable of settings on to a local upload-pack.
func (a *access) trustFolders(ctx context.Context) error {
	var listing, config strings.Builder
	// Outside any repository, git reads only the user's and the system's files. With none set, it fails.
	_ = git.Command{Dir: "/", Args: []string{"config", "--null", "--type=path", "--get-all", "safe.directory"}, Stdout: &listing}.RunAsUser(ctx)
	for folder := range strings.SplitAfterSeq(listing.String(), "\x00") {
		if folder, ok := strings.CutSuffix(folder, "\x00"); ok {
			config.WriteString(git.Setting{Key: "safe.directory", Value: folder}.Lines())
		}
	}
	file, err := a.write("config", []byte(config.String()))
	a.env = append(a.env, "GIT_CONFIG_GLOBAL="+file)
	return err
}
