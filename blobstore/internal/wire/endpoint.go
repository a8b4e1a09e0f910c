package wire

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
)

// TakeFlag moves a boolean parameter, if there is one, from query to flag.
func TakeFlag(query url.Values, name string, flag *bool) (err error) {
	if !query.Has(name) {
		return nil
	}
	if *flag, err = strconv.ParseBool(query.Get(name)); err != nil {
		return fmt.Errorf("%w: the parameter %s must be true or false", gozarr.ErrInvalid, name)
	}
	query.Del(name)
	return nil
}

// TakeEndpoint removes the endpoint parameter from query and returns it with a scheme, and
// without a slash at the end. It is part of a store's URL, so it may hold no credentials.
func TakeEndpoint(query url.Values, defaultScheme string) (string, error) {
	endpoint := query.Get("endpoint")
	query.Del("endpoint")
	if endpoint == "" {
		return "", nil
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = defaultScheme + "://" + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return "", fmt.Errorf("%w: the endpoint must be an http or https URL with no user and no query", gozarr.ErrInvalid)
	}
	return strings.TrimSuffix(endpoint, "/"), nil
}
