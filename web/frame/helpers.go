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
	"github.com/gitshelf/gitshelf/web/advice"
	"github.com/gitshelf/gitshelf/web/paths"
)

// helpers are the functions of every template:
//
//	url                            the builders of package paths
//	icon NAME                      one of icons, below
//	ago TIME                       "3 hours ago" or "in 2 days", exact on hover
//	actor PROJECT ACTOR            the person, the demand as a link, and the agent
//	person PERSON, avatar NAME     a name with its initial; the initial alone
//	command TEXT                   text to copy, with its button
//	empty ICON TITLE TEXT COMMAND… what stands in for an empty list
//	pager PAGER, tabs LINKS        links below a list; a row of tabs
//	quote WORD                     one word of a shell command
//	advice FIX                     a fix that names the page's fields and buttons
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
		"short": func(id string) string { return id[:min(len(id), 7)] }, "sentence": sentence, "advice": advice.ForPage,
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
	return humanize.Comma(n) + " " + noun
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

// sentence capitalises a refusal, unless it starts with a name such as acme/app.
func sentence(text string) string {
	first, _, _ := strings.Cut(text, " ")
	if first == "" || first == "git" || first == "gitshelf" || strings.ContainsFunc(first, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// ring is the outline that several icons share.
const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z"

// icons are strokes on a grid of 16.
var icons = map[string]string{
	"agent":    "M4 5.5h8a1.5 1.5 0 0 1 1.5 1.5v5A1.5 1.5 0 0 1 12 13.5H4A1.5 1.5 0 0 1 2.5 12V7A1.5 1.5 0 0 1 4 5.5zM8 5.5v-3M6 9v1M10 9v1",
	"alert":    "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
	"back":     "M13 8H3M7 4L3 8l4 4",
	"box":      "M8 1.75l5.5 3v6.5l-5.5 3-5.5-3v-6.5zM2.5 4.75l5.5 3 5.5-3M8 7.75v6.5",
	"branch":   "M4.5 2v8.5M4.5 10.5a1.75 1.75 0 1 0 0 3.5a1.75 1.75 0 0 0 0-3.5zM11.5 2.5a1.75 1.75 0 1 0 0 3.5a1.75 1.75 0 0 0 0-3.5zM11.5 6c0 3-7 1.5-7 4.5",
	"check":    "M3 8.5l3.25 3.25L13 4.5",
	"clock":    ring + "M8 4.75V8l2.25 1.5",
	"code":     "M5 4.5L1.5 8 5 11.5M11 4.5L14.5 8 11 11.5",
	"commit":   "M8 5.25a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 0 0 0-5.5zM1 8h4.25M10.75 8H15",
	"conflict": "M9 1.5L3.5 9H8l-1 5.5L12.5 7H8z",
	"copy":     "M6.5 5.5h6a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1h-6a1 1 0 0 1-1-1v-6a1 1 0 0 1 1-1zM2.5 10.5v-7a1 1 0 0 1 1-1h7",
	"demand":   ring + "M8 6.5a1.5 1.5 0 1 0 0 3a1.5 1.5 0 0 0 0-3z",
	"done":     ring + "M5.5 8.25l1.75 1.75 3.25-3.75",
	"down":     "M4 6l4 4 4-4",
	"download": "M8 2v8M4.75 7L8 10.25 11.25 7M2.5 13.5h11",
	"edit":     "M11 2.25L13.75 5l-8 8-3.5.75.75-3.5zM9.25 4L12 6.75",
	"file":     "M4 1.75h5L13 5.5v7.75a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1V2.75a1 1 0 0 1 1-1zM9 2v3.75h3.75",
	"folder":   "M1.75 3.75a1 1 0 0 1 1-1H6l1.5 2h5.75a1 1 0 0 1 1 1v6.5a1 1 0 0 1-1 1H2.75a1 1 0 0 1-1-1z",
	"history":  "M2.25 8a5.75 5.75 0 1 0 1.75-4.1L2 5.75M2 2.5v3.25h3.25M8 5.25V8l2 1.25",
	"image":    "M2 3h12v10H2zM2 11l3.5-3.5L11 13M10.75 6.25v.01",
	"inbox":    "M1.75 9L3.75 3h8.5l2 6v3a1 1 0 0 1-1 1H2.75a1 1 0 0 1-1-1zM1.75 9H5.5l1 1.75h3l1-1.75h3.75",
	"info":     ring + "M8 7.5V11M8 5v.01",
	"key":      "M10.5 2a3.5 3.5 0 1 0 0 7a3.5 3.5 0 0 0 0-7zM8 8l-5.75 5.75M4 12l1.75 1.75",
	"lesson":   "M5.75 11c0-1.75-2-2.25-2-5a4.25 4.25 0 0 1 8.5 0c0 2.75-2 3.25-2 5zM6.25 13.75h3.5",
	"link":     "M6 10l4-4M7 4l1-1a3.5 3.5 0 0 1 5 5l-1 1M9 12l-1 1a3.5 3.5 0 0 1-5-5l1-1",
	"list":     "M5.5 4H14M5.5 8H14M5.5 12H14M2.25 4v.01M2.25 8v.01M2.25 12v.01",
	"lock":     "M3.25 7h9.5v7h-9.5zM5.25 7V4.75a2.75 2.75 0 0 1 5.5 0V7",
	"mirror":   "M2.25 7a5.75 5.75 0 0 1 10.5-2.25M13.25 1.75v3.25H10M13.75 9a5.75 5.75 0 0 1-10.5 2.25M2.75 14.25V11H6",
	"person":   "M8 2a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 0 0 0-5.5zM2.75 14c.25-5.5 10.25-5.5 10.5 0",
	"plus":     "M8 3v10M3 8h10",
	"pulse":    "M1 8h3l2-5.5 4 11L12 8h3",
	"revert":   "M5.5 2.5l-3 3 3 3M2.5 5.5h7a4 4 0 0 1 0 8H6",
	"right":    "M6 4l4 4-4 4",
	"search":   "M7 2.25a4.75 4.75 0 1 0 0 9.5a4.75 4.75 0 0 0 0-9.5zM10.5 10.5L14 14",
	"settings": "M2 4.5h7M12.5 4.5H14M2 11.5h1.5M7 11.5h7M10.75 2.75a1.75 1.75 0 1 0 0 3.5a1.75 1.75 0 0 0 0-3.5zM5.25 9.75a1.75 1.75 0 1 0 0 3.5a1.75 1.75 0 0 0 0-3.5z",
	"shelf":    "M1.5 13.75h13M3.25 11.25v-8.5M6.75 11.25v-6.5M9.75 3.75l2.75 7.5",
	"shield":   "M8 1.75l5.25 1.75v4c0 3.5-2.25 5.5-5.25 6.75C5 13 2.75 11 2.75 7.5v-4zM5.75 8l1.5 1.5 3-3.25",
	"trash":    "M2.5 4.25h11M6 4V2h4v2M4 4.5l.75 9.5h6.5L12 4.5",
	"webhook":  "M14 2L1.75 7l5 2.25L9 14.25zM6.75 9.25L14 2",
	"x":        "M4 4l8 8M12 4l-8 8",
}

func icon(name string) (template.HTML, error) {
	strokes, ok := icons[name]
	if !ok {
		return "", fmt.Errorf("there is no icon %q", name)
	}
	return template.HTML(`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="` + strokes + `"/></svg>`), nil
}
