package lab

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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
	err := awaitURL(ctx, "prometheus", s.state.Prometheus+"/-/ready")
	if s.state.Grafana != "" {
		err = errors.Join(err, awaitURL(ctx, "grafana", s.state.Grafana+"/api/health"))
	}
	return err
}

func awaitURL(ctx context.Context, service, url string) error {
	what := fmt.Sprintf("%s (see \"docker logs %s\")", service, Service(service))
	return await.Until(ctx, what, 3*time.Minute, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return await.Final(err)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	})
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
