package markup

import (
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// anchorPrefix keeps a document's ids apart from those of the page around it.
const anchorPrefix = "user-content-"

var lineAnchor = regexp.MustCompile(`^L(\d+)(-L\d+)?$`)

// namedAnchor is the id for a name that a document gives or links to, or "" for none.
func namedAnchor(name string) string {
	if name == "" {
		return ""
	}
	return anchorPrefix + strings.TrimPrefix(strings.ToLower(name), anchorPrefix)
}

// Place says where a document is, and so where its relative links lead.
type Place struct {
	// Folder holds the document.
	Folder string
	// Pages and Raw are the URLs to which a file's path is added, to show it and
	// to get its bytes. Query is added after it, and starts with "?" unless empty.
	Pages, Raw, Query string
}

// link returns the URL of a link's destination, or "" if it must not be followed.
func (p Place) link(destination string) string {
	target, ok := parseDestination(destination)
	switch {
	case !ok:
		return ""
	case target.Scheme == "http" || target.Scheme == "https" || target.Scheme == "mailto":
		return target.String()
	case target.Scheme != "":
		return ""
	case target.Host != "":
		return "https:" + target.String()
	}
	fragment, query := namedAnchor(target.Fragment), p.Query
	if lines := lineAnchor.FindStringSubmatch(target.Fragment); lines != nil && target.Path != "" {
		// The server does not get the fragment, and must choose the page that has the line.
		fragment, query = target.Fragment, "?line="+lines[1]+strings.Replace(p.Query, "?", "&", 1)
	}
	anchor := (&url.URL{Fragment: fragment}).String()
	if target.Path == "" {
		return "#" + strings.TrimPrefix(anchor, "#")
	}
	return p.Pages + p.resolve(target.Path) + query + anchor
}

// image returns the URL of an image in the repository, and "" for any other.
func (p Place) image(destination string) string {
	target, ok := parseDestination(destination)
	if !ok || target.Scheme != "" || target.Host != "" || target.Path == "" {
		return ""
	}
	return p.Raw + p.resolve(target.Path) + p.Query
}

func parseDestination(destination string) (*url.URL, bool) {
	target, err := url.Parse(destination)
	if err != nil {
		target, err = url.Parse(strings.ReplaceAll(destination, "%", "%25"))
	}
	return target, err == nil
}

// resolve returns an escaped path from the root, which it cannot leave.
func (p Place) resolve(name string) string {
	if !strings.HasPrefix(name, "/") {
		name = "/" + p.Folder + "/" + name
	}
	segments := strings.Split(path.Clean(name)[1:], "/")
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return strings.Join(segments, "/")
}

// anchors names headings as GitHub does, and counts the uses of each name.
type anchors map[string]int

func (a anchors) next(heading string) string {
	slug := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			return unicode.ToLower(r)
		}
		return -1
	}, strings.TrimSpace(heading))
	name := slug
	for a[name] > 0 {
		name = slug + "-" + strconv.Itoa(a[slug])
		a[slug]++
	}
	a[name]++
	return anchorPrefix + name
}
