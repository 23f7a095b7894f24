apiVersion: 1

providers:
  - name: dnslab
    type: file
    folder: dnslab
    # The files are generated from internal/monitor/dashboard. To keep a change made in Grafana, save a copy.
    allowUiUpdates: false
    options:
      path: /etc/grafana/dashboards
