package page

import (
	"strings"
	"testing"
)

func TestPointsLandOnTheirScalesAndNamesStayText(t *testing.T) {
	const hostile = `<script>"`
	curve := Curve{Name: hostile, Result: Point{8, 10_000, 10, 50}, Probes: []Point{{1, 1000, 1, 2}}}
	var html strings.Builder
	err := Page{Title: hostile, Rows: [][]string{{hostile}, {hostile}}, Remarks: []string{hostile}, Charts: []Chart{{hostile, []Curve{curve}}}}.Write(&html)
	if err != nil {
		t.Fatal(err)
	}
	// The axes run from 1k to 100k and from 1 to 100: the probe is in the corner, and the result in the middle.
	for _, want := range []string{`cx="70.0" cy="350.0" r="3"`, `cx="385.0" cy="182.5" r="6"`, ">100k<", ">50<", "&lt;script&gt;"} {
		if !strings.Contains(html.String(), want) {
			t.Errorf("no %s in %s", want, &html)
		}
	}
	for _, unwanted := range []string{"<script", "http:", "https:", "NaN", "Inf"} {
		if strings.Contains(html.String(), unwanted) {
			t.Errorf("%s in %s", unwanted, &html)
		}
	}
}
