package cockpit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// watcher notes what no page may do: log an error, break the content security
// policy, open an alert, or ask another server for anything. It agrees to
// every question that a page asks.
type watcher struct {
	mu      sync.Mutex
	origins []string
	// pages are the requests for whole pages, whose status the tab checks itself.
	pages map[network.RequestID]bool
	noted []string
	asked []string
}

func newWatcher(server string) *watcher {
	return &watcher{origins: []string{server}, pages: map[network.RequestID]bool{}}
}

// allow lets the tab go to another of the test's servers.
func (w *watcher) allow(origin string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.origins = append(w.origins, origin)
}

func (w *watcher) watch(ctx context.Context) error {
	return chromedp.Listen(ctx, func(event any) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if fault := w.judge(event); fault != "" {
			w.noted = append(w.noted, fault)
		}
		if dialog, ok := event.(*page.EventJavascriptDialogOpening); ok {
			w.asked = append(w.asked, dialog.Message)
			go func() {
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
			}()
		}
	})
}

func (w *watcher) judge(event any) (fault string) {
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		w.pages[event.RequestID] = event.Type == "Document"
		within := func(origin string) bool { return strings.HasPrefix(event.Request.URL, origin+"/") }
		// The browser's own controls draw with data: images.
		if !slices.ContainsFunc(w.origins, within) && !strings.HasPrefix(event.Request.URL, "data:") {
			return "a request left the server: " + event.Request.URL
		}
	case *log.EventEntryAdded:
		if entry := event.Entry; entry.Level == "error" && !w.pages[entry.NetworkRequestID] {
			return "the browser logged: " + entry.Text + " " + entry.URL
		}
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("a script threw: %+v", event.ExceptionDetails.Exception)
	case *runtime.EventConsoleAPICalled:
		if event.Type == "error" || event.Type == "assert" {
			return "a script logged an error"
		}
	case *page.EventJavascriptDialogOpening:
		if event.Type == "alert" {
			return "a page opened an alert: " + event.Message
		}
	}
	return ""
}

// faults returns what was noted since the last call.
func (w *watcher) faults() (noted []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	noted, w.noted = w.noted, nil
	return noted
}

// questions are those that pages have asked.
func (w *watcher) questions() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.asked)
}
