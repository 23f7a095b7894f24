package lab

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"path"
	"slices"

	"dnslab/internal/lab/docker"
	"dnslab/internal/lab/environment"
)

// kindNetworks are those of pods and Services in kind/cluster.yaml.
var kindNetworks = []string{"10.244.0.0/16", "10.96.0.0/16"}

// PermitOwn says why the pods may not, or cannot, reach the user's own server. At an address that the
// lab uses itself, they would measure one of its parts in that server's name.
func (l *Link) PermitOwn() error {
	o := l.Environment.Own
	if err := o.Permit(); err != nil {
		return err
	}
	within := func(network string) bool {
		prefix, err := netip.ParsePrefix(network)
		return err == nil && prefix.Contains(o.Address)
	}
	for _, network := range kindNetworks {
		if l.Environment.Load.Runner == environment.Kind && within(network) {
			return fmt.Errorf(`%s is in %s, which Kind uses itself: run "down", and then "up" with the runner docker`, o.Address, network)
		}
	}
	networks := []string{l.State.Subnet, l.State.LoadSubnet}
	if l.Environment.Load.Runner != environment.Cluster {
		networks = append(networks, l.State.AccessSubnet)
	}
	if i := slices.IndexFunc(networks, within); i >= 0 {
		return fmt.Errorf(`%s is in the lab's own network %s, so no query would leave for it: `+
			`run "down" and then "up" with the same --env, which chooses another`, o.Address, networks[i])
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

func digestOf(files []docker.File) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, files)))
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
