package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
)

// The values follow from the formula in make_data.py.
func TestServesASeries(t *testing.T) {
	st, err := blobstore.Open(t.Context(), "weather.zarr")
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	ds, err := cf.Open(t.Context(), st, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		query  string
		status int
		body   string
	}{
		{"/t2m?lat=35&lon=-50&from=2024-02&to=2024-02-03", http.StatusOK,
			"time,value\n2024-02-01T00:00:00,276.85\n2024-02-02T00:00:00,NaN\n2024-02-03T00:00:00,277.05\n"},
		{"/t2m?lat=-60&lon=0&from=2024-03-30&to=2025", http.StatusOK, "time,value\n2024-03-30T00:00:00,286.9\n"},
		{"/sst?lat=0&lon=0&from=2024&to=2024", http.StatusNotFound, "t2m"},
		{"/t2m?lat=120&lon=0&from=2024&to=2024", http.StatusBadRequest, "120"},
		{"/t2m?lat=0&lon=0&from=2024-02-30&to=2024", http.StatusBadRequest, "2024-02-30"},
		{"/t2m?lon=0&from=2024&to=2024", http.StatusBadRequest, "lat"},
	} {
		w := httptest.NewRecorder()
		handler(ds)(w, httptest.NewRequest(http.MethodGet, c.query, nil))
		body := w.Body.String()
		if w.Code != c.status || !strings.Contains(body, c.body) || c.status == http.StatusOK && body != c.body {
			t.Errorf("%s: got %d %q, want %d %q", c.query, w.Code, body, c.status, c.body)
		}
	}
}
