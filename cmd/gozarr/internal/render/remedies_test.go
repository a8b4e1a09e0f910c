package render

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"testing"
)

func TestNoRemedyKeepsItsGoName(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "../../../../internal/wording/remedy.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	goName, checked := regexp.MustCompile(`\w\.[A-Z]`), 0
	for n := range ast.Preorder(file) {
		if literal, ok := n.(*ast.BasicLit); ok {
			checked++
			if got := Reword(literal.Value); goName.MatchString(got) {
				t.Errorf("the command would print %s", got)
			}
		}
	}
	if checked != len(remedies) {
		t.Errorf("%d remedies are declared, and %d are reworded", checked, len(remedies))
	}
}
