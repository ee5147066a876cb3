package webtest

import (
	"cmp"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/gitshelf/gitshelf/web/frame"
)

// Visitor keeps cookies and follows redirects, as a browser does.
type Visitor struct {
	Client *http.Client
	server *Server
}

// Visitor returns someone who is not signed in.
func (s *Server) Visitor() *Visitor {
	return &Visitor{server: s, Client: &http.Client{Transport: s.Web.Client().Transport, Jar: must(cookiejar.New(nil))(s.t)}}
}

// Request builds what a page of the cockpit would send to a link. A POST's
// fields are given as name and value in turn.
func (v *Visitor) Request(method, link string, fields ...string) *http.Request {
	v.server.t.Helper()
	form := url.Values{}
	for i := 0; i+1 < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	request := must(http.NewRequestWithContext(v.server.t.Context(), method, v.server.Web.URL+link, strings.NewReader(form.Encode())))(v.server.t)
	request.Header.Set("Accept", "text/html")
	request.Header.Set("Sec-Fetch-Site", "same-origin")
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return request
}

// Get opens a link.
func (v *Visitor) Get(link string) *Page {
	v.server.t.Helper()
	return v.Send(v.Request(http.MethodGet, link))
}

// Post sends fields, given as name and value in turn.
func (v *Visitor) Post(link string, fields ...string) *Page {
	v.server.t.Helper()
	return v.Send(v.Request(http.MethodPost, link, fields...))
}

// Send reads the answer to a request.
func (v *Visitor) Send(request *http.Request) *Page {
	t := v.server.t
	t.Helper()
	response, err := v.Client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body := string(must(io.ReadAll(response.Body))(t))
	return &Page{visitor: v, Status: response.StatusCode, Header: response.Header, Link: response.Request.URL.RequestURI(), Body: body}
}

// Page is a whole answer.
type Page struct {
	Status int
	Header http.Header
	// Link is where the redirects ended.
	Link, Body string

	visitor *Visitor
	parsed  *goquery.Document
}

// Find selects elements by CSS.
func (p *Page) Find(selector string) *goquery.Selection {
	if p.parsed == nil {
		p.parsed = must(goquery.NewDocumentFromReader(strings.NewReader(p.Body)))(p.visitor.server.t)
	}
	return p.parsed.Find(selector)
}

// Text is that of the selected elements, with each run of white space as one space.
func (p *Page) Text(selector string) string {
	return strings.Join(strings.Fields(p.Find(selector).Text()), " ")
}

// Want checks the status, and that an HTML page has nothing that the content
// security policy would block.
func (p *Page) Want(status int) *Page {
	t := p.visitor.server.t
	t.Helper()
	if p.Status != status {
		t.Fatalf("%s: status %d, want %d: %s\n%s", p.Link, p.Status, status, cmp.Or(p.Text("main"), p.Body), p.visitor.server.faults())
	}
	const active = ".hostile, style, [style], script:not([src]), [onerror], [onclick], [onload], [href^='javascript:']"
	if strings.HasPrefix(p.Header.Get("Content-Type"), "text/html") && p.Find(active).Length() > 0 {
		t.Fatalf("%s has %s", p.Link, must(goquery.OuterHtml(p.Find(active)))(t))
	}
	return p
}

// WantText checks that the page's main part says each of these.
func (p *Page) WantText(texts ...string) *Page {
	t := p.visitor.server.t
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.Text("main"), text) {
			t.Fatalf("%s (status %d) lacks %q: %s\n%s", p.Link, p.Status, text, p.Text("main"), p.visitor.server.faults())
		}
	}
	return p
}

// Submit sends the one form that the selector picks, with the values that it
// shows but for the given fields. Each call is a submission of its own, unless
// they include frame.SubmissionField.
func (p *Page) Submit(selector string, fields ...string) *Page {
	t := p.visitor.server.t
	t.Helper()
	form := p.Find(selector)
	if form.Length() != 1 || !form.Is("form[method=post]") {
		t.Fatalf("%s has %d of %s, want one form: %s", p.Link, form.Length(), selector, p.Text("main"))
	}
	var shown []string
	for _, field := range form.Find("input[name], textarea[name], select[name]").EachIter() {
		if !field.Is("[type=checkbox], [type=radio]") || field.Is("[checked]") {
			shown = append(shown, field.AttrOr("name", ""), valueOf(field))
		}
	}
	shown = append(shown, frame.SubmissionField, rand.Text())
	return p.visitor.Post(form.AttrOr("action", p.Link), append(shown, fields...)...)
}

func valueOf(field *goquery.Selection) string {
	if field.Is("select") {
		if chosen := field.Find("option[selected]"); chosen.Length() > 0 {
			return valueOf(chosen)
		}
		return valueOf(field.Find("option").First())
	}
	return field.AttrOr("value", field.Text())
}

// faults are the log's errors, which say why a page failed.
func (s *Server) faults() (lines string) {
	for line := range strings.Lines(s.Log.String()) {
		if strings.Contains(line, `"level":"ERROR"`) {
			lines += line
		}
	}
	return lines
}
