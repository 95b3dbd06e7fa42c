package main

import (
	"bytes"
	"cmp"
	"os"
	"runtime"
	"slices"

	"github.com/hotgraph/hotgraph/bench/internal/page"
	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

// writePage draws a chart for each case, with a curve for each system that ran it.
func (c comparison) writePage(path string) error {
	p := page.Page{
		Title: c.heading() + " on " + runtime.GOOS + "/" + runtime.GOARCH + ", " + runtime.Version(),
		Rows:  c.rows(), Remarks: c.remarks(),
	}
	for name, e := range c.inOrder() {
		for _, result := range e.Cases {
			i := slices.IndexFunc(p.Charts, func(chart page.Chart) bool { return chart.Title == result.Name })
			if i < 0 {
				i, p.Charts = len(p.Charts), append(p.Charts, page.Chart{Title: result.Name})
			}
			curve := page.Curve{Name: name, Colour: slices.Index(systems, name), Result: point(result)}
			for _, probe := range e.Probes[result.Name] {
				if probe.Tuning == result.Tuning {
					curve.Probes = append(curve.Probes, point(probe))
				}
			}
			slices.SortFunc(curve.Probes, func(a, b page.Point) int { return cmp.Compare(a.Callers, b.Callers) })
			p.Charts[i].Curves = append(p.Charts[i].Curves, curve)
		}
	}
	var html bytes.Buffer
	if err := p.Write(&html); err != nil {
		return err
	}
	return os.WriteFile(path, html.Bytes(), 0o644)
}

func point(r trial.Result) page.Point {
	return page.Point{Callers: r.Callers, Rate: r.OpsPerSecond, P50: r.P50, P99: r.P99}
}
