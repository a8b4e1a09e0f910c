// Command bench times gozarr against TensorStore and zarr-python, on Linux. Run it from
// the repository's root, on an otherwise idle machine:
//
//	go run ./bench
//
// It installs the peers and makes the data on first use. Every program runs in a process
// of its own, and must give the same values. They take turns, a pass at a time, so that a
// slow spell of the machine falls on all alike.
package main

import (
	"flag"
	"log"
	"regexp"
	"slices"
	"strings"
)

// suites are those of bench/workloads.py, in the order of the report.
var suites = []string{"real", "further", "held-out", "s3", "synthetic", "extra"}

type bench struct {
	dir, data         string
	repeats           int
	scaling           bool
	cores             []string // the two on which the gain of a second core is measured
	builds            []string // other builds of the worker, to time beside this one
	zarr, tensorstore string   // interpreters
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.dir, "dir", ".cache/bench", "folder for the peers, the data (3 GiB) and scratch files")
	flag.StringVar(&b.data, "data", "", "folder for the data, if not under -dir")
	flag.IntVar(&b.repeats, "repeats", 5, "passes, of which the best counts")
	flag.BoolVar(&b.scaling, "scaling", false, "also measure the gain of a second core, and ten times the data (20 minutes more)")
	flag.Func("beside", "also time this other `build` of ./bench/worker; repeatable", func(path string) error {
		b.builds = append(b.builds, path)
		return nil
	})
	quick := flag.Bool("quick", false, "the real suite alone, with three passes (about five minutes)")
	chosen := flag.String("suites", strings.Join(suites, ","), "the suites to run")
	cores := flag.String("cores", "0,1", "two processors that share no core, for -scaling")
	only := flag.String("run", "", "only the workloads that match this regular expression")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	check(err)
	if b.cores = strings.Split(*cores, ","); len(b.cores) != 2 {
		log.Fatalf("-cores is %q, want two numbers such as 0,1", *cores)
	}
	if *quick {
		*chosen, b.repeats = "real", min(b.repeats, 3)
	}
	names := strings.Split(*chosen, ",")
	for _, suite := range names {
		if !slices.Contains(suites, suite) {
			log.Fatalf("-suites names %q, want some of %s", suite, strings.Join(suites, ","))
		}
	}

	b.setUp()
	for _, suite := range names {
		var rows []row
		for _, w := range b.workloads(suite) {
			if wanted.MatchString(w.Name()) {
				log.Print(w.Name())
				rows = append(rows, b.measure(suite, w))
			}
		}
		b.report(suite, rows)
	}
	if b.scaling {
		b.reportScaling()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
