//go:build slow

package report

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"dnslab/internal/analysis"
	"dnslab/internal/record"
)

// look opens every <details>, and says what the page then shows.
const look = `(() => {
	document.querySelectorAll("details").forEach(d => d.open = true);
	const all = selector => [...document.querySelectorAll(selector)];
	return {
		Verdicts: all(".claim > summary .verdict").map(e => e.innerText),
		Images: all("figure img").length,
		Drawn: all("figure img").filter(e => e.complete && e.naturalWidth > 0 && e.width > 200 && e.alt).length,
		Scripts: document.scripts.length,
		DeadLinks: all("a:not([download])").filter(a => !document.getElementById(a.hash.slice(1))).map(a => a.href),
		PageWidth: document.documentElement.scrollWidth,
	};
})()`

type sight struct {
	Verdicts, DeadLinks               []string
	Images, Drawn, Scripts, PageWidth int
}

// TestInBrowser also takes a real run's folder from DNSLAB_RUN, which it only reads, and saves
// screenshots in DNSLAB_SCREENSHOTS.
func TestInBrowser(t *testing.T) {
	runs := map[string]*record.Run{"quick": builtin(t, "quick"), "smoke": builtin(t, "smoke"), "assorted": assorted(), "markup": marked(), "wide": wide(t)}
	if dir := os.Getenv("DNSLAB_RUN"); dir != "" {
		runs["real"] = must(record.Open(dir))
	}
	browser := startBrowser(t)
	for name, run := range runs {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := Write(dir, run); err != nil {
				t.Fatal(err)
			}
			// The page must need nothing beside it.
			if err := os.RemoveAll(filepath.Join(dir, "figures")); err != nil {
				t.Fatal(err)
			}
			for _, width := range []int{1366, 360} {
				got := visit(browser, t, filepath.Join(dir, "report.html"), width, fmt.Sprint(name, "-", width, ".png"))
				claims := analysis.Summarize(run).Claims
				if !slices.EqualFunc(got.Verdicts, claims, func(shown string, c analysis.Claim) bool { return strings.HasSuffix(shown, string(c.Verdict)) }) {
					t.Errorf("the scoreboard of %d claims shows %q", len(claims), got.Verdicts)
				}
				if got.Images == 0 || got.Drawn != got.Images || got.Scripts > 0 || len(got.DeadLinks) > 0 || got.PageWidth > width {
					t.Errorf("at %d pixels: %+v", width, got)
				}
			}
		})
	}
}

func startBrowser(t *testing.T) context.Context {
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	i := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	if i < 0 {
		t.Fatal("no browser is on PATH: install chromium")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(names[i]), chromedp.StartTimeout(time.Minute),
		// Chromium refuses to run as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-proxy-server", true))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

func visit(browser context.Context, t *testing.T, path string, width int, screenshot string) sight {
	t.Helper()
	var mu sync.Mutex
	var requested []string
	tab, cancel := chromedp.NewContext(browser, chromedp.WithListener(func(event any) {
		if e, ok := event.(*network.EventRequestWillBeSent); ok && !strings.HasPrefix(e.Request.URL, "data:") {
			mu.Lock()
			defer mu.Unlock()
			requested = append(requested, e.Request.URL)
		}
	}))
	defer cancel()
	address := (&url.URL{Scheme: "file", Path: path}).String()
	if err := chromedp.Do(tab, chromedp.EmulateViewport(int64(width), 800), chromedp.Navigate(address)); err != nil {
		t.Fatal(err)
	}
	if dir := os.Getenv("DNSLAB_SCREENSHOTS"); dir != "" {
		if err := record.WriteFile(filepath.Join(dir, screenshot), must(chromedp.Run(tab, chromedp.FullScreenshot(100)))); err != nil {
			t.Fatal(err)
		}
	}
	got := must(chromedp.Run(tab, chromedp.Evaluate[sight](look)))
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(requested, []string{address}) {
		t.Errorf("the browser asked for %q, and not the page alone", requested)
	}
	return got
}
