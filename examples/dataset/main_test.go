package main

import (
	"strings"
	"testing"
)

func TestEachEpochSeesEveryRowOnce(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), "mem://", &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"stopped after 640 rows", "epoch 0: 1800 rows, 1800 different", "epoch 1: 1800 rows, 1800 different"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in\n%s", want, &out)
		}
	}
}
