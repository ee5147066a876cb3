package frame

import (
	"fmt"
	"hash/crc32"
	"html/template"
	"reflect"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/internal/base/shell"
	"github.com/gitshelf/gitshelf/web/paths"
)

// helpers are the functions of every template:
//
//	url                            the builders of package paths
//	icon NAME                      one of icons.go
//	ago TIME                       "3 hours ago" or "in 2 days", exact on hover
//	actor PROJECT ACTOR            the person, the demand as a link, and the agent
//	person PERSON, avatar NAME     a name with its initial; the initial alone
//	command TEXT                   text to copy, with its button
//	empty ICON TITLE TEXT COMMAND… what stands in for an empty list
//	pager PAGER, tabs LINKS        links below a list; a row of tabs
//	quote WORD                     one word of a shell command
//	bytes N, number N, count N NOUN, short ID, sentence TEXT
func (s *Site) helpers() template.FuncMap {
	funcs := s.plainHelpers()
	funcs["person"] = func(person gitshelf.Person) (template.HTML, error) { return s.part("person", person) }
	funcs["command"] = func(text string) (template.HTML, error) { return s.part("command", text) }
	funcs["pager"] = func(pager Pager) (template.HTML, error) { return s.part("pager", pager) }
	funcs["tabs"] = func(links []Link) (template.HTML, error) { return s.part("tabs", links) }
	funcs["actor"] = func(project string, actor gitshelf.Actor) (template.HTML, error) {
		return s.part("actor", actorPart{Actor: actor, Project: project})
	}
	funcs["empty"] = func(icon, title, text string, commands ...string) (template.HTML, error) {
		return s.part("empty", emptyPart{Icon: icon, Title: title, Text: text, Commands: commands})
	}
	return funcs
}

func (s *Site) plainHelpers() template.FuncMap {
	return template.FuncMap{
		"url": func() paths.URLs { return s.URL }, "icon": icon, "ago": ago, "avatar": avatar,
		"quote": shell.Quote, "bytes": anyInteger(Bytes), "number": anyInteger(humanize.Comma), "count": count,
		"short": func(id string) string { return id[:min(len(id), 7)] }, "sentence": sentence,
	}
}

type actorPart struct {
	gitshelf.Actor
	Project string
}

type emptyPart struct {
	Icon, Title, Text string
	Commands          []string
}

func (s *Site) parseParts() *template.Template {
	return template.Must(template.New("").Funcs(s.plainHelpers()).ParseFS(files, "templates/helpers.html"))
}

func (s *Site) part(name string, data any) (template.HTML, error) {
	var html strings.Builder
	err := s.parts().ExecuteTemplate(&html, name, data)
	return template.HTML(html.String()), err
}

const avatarHues = 8

func avatar(name string) template.HTML {
	initial := "?"
	if at := strings.IndexFunc(name, unicode.IsLetter); at >= 0 {
		initial = strings.ToUpper(string([]rune(name[at:])[0]))
	}
	hue := crc32.ChecksumIEEE([]byte(name)) % avatarHues
	return template.HTML(fmt.Sprintf(`<span class="avatar hue-%d" aria-hidden="true" data-initial="%s"></span>`, hue, initial))
}

func ago(t time.Time) template.HTML {
	if t.IsZero() {
		return "never"
	}
	t = t.UTC()
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s">%s</time>`,
		t.Format(time.RFC3339), t.Format("2 Jan 2006, 15:04:05 UTC"), relative(t, time.Now())))
}

// anyInteger lets a template pass an int, as len gives, as well as an int64.
func anyInteger(format func(int64) string) func(reflect.Value) string {
	return func(n reflect.Value) string { return format(n.Int()) }
}

func count(n reflect.Value, noun string) string { return Count(n.Int(), noun) }
