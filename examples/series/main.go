// Series serves the values of a variable at one place, between two dates.
//
//	go run ./examples/series examples/series/weather.zarr
//	curl 'localhost:8000/t2m?lat=51.5&lon=-0.1&from=2024-02&to=2024-03'
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/group"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: series URL")
	}
	ctx := context.Background()
	st, err := blobstore.Open(ctx, os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	// All requests share the dataset, so each coordinate is read once, and recent chunks are kept.
	ds, err := cf.Open(ctx, st, "", group.WithArrayOptions(array.WithCache(array.NewCache(256<<20))))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:8000", handler(ds)))
}

// handler answers with CSV: a date and a value in physical units on each line, or NaN for a missing one.
func handler(ds *cf.Dataset) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		dates, values, err := series(r, ds)
		switch {
		case errors.Is(err, gozarr.ErrNotFound):
			http.Error(w, err.Error(), http.StatusNotFound)
		case errors.Is(err, gozarr.ErrInvalid), errors.Is(err, gozarr.ErrBounds):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "text/csv")
			fmt.Fprintln(w, "time,value")
			for i, date := range dates {
				fmt.Fprintf(w, "%s,%g\n", date, values[i])
			}
		}
	}
}

func series(r *http.Request, ds *cf.Dataset) ([]cf.Date, []float32, error) {
	v, err := ds.Variable(r.URL.Path[1:])
	if err != nil {
		return nil, nil, err
	}
	values, err := cf.Read[float32](r.Context(), v, cf.Nearest("lat", r.FormValue("lat")),
		cf.Nearest("lon", r.FormValue("lon")), cf.Between("time", r.FormValue("from"), r.FormValue("to")))
	if err != nil {
		return nil, nil, err
	}
	if len(values.Shape) != 1 {
		return nil, nil, fmt.Errorf("%w: %s has more dimensions than time, lat and lon", gozarr.ErrInvalid, v.Name())
	}
	dates, err := cf.ReadCoordinate[cf.Date](r.Context(), values.Variable, "time")
	return dates, values.Data, err
}
