// Package dashboard describes the Grafana dashboards, and generates grafana/dashboards from that.
package dashboard

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	sdk "github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

var source = common.DataSourceRef{Type: new("prometheus"), Uid: new("prometheus")}

// Files returns the dashboards as Grafana reads them, by file name.
func Files() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, b := range boards {
		built, err := b.build()
		if err != nil {
			return nil, fmt.Errorf("building the dashboard %s: %w", b.title, err)
		}
		data, err := json.MarshalIndent(built, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("encoding the dashboard %s: %w", b.title, err)
		}
		files[b.name+".json"] = append(data, '\n')
	}
	return files, nil
}

func (b board) uid() string { return "dnslab-" + b.name }

func (b board) build() (sdk.Dashboard, error) { //nolint:staticcheck // As below.
	//nolint:staticcheck // The classic schema is the one that every Grafana provisions from a file.
	builder := sdk.NewDashboardBuilder(b.title).Uid(b.uid()).Description(b.about).Tags([]string{"dnslab"}).
		Editable().Tooltip(sdk.DashboardCursorSyncCrosshair).Time("now-5m", "now").
		// Grafana's default min_refresh_interval.
		Refresh("5s").
		Link(sdk.NewDashboardLinkBuilder("dnslab").Type(sdk.DashboardLinkTypeDashboards).Tags([]string{"dnslab"}).KeepTime(true)).
		Annotation(sdk.NewAnnotationQueryBuilder().Name(annotationTitle).Datasource(source).Enable(true).
			IconColor("rgba(86, 180, 233, 0.6)").Expr(annotation).Step(Step.String()).
			Target(query(annotation).RefId("Anno")).
			TitleFormat("{{scenario}}").TextFormat("{{study}}").TagKeys("transport")).
		Annotation(sdk.NewAnnotationQueryBuilder().Name("Faults").Datasource(source).Enable(true).
			IconColor("rgba(213, 94, 0, 0.6)").Expr(Faults).Step(Step.String()).
			Target(query(Faults).RefId("Anno")).TitleFormat("{{fault}}").TextFormat("{{scenario}}"))
	if b.filtered {
		builder.WithVariable(variable("study", "Study", "dnslab_trial_info")).
			WithVariable(variable("scenario", "Scenario", `dnslab_trial_info{study=~"$study"}`))
	}
	for i, p := range b.panels {
		builder.WithPanel(p.build().Id(uint32(i + 1)))
	}
	built, err := builder.Build()
	if err == nil {
		// The library would have them hidden in a menu.
		built.Links[0].Placement, built.Annotations.List[0].Placement, built.Annotations.List[1].Placement = nil, nil, nil
	}
	return built, err
}

func variable(name, label, selector string) *sdk.QueryVariableBuilder {
	return sdk.NewQueryVariableBuilder(name).Label(label).Datasource(source).
		Query(sdk.StringOrMap{String: new(fmt.Sprintf("label_values(%s, %s)", selector, name))}).
		Refresh(sdk.VariableRefreshOnTimeRangeChanged).Sort(sdk.VariableSortAlphabeticalAsc).
		Multi(true).IncludeAll(true).AllValue(".*").
		Current(sdk.VariableOption{
			Text:  sdk.StringOrArrayOfString{String: new("All")},
			Value: sdk.StringOrArrayOfString{String: new("$__all")},
		})
}

func query(expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().Datasource(source).Expr(expr).Range().Interval(Step.String())
}

func (p panel) build() *timeseries.PanelBuilder {
	builder := timeseries.NewPanelBuilder().Title(p.title).Description(p.about).Datasource(source).
		Span(p.width).Height(8).Unit(p.unit).Min(0).
		// By default a narrow panel asks for fewer points, and would step over short trials.
		Interval(Step.String()).MaxDataPoints(3600).
		LineInterpolation(common.LineInterpolationStepAfter).LineWidth(2).FillOpacity(10).
		ShowPoints(common.VisibilityModeAuto).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeSingle).Sort(common.SortOrderNone))
	if p.points {
		builder.DrawStyle(common.GraphDrawStylePoints).PointSize(8)
	}
	for i, t := range p.targets {
		builder.WithTarget(query(t.expr).LegendFormat(t.legend).RefId(string(rune('A' + i))))
	}
	return builder
}

//go:generate go test -run TestFilesAreCurrent . -update

// Step is the finest step at which the dashboards ask Prometheus.
const Step = time.Second

const annotationTitle = "Scenarios"

var annotation = live("dnslab_trial_info")

// Faults is the query of the annotation that marks scheduled faults. Most runs have none, so Queries leaves it out.
var Faults = live("dnslab_fault_info")

// Query is one thing that a dashboard asks Prometheus.
type Query struct {
	// Dashboard is the dashboard's uid, and Title the panel's or the annotation's title.
	Dashboard, Title string
	// PromQL has its variables filled in. Send it as a range query over a run, at Step: most series
	// end with their trial, so an instant query afterwards finds nothing.
	PromQL string
}

// Queries lists what every panel and annotation asks.
func Queries() []Query {
	fill := strings.NewReplacer("$study", ".*", "$scenario", ".*", "$__interval", Step.String())
	var queries []Query
	for _, b := range boards {
		queries = append(queries, Query{b.uid(), annotationTitle, annotation})
		for _, p := range b.panels {
			for _, t := range p.targets {
				queries = append(queries, Query{b.uid(), p.title, fill.Replace(t.expr)})
			}
		}
	}
	return queries
}
