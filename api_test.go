package gozarr_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add new exported names to api/go.txt")

// TestAPIListing fails when a line of api/go.txt no longer holds, which would break
// programs written against a release, or when something is exported and not listed.
func TestAPIListing(t *testing.T) {
	const listing = "api/go.txt"
	text, err := os.ReadFile(listing)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' })
	current := exportedAPI(t)
	for _, line := range listed {
		if !slices.Contains(current, line) {
			t.Errorf("removed or changed: %s", line)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile(listing, []byte(strings.Join(current, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range current {
		if !slices.Contains(listed, line) {
			t.Errorf("not listed (go test . -run APIListing -update): %s", line)
		}
	}
}

// repositoryFiles returns the files with an extension, outside hidden folders.
func repositoryFiles(t *testing.T, extension string) (paths []string) {
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		if filepath.Ext(path) == extension {
			paths = append(paths, filepath.ToSlash(path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func exportedAPI(t *testing.T) (lines []string) {
	for _, path := range repositoryFiles(t, ".go") {
		if strings.HasSuffix(path, "_test.go") || strings.Contains(path, "internal/") || strings.Contains(path, "testdata/") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		if file.Name.Name == "main" {
			continue
		}
		dropParameterNames(file)
		add := func(format string, args ...any) {
			lines = append(lines, filepath.ToSlash(filepath.Dir(path))+": "+fmt.Sprintf(format, args...))
		}
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				listFunc(decl, add)
			case *ast.GenDecl:
				listSpecs(decl, add)
			}
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// dropParameterNames leaves only what callers depend on.
func dropParameterNames(file *ast.File) {
	ast.Inspect(file, func(node ast.Node) bool {
		if signature, ok := node.(*ast.FuncType); ok {
			for _, fields := range []*ast.FieldList{signature.Params, signature.Results} {
				if fields == nil {
					continue
				}
				var unnamed []*ast.Field
				for _, field := range fields.List {
					unnamed = append(unnamed, slices.Repeat([]*ast.Field{{Type: field.Type}}, max(len(field.Names), 1))...)
				}
				fields.List = unnamed
			}
		}
		return true
	})
}

func typeParameters(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	return "[" + strings.TrimSuffix(strings.TrimPrefix(types.ExprString(&ast.FuncType{Params: fields}), "func("), ")") + "]"
}

func listFunc(decl *ast.FuncDecl, add func(string, ...any)) {
	receiver := ""
	if decl.Recv != nil {
		receiver = types.ExprString(decl.Recv.List[0].Type)
		if !ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			return
		}
		receiver = "(" + receiver + ") "
	}
	if decl.Name.IsExported() {
		add("func %s%s%s%s", receiver, decl.Name, typeParameters(decl.Type.TypeParams), strings.TrimPrefix(types.ExprString(decl.Type), "func"))
	}
}

func listSpecs(decl *ast.GenDecl, add func(string, ...any)) {
	var previous *ast.ValueSpec // the last one with values, which later constants repeat
	for position, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			listType(spec, add)
		case *ast.ValueSpec:
			if spec.Values != nil || decl.Tok == token.VAR {
				previous = spec
			}
			for i, name := range spec.Names {
				line := decl.Tok.String() + " " + name.Name
				if previous.Type != nil {
					line += " " + types.ExprString(previous.Type)
				}
				if decl.Tok == token.CONST {
					line += " = " + strings.ReplaceAll(types.ExprString(previous.Values[i]), "iota", fmt.Sprint(position))
				}
				if name.IsExported() {
					add("%s", line)
				}
			}
		}
	}
}

// listType gives a struct a line for each field, since adding one breaks nobody, and
// an interface one line for all, since adding a method does.
func listType(spec *ast.TypeSpec, add func(string, ...any)) {
	if !spec.Name.IsExported() {
		return
	}
	name := spec.Name.Name + typeParameters(spec.TypeParams)
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		add("type %s %s", name, types.ExprString(spec.Type))
		return
	}
	add("type %s struct", name)
	for _, field := range structure.Fields.List {
		kind := types.ExprString(field.Type)
		if bare := strings.TrimPrefix(kind, "*"); field.Names == nil && ast.IsExported(bare[strings.LastIndex(bare, ".")+1:]) {
			add("type %s struct, embedded %s", name, kind)
		}
		for _, fieldName := range field.Names {
			if fieldName.IsExported() {
				add("type %s struct, %s %s", name, fieldName, kind)
			}
		}
	}
}
