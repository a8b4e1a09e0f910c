package gozarr_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/gozarr/gozarr"

// The floors, from the bottom. A package imports only its own floor and those below.
const (
	errorKinds = iota
	stores
	formats // the part of the engine that works on one chunk or one document
	engine
	conventions
	jobs
	programs
)

// floors places each top folder. The packages in internal lie among the lowest floors, so they
// are judged by what they import.
var floors = map[string]int{
	".":         errorKinds,
	"blobstore": stores,
	"chunkgrid": formats, "codec": formats, "dtype": formats, "keyencoding": formats, "metadata": formats,
	"array": engine, "group": engine,
	"cf": conventions, "dataset": conventions,
	"inspect": jobs, "npy": jobs, "rechunk": jobs,
	"beam": programs, "bench": programs, "cmd": programs, "conformance": programs, "examples": programs,
}

func topFolder(dir string) string {
	top, _, _ := strings.Cut(dir, "/")
	return top
}

func within(dir, folder string) bool { return strings.HasPrefix(dir+"/", folder+"/") }

// sourceFiles parses the Go files that are not tests, whatever their build tags.
func sourceFiles(t *testing.T) map[string]*ast.File {
	files := map[string]*ast.File{}
	for _, name := range repositoryFiles(t, ".go") {
		if strings.HasSuffix(name, "_test.go") || strings.Contains(name, "testdata/") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = file
	}
	return files
}

// An importGraph has what each folder imports: folders of the module, and the paths of other packages.
type importGraph map[string][]string

func readImports(t *testing.T) importGraph {
	graph := importGraph{}
	for name, file := range sourceFiles(t) {
		imports := graph[path.Dir(name)]
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if within(imported, module) {
				imported = path.Clean("." + imported[len(module):])
			}
			imports = append(imports, imported)
		}
		graph[path.Dir(name)] = imports
	}
	return graph
}

// linked returns everything that a folder imports, directly or through other folders.
func (g importGraph) linked(dir string) []string {
	all := []string{dir}
	for i := 0; i < len(all); i++ {
		for _, imported := range g[all[i]] {
			if !slices.Contains(all, imported) {
				all = append(all, imported)
			}
		}
	}
	return all[1:]
}

func TestNoPackageImportsAHigherFloor(t *testing.T) {
	graph := readImports(t)
	for dir := range graph {
		floor, placed := floors[topFolder(dir)]
		switch {
		case within(dir, "internal/testing"):
			continue
		case within(dir, "internal"):
			floor = formats
		case !placed:
			t.Errorf("%s is on no floor: add it to this test and to docs/architecture.md", dir)
			continue
		case floor == stores:
			// A store may use the packages in internal, and through them the formats.
			for _, imported := range graph[dir] {
				if floors[topFolder(imported)] > stores {
					t.Errorf("%s imports %s", dir, imported)
				}
			}
			floor = formats
		}
		for _, imported := range graph.linked(dir) {
			if floors[topFolder(imported)] > floor || floor < programs && within(imported, "internal/testing") {
				t.Errorf("%s links %s", dir, imported)
			}
		}
	}
}

func TestTheEngineLinksLittle(t *testing.T) {
	graph := readImports(t)
	for dir, forbidden := range map[string]*regexp.Regexp{
		"array": regexp.MustCompile(`(?i)^cloud\.google\.com/|^google\.golang\.org/|/aws/|/azure/|/(s3|gcs|azure)blob$|parquet|flatbuffers`),
		"codec": regexp.MustCompile(`^blobstore`),
	} {
		linked := graph.linked(dir)
		if !slices.Contains(linked, "dtype") {
			t.Fatalf("the imports of %s were not found: %q", dir, linked)
		}
		for _, imported := range linked {
			if forbidden.MatchString(imported) {
				t.Errorf("%s links %s", dir, imported)
			}
		}
	}
}

func TestInternalHasFewFolders(t *testing.T) {
	const most = 20
	entries, err := os.ReadDir("internal")
	if err != nil || len(entries) > most {
		t.Errorf("internal has %d folders, and may have %d: %v", len(entries), most, err)
	}
}

// stringsIn returns the text of each string literal in a file.
func stringsIn(file *ast.File) (texts []string) {
	for n := range ast.Preorder(file) {
		if literal, ok := n.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			texts = append(texts, literal.Value[1:len(literal.Value)-1])
		}
	}
	return texts
}

// The command puts its flags in place of the Go names in wording.Remedy, and knows of no others.
func TestLibrariesNameNoFlagAndNoGoNameButRemedies(t *testing.T) {
	flag := regexp.MustCompile(`(^|[ ('])--[a-z]`)
	goName := regexp.MustCompile(`\bWith[A-Z]|MaxMemory|\b(array|blobstore|dataset|group|inspect|npy|rechunk)\.[A-Z]\w+`)
	files := sourceFiles(t)
	// The error about the Go types of a batch's fields cannot reach the command.
	allowed := append(stringsIn(files["internal/wording/remedy.go"]), "an array.Block")
	for name, file := range files {
		if floors[topFolder(name)] == programs || within(name, "internal/testing") || within(name, "blobstore/storetest") {
			continue
		}
		for _, text := range stringsIn(file) {
			rest := text
			for _, phrase := range allowed {
				rest = strings.ReplaceAll(rest, phrase, "")
			}
			if flag.MatchString(text) || goName.MatchString(rest) {
				t.Errorf("%s: %q", name, text)
			}
		}
	}
}

// gozarr-beam cannot import the remedies, so it spells out those that it rewords.
func TestBeamRewordsRemediesThatExist(t *testing.T) {
	files := sourceFiles(t)
	remedies := strings.Join(stringsIn(files["internal/wording/remedy.go"]), "\n")
	goName := regexp.MustCompile(`\b[a-z0-9]+\.(With|Spec\.)[A-Z]`)
	found := 0
	for _, text := range stringsIn(files["beam/cmd/gozarr-beam/main.go"]) {
		if !goName.MatchString(text) {
			continue
		}
		found++
		if !strings.Contains(remedies, text) {
			t.Errorf("no remedy has the words %q", text)
		}
	}
	if found == 0 {
		t.Error("the rewordings were not found")
	}
}
