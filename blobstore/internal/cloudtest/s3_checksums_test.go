package cloudtest

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

func crc32Of(r io.Reader) string {
	sum := crc32.NewIEEE()
	_, _ = io.Copy(sum, r)
	return base64.StdEncoding.EncodeToString(sum.Sum(nil))
}

// A literalServer keeps the last upload just as it came, with any framing. It speaks TLS, without
// which the SDK sends no trailers. It also plays STS.
type literalServer struct {
	*httptest.Server
	mu     sync.Mutex
	body   []byte
	header http.Header
}

func newLiteralServer(t *testing.T) *literalServer {
	s := new(literalServer)
	s.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("Action=AssumeRole")) {
			_, _ = fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>
				<SessionToken>token</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.body, s.header = body, r.Header
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *literalServer) wantPlainUpload(t *testing.T, store *blobstore.Store, signer string, checksum bool) {
	t.Helper()
	must(t, store.Put(t.Context(), "k", []byte(t.Name())))
	s.mu.Lock()
	defer s.mu.Unlock()
	want := ""
	if checksum {
		want = crc32Of(strings.NewReader(t.Name()))
	}
	if string(s.body) != t.Name() || s.header.Get("X-Amz-Checksum-Crc32") != want || !strings.Contains(s.header.Get("Authorization"), "Credential="+signer+"/") {
		t.Errorf("the server stored %q, with %v", s.body, s.header)
	}
}

func TestS3UploadsAreNeverFramed(t *testing.T) {
	server, decoy := newLiteralServer(t), newLiteralServer(t)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	const keys, role = "region = us-east-1\naws_access_key_id = own\naws_secret_access_key = secret\n", "role=arn:aws:iam::123456789012:role/r"
	// Each default profile has an endpoint, so that nothing is sent to AWS.
	elsewhere := "[default]\n" + keys + "endpoint_url = " + decoy.URL + "\n"
	for name, c := range map[string]struct {
		config, query, signer string
		checksum              bool
	}{
		"profile":           {"[default]\n" + keys + "endpoint_url = " + server.URL, "", "own", false},
		"service":           {elsewhere + "services = mine\n[services mine]\ns3 =\n  endpoint_url = " + server.URL, "", "own", false},
		"role":              {elsewhere, role + "&endpoint=" + server.URL, "assumed", false},
		"role in a profile": {elsewhere + "[profile p]\n" + keys + "endpoint_url = " + server.URL, role + "&role_duration=1h&profile=p", "assumed", false},
		"checksums wanted":  {elsewhere, "request_checksum_calculation=when_supported&endpoint=" + server.URL, "own", true},
	} {
		t.Run(name, func(t *testing.T) {
			config := filepath.Join(t.TempDir(), "config")
			must(t, os.WriteFile(config, []byte(c.config+"\n"), 0o600))
			t.Setenv("AWS_CONFIG_FILE", config)
			t.Setenv("AWS_CA_BUNDLE", authority)
			server.wantPlainUpload(t, open(t, "s3://bucket?"+c.query), c.signer, c.checksum)
		})
	}
	t.Run("own client", func(t *testing.T) {
		s := s3FromClient(t, testserver.Bucket{Name: "bucket", Endpoint: server.URL},
			awss3.Options{HTTPClient: server.Client(), RequestChecksumCalculation: aws.RequestChecksumCalculationWhenSupported})
		server.wantPlainUpload(t, s, testserver.S3User, true)
	})
}

func TestS3DirectoryBucket(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var done []string
	parts := map[string]string{}
	b := testserver.S3Bucket(t, answering(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Md5") != "" {
			s3Refusal(http.StatusNotImplemented, "NotImplemented", "This bucket does not support Content Md5 header.")(w, r, nil)
			return
		}
		query, sent := r.URL.Query(), r.Header.Get("X-Amz-Checksum-Crc32")
		if (query.Has("partNumber") || query.Has("delete")) && sent != crc32Of(r.Body) || query.Has("uploads") && r.Header.Get("X-Amz-Checksum-Algorithm") != "CRC32" {
			s3Refusal(http.StatusBadRequest, "BadDigest", "")(w, r, nil)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		switch {
		case query.Has("session"):
			_, _ = fmt.Fprintf(w, `<CreateSessionResult><Credentials><AccessKeyId>session</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>
				<SessionToken>token</SessionToken><Expiration>%s</Expiration></Credentials></CreateSessionResult>`, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
		case query.Has("uploads"):
			_, _ = fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
		case query.Has("partNumber"):
			parts[query.Get("partNumber")] = sent
		case query.Has("uploadId"):
			var upload struct {
				Part []struct{ PartNumber, ChecksumCRC32 string }
			}
			_ = xml.NewDecoder(r.Body).Decode(&upload)
			for _, part := range upload.Part {
				if part.ChecksumCRC32 != parts[part.PartNumber] {
					t.Errorf("the upload was completed with %+v, after %v", part, parts)
				}
			}
			done = append(done, "upload")
			_, _ = fmt.Fprint(w, "<CompleteMultipartUploadResult/>")
		case query.Has("list-type"):
			_, _ = fmt.Fprint(w, "<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>k</Key></Contents></ListBucketResult>")
		case query.Has("delete"):
			done = append(done, "bulk delete")
			_, _ = fmt.Fprint(w, "<DeleteResult/>")
		}
	}))
	b.Name = "fast--use1-az4--x-s3"
	s := b.Open(t)
	must(t, s.Put(t.Context(), "k", make([]byte, wire.LargeUpload+1)))
	must(t, s.DeleteAll(t.Context(), ""))
	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(done, []string{"upload", "bulk delete"}) {
		t.Errorf("the server did %q", done)
	}
}
