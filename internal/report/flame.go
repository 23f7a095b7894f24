package report

import (
	"fmt"
	"hash/fnv"
	"html"
	"maps"
	"slices"
	"strings"

	"dnslab/internal/analysis"
	"dnslab/internal/plan"
	"dnslab/internal/record"
)

// flame is a scenario's profile, drawn.
type flame struct {
	Title, Key, Name string
	SVG              []byte
	// folded has a stack and its samples on each line, as other tools read them.
	folded []byte
}

func noProfile(p analysis.Profile) string {
	return fmt.Sprintf("There is no CPU profile of %s: %s", p.Scenario, p.Problem)
}

func flamesOf(studyName string, summary analysis.Summary, files names) (all []flame) {
	for _, p := range summary.Profiles {
		f := flame{Title: "CPU profile of " + p.Scenario}
		switch {
		case p.Study != studyName:
			continue
		case p.Problem != "":
			f.Key = noProfile(p)
		case p.Samples <= 0:
			f.Key = "The server used too little CPU to be sampled."
		default:
			f.Key = fmt.Sprintf("%s by %s, from a trial of its own. A function stands below its caller, and is as wide as its share of the time. "+
				"One in brackets has no name in its file, and the kernel's are blue.", plural(p.Samples, "sample"), p.Tool)
			f.Name, f.SVG = files.take(studyName, "profile", p.Scenario), flameSVG(p)
			for _, stack := range slices.Sorted(maps.Keys(p.Stacks)) {
				f.folded = fmt.Appendln(f.folded, oneLine(stack), p.Stacks[stack])
			}
		}
		all = append(all, f)
	}
	return all
}

// growthOf has a table for each comparison of a claim whose sides have profiles, from the cheaper to the dearer.
func growthOf(p *plan.Plan, summary analysis.Summary) (tables []table) {
	seen := map[[2]string]bool{}
	for _, claim := range p.Claims {
		for _, c := range claim.Comparisons() {
			from, to := c.B, c.A
			if a, _ := summary.Scenario(p.Study, c.A); len(summary.Profiles) == 0 || seen[[2]string{c.A, c.B}] {
				continue
			} else if b, _ := summary.Scenario(p.Study, c.B); cheaper(a, b) {
				from, to = to, from
			}
			seen[[2]string{c.A, c.B}] = true
			if t := growthTable(summary.Grew(p.Study, from, to), from, to); len(t.Rows) > 0 {
				tables = append(tables, t)
			}
		}
	}
	return tables
}

func cheaper(a, b analysis.Scenario) bool {
	ratio := analysis.Pair(a, b, "cpu_us_per_answer").Ratio.Value
	return ratio != nil && *ratio < 1
}

// frame is a function under one caller.
type frame struct {
	samples int
	callees map[string]*frame
}

func flameSVG(p analysis.Profile) []byte {
	const width, row, letter = 1200.0, 16, 6.7
	root := &frame{p.Samples, map[string]*frame{}}
	for stack, n := range p.Stacks {
		at := root
		for function := range strings.SplitSeq(stack, ";") {
			if at.callees[function] == nil {
				at.callees[function] = &frame{0, map[string]*frame{}}
			}
			at = at.callees[function]
			at.samples += n
		}
	}
	var body strings.Builder
	rows := 0
	var draw func(f *frame, x float64, depth int)
	draw = func(f *frame, x float64, depth int) {
		for _, function := range slices.Sorted(maps.Keys(f.callees)) {
			callee := f.callees[function]
			share := float64(callee.samples) / float64(p.Samples)
			if w := share * width; w >= 1 {
				name, inKernel := strings.CutSuffix(oneLine(function), record.InKernel)
				label := []rune(name)[:min(len([]rune(name)), max(0, int((w-4)/letter)))]
				fmt.Fprintf(&body, `<g><title>%s: %.1f%%</title><rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/><text x="%.1f" y="%d">%s</text></g>`+"\n",
					html.EscapeString(name), 100*share, x, depth*row, w-0.5, row-1, flameColour(name, inKernel), x+2, depth*row+11, html.EscapeString(string(label)))
				rows = max(rows, depth+1)
				draw(callee, x, depth+1)
			}
			x += share * width
		}
	}
	draw(root, 0, 0)
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %.0f %d" font-family="monospace" font-size="11">`+
		"\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n", width, rows*row, &body)
}

// flameColour is the same for a function in every graph.
func flameColour(name string, inKernel bool) string {
	h := fnv.New32a()
	h.Write([]byte(name))
	hue := 10 + h.Sum32()%40
	if inKernel {
		hue += 180
	}
	return fmt.Sprintf("hsl(%d,75%%,76%%)", hue)
}
