package frame

import (
	"fmt"
	"hash/crc32"
	"html/template"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gitshelf/gitshelf"
	"github.com/gitshelf/gitshelf/gitserver/internal/web/paths"
	"github.com/gitshelf/gitshelf/internal/shell"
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
		"quote": shell.Quote, "bytes": anyInteger(Bytes), "number": anyInteger(Number), "count": count,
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

func relative(t, now time.Time) string {
	switch distance := now.Sub(t); {
	case distance.Abs() > 30*day:
		return t.Format("2 Jan 2006")
	case distance >= time.Minute:
		return Span(distance) + " ago"
	case distance < -5*time.Second: // Replicas' clocks differ a little.
		return "in " + Span(-distance)
	}
	return "just now"
}

const day = 24 * time.Hour

// Span is a duration in its largest unit, such as "3 hours".
func Span(d time.Duration) string {
	switch {
	case d >= day:
		return Count(int64(d.Round(day)/day), "day")
	case d >= time.Hour:
		return Count(int64(d.Round(time.Hour)/time.Hour), "hour")
	case d >= time.Minute:
		return Count(int64(d/time.Minute), "minute")
	}
	return Count(int64(d/time.Second), "second")
}

// Count is a number with its noun, whose plural ends in s.
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Number groups digits in threes.
func Number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Bytes is a size such as "1.5 MiB".
func Bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024; size /= 1024 {
		unit++
	}
	return fmt.Sprintf("%s %ciB", strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0"), "KMGTPE"[unit])
}

// anyInteger lets a template pass an int, as len gives, as well as an int64.
func anyInteger(format func(int64) string) func(reflect.Value) string {
	return func(n reflect.Value) string { return format(n.Int()) }
}

func count(n reflect.Value, noun string) string { return Count(n.Int(), noun) }

// sentence capitalises a refusal, unless it starts with a name such as acme/app.
func sentence(text string) string {
	first, _, _ := strings.Cut(text, " ")
	if first == "" || first == "git" || first == "gitshelf" || strings.ContainsFunc(first, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
