package wording

import "testing"

func TestNumbers(t *testing.T) {
	for want, got := range map[string]string{
		"1.5 MiB":      Size(3 << 19),
		"0 B":          Size(-1),
		"1 chunk":      Count(1, "chunk"),
		"1,024 chunks": Count(int64(1024), "chunk"),
		"()":           Shape(nil),
		"(3,)":         Shape([]int{3}),
		"(3, 4)":       Shape([]int{3, 4}),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
