// Package cf reads and writes labelled data: groups of arrays that follow the Climate and Forecast
// (CF) conventions, as xarray and netCDF store them in Zarr v2 and v3.
//
// [Open] gives a [Dataset] of [Variable]s, which share named dimensions and coordinates. A [Selector]
// picks part of a variable by place, date or name, and [Read] gives its physical values: unpacked,
// with NaN for missing ones, and times as a [Date] in the variable's own [Calendar].
//
//	t2m, err := ds.Variable("t2m")
//	series, err := cf.Read[float32](ctx, t2m,
//		cf.Nearest("lat", 51.5), cf.Nearest("lon", -0.1), cf.Between("time", "2024-02", "2024-03"))
//	times, err := cf.ReadCoordinate[time.Time](ctx, series.Variable, "time")
//
// A coordinate is read when it is first needed, and then kept. So open a dataset once, and share it
// between goroutines. Package array goes on giving the stored values of the same arrays.
package cf
