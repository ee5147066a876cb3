// Package repourl reads the URLs of git repositories, and tells which of them
// name the same one.
package repourl

import (
	"net/url"
	"strings"
)

// Scheme is how git reaches a repository.
type Scheme string

// The schemes. SSH includes the form user@host:path, and Local both a path and
// a file:// URL.
const (
	HTTPS Scheme = "https"
	HTTP  Scheme = "http"
	SSH   Scheme = "ssh"
	Git   Scheme = "git"
	Local Scheme = "file"
)

var defaultPorts = map[Scheme]string{HTTPS: "443", HTTP: "80", SSH: "22", Git: "9418"}

// URL is a repository's address. Only [Parse] makes one.
type URL struct {
	Scheme Scheme
	User   string
	// Host is in lower case, and has no brackets. It is "" for a local path.
	Host string
	// Port is "" for the scheme's default.
	Port string
	// Path is decoded, and has no trailing slash. Only a local one starts with a slash.
	Path string

	written  string
	password string
}

// String returns the URL as it was written, which is the one to fetch from.
// One that held a password comes without it and its user.
func (u URL) String() string { return u.written }

// GoString keeps the password out of %#v.
func (u URL) GoString() string { return u.written }

// Password returns the secret that the URL was written with, or "". A token in
// the user's place counts as one, and leaves User empty.
func (u URL) Password() string { return u.password }

// HostPort returns the host, with its port unless that is the default.
func (u URL) HostPort() string {
	// Not net.JoinHostPort, since the sandbox's helper may not link package net.
	host := u.Host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if u.Port != "" {
		return host + ":" + u.Port
	}
	return host
}

// HTTPS spells the URL for https, with the same identity. A local path has no
// other spelling, and is returned as it is.
func (u URL) HTTPS() string {
	if u.Scheme == HTTPS || u.Scheme == Local {
		return u.written
	}
	if parts, ok := azureRepository(u); ok {
		return "https://" + azureHost + "/" + escape(parts[0]+"/"+parts[1]+"/_git/"+parts[2])
	}
	return "https://" + u.HostPort() + "/" + escape(u.Path)
}

// SSH is like [URL.HTTPS], for ssh as the user git.
func (u URL) SSH() string {
	if u.Scheme == SSH || u.Scheme == Local {
		return u.written
	}
	if parts, ok := azureRepository(u); ok {
		return "git@" + azureSSHHost + ":v3/" + escape(strings.Join(parts, "/"))
	}
	if path := escape(u.Path); path != u.Path || strings.Contains(path, "@") || u.HostPort() != u.Host {
		return "ssh://git@" + u.HostPort() + "/" + path
	}
	return "git@" + u.Host + ":" + u.Path
}

func escape(path string) string { return (&url.URL{Path: path}).EscapedPath() }
