package page

import (
	_ "embed" // for the template
	"fmt"
	"html/template"
	"io"
	"math"
	"strconv"
)

// A Page is a report. All its strings are shown as text.
type Page struct {
	Title  string
	Charts []Chart
	// Rows are a table, whose first row is its heading.
	Rows    [][]string
	Remarks []string
}

// A Chart holds the curves of one case.
type Chart struct {
	Title  string
	Curves []Curve
}

// A Curve is one system: its result, and a line through its probes.
type Curve struct {
	Name string
	// Colour is from 0 to 3.
	Colour int
	Result Point
	Probes []Point
}

// A Point is one run. Its figures are above zero, and its times in milliseconds.
type Point struct {
	Callers        int
	Rate, P50, P99 float64
}

//go:embed page.html
var source string

var layout = template.Must(template.New("page").Parse(source))

// Write renders the page.
func (p Page) Write(w io.Writer) error { return layout.Execute(w, p) }

// The plot's edges, in the units of the view box in page.html.
const left, right, top, bottom = 70, 700, 15, 350

// Axes are a chart's two scales.
type Axes struct{ X, Y Axis }

// Axes returns scales that hold all the chart's points.
func (c Chart) Axes() Axes {
	x, y := Axis{math.Inf(1), math.Inf(-1), left, right}, Axis{math.Inf(1), math.Inf(-1), bottom, top}
	for _, curve := range c.Curves {
		for _, p := range append([]Point{curve.Result}, curve.Probes...) {
			x.hold(p.Rate)
			y.hold(p.P50)
			y.hold(p.P99)
		}
	}
	return Axes{x, y}
}

// An Axis is logarithmic, and spans whole powers of ten.
type Axis struct {
	low, high  float64 // exponents
	Start, End float64
}

func (a *Axis) hold(value float64) {
	exponent := math.Floor(math.Log10(value))
	a.low, a.high = min(a.low, exponent), max(a.high, exponent+1)
}

// At returns where a value lies.
func (a Axis) At(value float64) string {
	return fmt.Sprintf("%.1f", a.Start+(a.End-a.Start)*(math.Log10(value)-a.low)/(a.high-a.low))
}

// A Tick is a labelled line of the grid.
type Tick struct{ At, Label string }

// Ticks returns the powers of ten, and twice and five times each if there is room.
func (a Axis) Ticks() (ticks []Tick) {
	for exponent := a.low; exponent <= a.high; exponent++ {
		for _, factor := range []float64{1, 2, 5} {
			if factor == 1 || exponent < a.high && a.high-a.low <= 3 {
				value := factor * math.Pow(10, exponent)
				ticks = append(ticks, Tick{a.At(value), label(value)})
			}
		}
	}
	return ticks
}

func label(value float64) string {
	unit := ""
	for _, next := range []string{"k", "M"} {
		if value >= 1000 {
			value, unit = value/1000, next
		}
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + unit
}
