package cloudtest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A dataLake imitates the blob endpoint of an Azure account with a hierarchical namespace. Writing
// a blob makes the folders above it, which show as empty blobs and stay until they are deleted.
type dataLake struct {
	flat         bool // it makes no folders, like an ordinary account
	keepsFolders bool // it refuses to delete even an empty folder, as some accounts are reported to
	// busy, if set, says whether to throttle one delete of a batch.
	busy func() bool

	mu       sync.Mutex
	paths    map[string]lakePath
	blocks   map[string][]byte
	versions int
}

type lakePath struct {
	folder    bool
	data      []byte
	etag, tag string
}

func (l *dataLake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.paths == nil {
		l.paths, l.blocks = map[string]lakePath{}, map[string][]byte{}
	}
	name := blobName(r)
	switch query := r.URL.Query(); {
	case query.Get("comp") == "list":
		l.list(w, r)
	case query.Get("comp") == "batch":
		l.batch(w, r, body)
	case query.Get("comp") == "block":
		l.blocks[query.Get("blockid")] = body
		w.WriteHeader(http.StatusCreated)
	case query.Get("comp") == "blocklist":
		var list struct{ Latest []string }
		_ = xml.Unmarshal(body, &list)
		var blocks [][]byte
		for _, id := range list.Latest {
			blocks = append(blocks, l.blocks[id])
		}
		l.put(w, r, name, slices.Concat(blocks...))
	case r.Method == http.MethodPut:
		l.put(w, r, name, body)
	case r.Method == http.MethodDelete:
		l.delete(w, r, name)
	default:
		l.get(w, r, name)
	}
}

// blobName is what follows the account and the container in a request's path.
func blobName(r *http.Request) string {
	if parts := strings.SplitN(r.URL.Path, "/", 4); len(parts) == 4 {
		return parts[3]
	}
	return ""
}

func azureError(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Ms-Error-Code", code)
	w.WriteHeader(status)
}

// names returns the blobs and folders that start with prefix, in order.
func (l *dataLake) names(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.paths)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// holds is names for a test to call.
func (l *dataLake) holds() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.names("")
}

func (l *dataLake) get(w http.ResponseWriter, r *http.Request, name string) {
	p, ok := l.paths[name]
	if !ok {
		azureError(w, http.StatusNotFound, "BlobNotFound")
		return
	}
	if p.folder {
		w.Header().Set("X-Ms-Meta-Hdi_isfolder", "true")
	}
	w.Header().Set("ETag", p.etag)
	w.Header().Set("X-Ms-Meta-Gozarrtag", p.tag)
	r.Header.Set("Range", header(r, "x-ms-range"))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(p.data))
}

// header also finds a name that the SDK has left in lower case, as a request keeps it within one process.
func header(r *http.Request, name string) string {
	return cmp.Or(r.Header.Get(name), strings.Join(r.Header[name], ""))
}

func (l *dataLake) put(w http.ResponseWriter, r *http.Request, name string, data []byte) {
	old, exists := l.paths[name]
	switch match := r.Header.Get("If-Match"); {
	case exists && r.Header.Get("If-None-Match") == "*":
		azureError(w, http.StatusConflict, "BlobAlreadyExists")
		return
	case old.folder:
		azureError(w, http.StatusConflict, "OperationNotAllowedInCurrentState")
		return
	case match != "" && match != old.etag:
		azureError(w, http.StatusPreconditionFailed, "ConditionNotMet")
		return
	}
	l.versions++
	etag := fmt.Sprintf(`"%d"`, l.versions)
	for dir := path.Dir(name); dir != "." && !l.flat; dir = path.Dir(dir) {
		if above, ok := l.paths[dir]; !ok {
			l.paths[dir] = lakePath{folder: true, etag: etag}
		} else if !above.folder {
			azureError(w, http.StatusNotFound, "BlobNotFound")
			return
		}
	}
	l.paths[name] = lakePath{data: data, etag: etag, tag: header(r, "x-ms-meta-gozarrtag")}
	w.WriteHeader(http.StatusCreated)
}

func (l *dataLake) delete(w http.ResponseWriter, r *http.Request, name string) {
	switch p, ok := l.paths[name]; {
	case !ok:
		azureError(w, http.StatusNotFound, "BlobNotFound")
	case cmp.Or(r.Header.Get("If-Match"), p.etag) != p.etag:
		azureError(w, http.StatusPreconditionFailed, "ConditionNotMet")
	case p.folder && l.keepsFolders:
		azureError(w, http.StatusBadRequest, "OperationNotSupportedOnDirectory")
	case p.folder && len(l.names(name+"/")) > 0:
		azureError(w, http.StatusConflict, "DirectoryIsNotEmpty")
	default:
		delete(l.paths, name)
		w.WriteHeader(http.StatusAccepted)
	}
}

func (l *dataLake) batch(w http.ResponseWriter, r *http.Request, body []byte) {
	_, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	in, out := multipart.NewReader(bytes.NewReader(body), params["boundary"]), multipart.NewWriter(w)
	w.Header().Set("Content-Type", "multipart/mixed; boundary="+out.Boundary())
	w.WriteHeader(http.StatusAccepted)
	for part, err := in.NextPart(); err == nil; part, err = in.NextPart() {
		inner, err := http.ReadRequest(bufio.NewReader(io.MultiReader(part, strings.NewReader("\r\n"))))
		if err != nil {
			panic(err)
		}
		answer := httptest.NewRecorder()
		if answer.Header().Set("Content-Length", "0"); l.busy != nil && l.busy() {
			azureError(answer, http.StatusServiceUnavailable, "ServerBusy")
		} else {
			l.delete(answer, inner, blobName(inner))
		}
		to, _ := out.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/http"}, "Content-ID": {part.Header.Get("Content-ID")}})
		_ = answer.Result().Write(to)
	}
	_ = out.Close()
}

func (l *dataLake) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	prefix := query.Get("prefix")
	var names []string
	for _, name := range l.names(prefix) {
		if child, _, nested := strings.Cut(name[len(prefix):], "/"); query.Get("delimiter") != "" && (nested || l.paths[name].folder) {
			name = prefix + child + "/"
		}
		if name >= query.Get("marker") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	next := ""
	if most, _ := strconv.Atoi(query.Get("maxresults")); len(names) > most {
		names, next = names[:most], names[most]
	}
	w.Header().Set("Content-Type", "application/xml")
	_, _ = io.WriteString(w, "<EnumerationResults><Blobs>")
	for _, name := range names {
		p, isBlob := l.paths[name]
		if !isBlob {
			_, _ = fmt.Fprintf(w, "<BlobPrefix><Name>%s</Name></BlobPrefix>", html.EscapeString(name))
			continue
		}
		metadata := ""
		if p.folder && query.Get("include") == "metadata" {
			metadata = "<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>"
		}
		_, _ = fmt.Fprintf(w, "<Blob><Name>%s</Name><Properties><Content-Length>%d</Content-Length></Properties>%s</Blob>", html.EscapeString(name), len(p.data), metadata)
	}
	_, _ = fmt.Fprintf(w, "</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", html.EscapeString(next))
}
