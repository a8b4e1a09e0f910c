package zarrio

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
)

// sharedParameters are those that the URLs of every cloud take.
var sharedParameters = []string{"anonymous", "endpoint", "prefix", "read_only", "single_writer", "forbidden_as_missing", "hedging"}

// cloudParameters are all the others that each cloud takes, but for Azure's shared access signature.
// A role and its external ID give no access to one who lacks credentials.
var cloudParameters = map[string][]string{
	"s3": {
		"region", "profile", "requester_pays", "ssetype", "kmskeyid",
		"role", "role_session_name", "role_external_id", "role_duration", "web_identity_token_file",
		"use_path_style", "s3ForcePathStyle", "disable_https", "hostname_immutable", "accelerate", "dualstack", "fips",
		"rate_limiter_capacity", "request_checksum_calculation", "response_checksum_validation", "awssdk",
	},
	"gs":     {"user_project"},
	"azblob": {"storage_account", "domain", "protocol", "localemu", "cdn"},
}

// publicParameters returns those that a scheme's URL may have. Any other might be a signature or a token.
func publicParameters(scheme string) []string {
	if own, ok := cloudParameters[scheme]; ok {
		return slices.Concat(sharedParameters, own)
	}
	// The query belongs to a web server or to the program's own provider, which may wrap any store.
	all := slices.Concat(sharedParameters, []string{"sync", "universe_domain"})
	for _, own := range cloudParameters {
		all = append(all, own...)
	}
	return all
}

// checkPublic refuses a URL that must not travel in a pipeline, or is of no use at its end.
func checkPublic(u *url.URL) error {
	const advice = "which would travel in the pipeline; give the workers credentials of their own"
	where := u.Scheme + "://" + u.Host + u.Path
	if u.Scheme == "mem" {
		return fmt.Errorf("%w: workers cannot reach a store in the launcher's memory", gozarr.ErrInvalid)
	}
	query, err := url.ParseQuery(u.RawQuery)
	if u.User != nil || slices.ContainsFunc(query["endpoint"], func(endpoint string) bool { return strings.ContainsAny(endpoint, "@?") }) {
		return fmt.Errorf("%w: the URL of %s may hold a password, %s", gozarr.ErrInvalid, where, advice)
	}
	for _, name := range publicParameters(u.Scheme) {
		query.Del(name)
	}
	if err == nil && len(query) == 0 {
		return nil
	}
	// The name is not shown, since a bare token parses as one.
	if cloudParameters[u.Scheme] != nil {
		return fmt.Errorf("%w: the URL of %s has a parameter that is not one of %s, and may be a secret, %s",
			gozarr.ErrInvalid, where, strings.Join(publicParameters(u.Scheme), ", "), advice)
	}
	return fmt.Errorf("%w: the URL of %s has a parameter that may be a secret, %s", gozarr.ErrInvalid, where, advice)
}
