package main

import (
	"encoding/json"
	"image/color"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
)

// brightestIsOnTop reports whether a heat map's highest value is drawn above its lowest.
func brightestIsOnTop(t *testing.T, encoded string, brightest, darkest color.RGBA) bool {
	t.Helper()
	picture, err := png.Decode(strings.NewReader(encoded))
	noError(t, err)
	for y := range picture.Bounds().Dy() {
		if c := color.RGBAModel.Convert(picture.At(150, y)); c == brightest || c == darkest {
			return c == brightest
		}
	}
	t.Fatal("neither colour is drawn")
	return false
}

func TestPlotByCoordinates(t *testing.T) {
	yellow, purple := color.RGBA{253, 231, 37, 255}, color.RGBA{68, 1, 84, 255}
	dir := t.TempDir()
	spec := array.Spec{Shape: []int{3, 2}, DimensionNames: []string{"lat", "lon"}}
	noError(t, json.Unmarshal([]byte(`{"scale_factor": -1}`), &spec.Attributes))
	field := putArray[int16](t, dir, "g/v", spec, 1, 1, 2, 2, 3, 3)
	putFile(t, dir, "g/zarr.json", `{"zarr_format": 3, "node_type": "group"}`)

	// With no coordinates, the group above makes no difference.
	byIndex := mustRun(t, "plot", field, "--title", "")
	wantOutput(t, byIndex, "plot", putArray[int16](t, t.TempDir(), "", spec, 1, 1, 2, 2, 3, 3), "--title", "")
	if brightestIsOnTop(t, byIndex, yellow, purple) {
		t.Error("without coordinates, the first row is not on top")
	}

	putArray(t, dir, "g/lat", array.Spec{DimensionNames: []string{"lat"}}, 10.0, 20, 30)
	putArray(t, dir, "g/lon", array.Spec{DimensionNames: []string{"lon"}}, 0.0, 20)
	northUp := mustRun(t, "plot", field)
	if !brightestIsOnTop(t, northUp, yellow, purple) {
		t.Error("north is not up")
	}
	if brightestIsOnTop(t, mustRun(t, "plot", field, "--decode"), yellow, purple) {
		t.Error("--decode did not apply the negative scale")
	}
	wantOutput(t, northUp, "plot", field, "--select", "::-1, ::-1", "--cmap", "viridis")
	wantOutput(t, mustRun(t, "plot", field, "--select", "1:"), "plot", field, "--sel", "lat=15..")
	if !brightestIsOnTop(t, mustRun(t, "plot", field, "--cmap", "viridis_r"), purple, yellow) {
		t.Error("--cmap did not reverse the colours")
	}
	mustFail(t, 2, "diverging", "plot", field, "--cmap", "jet")
	mustFail(t, 2, "--no-mask", "plot", field, "--decode", "--no-mask")
	mustFail(t, 1, `"lat", "lon"`, "plot", field, "--sel", "depth=3")
	cube := putArray[int16](t, dir, "g/cube", array.Spec{Shape: []int{3, 2, 2}, DimensionNames: []string{"lat", "lon", "z"}}, make([]int16, 12)...)
	mustFail(t, 1, "--sel lat=VALUE", "plot", cube)

	// What could be drawn without the coordinates still can, with a warning.
	files := http.FileServer(http.Dir(dir))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/g/v/") {
			files.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	if r := run(t, "plot", server.URL+"/g/v", "--title", ""); r.stdout != byIndex || !strings.Contains(r.stderr, "the axes show indices") {
		t.Errorf("with the group forbidden: exit %d, %s", r.code, r.stderr)
	}
	putFile(t, dir, "g/lat/c/0", "damaged")
	if r := run(t, "plot", field); r.code != 0 || !strings.Contains(r.stderr, `does without the coordinate "lat"`) {
		t.Errorf("with a damaged coordinate: exit %d, %s", r.code, r.stderr)
	}
}
