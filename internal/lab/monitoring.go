package lab

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"dnslab/internal/lab/docker"
	"dnslab/internal/x/await"
)

// GrafanaPassword is the file that holds the password of Grafana's admin.
func (l *Lab) GrafanaPassword() string { return filepath.Join(l.Dir, "grafana-password") }

func (l *Lab) password() (string, error) {
	// With an empty one Grafana would take its default.
	if password, _ := os.ReadFile(l.GrafanaPassword()); len(bytes.TrimSpace(password)) > 0 {
		return strings.TrimSpace(string(password)), nil
	}
	password := rand.Text()
	return password, os.WriteFile(l.GrafanaPassword(), []byte(password+"\n"), 0o600)
}

func (s *setup) awaitMonitoring(ctx context.Context) error {
	if err := s.Forward(ctx, &s.state); err != nil {
		return err
	}
	ready := func(service string, check func(context.Context) error) error {
		return await.Until(ctx, fmt.Sprintf("%s (see \"docker logs %s\")", service, Service(service)), 3*time.Minute, check)
	}
	err := ready("prometheus", func(ctx context.Context) error { return ask(ctx, http.MethodGet, s.state.Prometheus+"/-/ready", "") })
	if err != nil || s.state.Grafana == "" {
		return err
	}
	return ready("grafana", func(ctx context.Context) error { return queryGrafana(ctx, s.state.Grafana) })
}

// queryGrafana has Grafana ask its data source, as a panel does for a visitor.
func queryGrafana(ctx context.Context, address string) error {
	return ask(ctx, http.MethodPost, address+"/api/ds/query", `{"from": "now-1m", "to": "now", "queries": [
		{"refId": "A", "datasource": {"type": "prometheus", "uid": "prometheus"}, "expr": "up", "instant": true}]}`)
}

func ask(ctx context.Context, method, url, body string) error {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return await.Final(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(response.Body, 400))
		return fmt.Errorf("%s %s", response.Status, bytes.TrimSpace(said))
	}
	return nil
}

// prometheusFiles is what Prometheus's container needs before it starts.
func (l *Lab) prometheusFiles() []docker.File {
	files := etcFiles("prometheus")
	for i, file := range files {
		if path.Base(file.Path) == "prometheus.yml" {
			files[i].Data = append(file.Data, l.ownScrapeJob()...)
		}
	}
	return files
}

// ownScrapeJob ends prometheus.yml, once the user's server is confirmed and has an exporter.
func (l *Lab) ownScrapeJob() string {
	o := l.Environment.Own
	if o.Permit() != nil {
		return ""
	}
	exporter, ok := o.ExporterURL()
	if !ok {
		return ""
	}
	return fmt.Sprintf(`
  # Your own server's bind_exporter. The prefix keeps its series out of the sums for the lab's BIND.
  - job_name: own
    scrape_interval: 5s
    metrics_path: %q
    follow_redirects: false
    static_configs:
      - targets: [%q]
    metric_relabel_configs:
      - {source_labels: [__name__], target_label: __name__, replacement: own_$1}
`, exporter.Path, exporter.Host)
}
