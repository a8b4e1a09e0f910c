package gozarr_test

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

func readText(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// flatten drops blank lines and differences of white space.
func flatten(code string) string {
	var b strings.Builder
	for line := range strings.Lines(code) {
		if words := strings.Fields(line); len(words) > 0 {
			b.WriteString("\n" + strings.Join(words, " "))
		}
	}
	return b.String() + "\n"
}

func TestDocSamplesAreCompiledCode(t *testing.T) {
	var source strings.Builder
	for _, name := range repositoryFiles(t, ".go") {
		source.WriteString(flatten(readText(t, name)))
	}
	samples, block := 0, regexp.MustCompile("(?s)```go\n(.*?)```")
	for _, name := range repositoryFiles(t, ".md") {
		for _, match := range block.FindAllStringSubmatch(readText(t, name), -1) {
			if samples++; !strings.Contains(source.String(), flatten(match[1])) {
				t.Errorf("%s has a sample that is in no Go file:\n%s", name, match[1])
			}
		}
	}
	if samples == 0 {
		t.Error("no samples were found")
	}
}

func TestDocLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]+\.md|\.\./[\w./-]+|LICENSE)(#[\w-]+)?\)`)
	for _, name := range repositoryFiles(t, ".md") {
		for _, match := range link.FindAllStringSubmatch(readText(t, name), -1) {
			if _, err := os.Stat(path.Join(path.Dir(name), match[1])); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
