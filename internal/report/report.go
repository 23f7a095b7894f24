// Package report presents a run: as HTML, Markdown, CSV, JSON and SVG files, and on a terminal.
// A run's folder may come from anyone, so all that it holds is treated as text.
package report

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	html "html/template"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	text "text/template"

	"dnslab/internal/analysis"
	"dnslab/internal/record"
	"dnslab/internal/x/printable"
)

//go:embed templates
var templates embed.FS

// Write works everything out from the run's trials, and writes it into the run's folder. It marks the
// verdicts that other runs do not share.
func Write(dir string, run *record.Run, others ...*record.Run) error {
	// WriteFile refuses a file that is a link, but would follow a folder that is one.
	figures := filepath.Join(dir, "figures")
	if info, err := os.Lstat(figures); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return fmt.Errorf("%s is a symbolic link, and a report is written only inside its run's folder: remove the link", figures)
	}
	files, err := render(run, others...)
	if err != nil {
		return fmt.Errorf("making the report of %s: %w", dir, err)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := record.WriteFile(filepath.Join(dir, name), files[name]); err != nil {
			return err
		}
	}
	return nil
}

// render returns the files by their paths in the run's folder.
func render(run *record.Run, others ...*record.Run) (map[string][]byte, error) {
	summary := analysis.Summarize(run)
	data, err := json.MarshalIndent(summary, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("its trials hold figures that no measurement gives: %w", err)
	}
	p := newPage(run, summary, others)
	var htmlPage bytes.Buffer
	if err := html.Must(html.New("").Funcs(htmlFuncs).ParseFS(templates, "templates/report.html", "templates/report.css")).
		ExecuteTemplate(&htmlPage, "report.html", p); err != nil {
		return nil, err
	}
	files := map[string][]byte{
		"summary.json": append(data, '\n'),
		"summary.csv":  scenariosCSV(summary),
		"claims.csv":   claimsCSV(summary),
		"report.html":  []byte(printable.String(htmlPage.String())),
	}
	markdown := text.Must(text.New("").Funcs(markdownFuncs).ParseFS(templates, "templates/*.md"))
	for name, wanted := range map[string]bool{"report.md": true, "scoreboard.md": len(summary.Claims) > 0, "change.md": len(p.Changes) > 0} {
		var page bytes.Buffer
		if err := markdown.ExecuteTemplate(&page, name, p); err != nil {
			return nil, err
		} else if wanted {
			files[name] = []byte(printable.String(page.String()))
		}
	}
	figures := []figure{p.Effects}
	for _, s := range p.Studies {
		figures = slices.Concat(figures, s.Figures, s.Further)
		for _, f := range s.Flames {
			if f.SVG != nil {
				files["figures/"+f.Name+".svg"], files["figures/"+f.Name+".folded"] = f.SVG, f.folded
			}
		}
	}
	for _, f := range figures {
		if len(f.Panels) > 0 {
			files["figures/"+f.Name+".svg"] = f.svg()
		}
	}
	return files, nil
}
