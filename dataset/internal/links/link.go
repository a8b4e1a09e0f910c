package links

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/node/guard"
)

func invalid(reason string) error { return fmt.Errorf("%w: %s", gozarr.ErrInvalid, reason) }

// Check reports a link that no location could open, or that holds a secret.
func Check(link string) error {
	t, err := parseLink(link)
	switch {
	case err != nil:
	case t.URL == nil && address.Scheme(link) == "" && strings.Contains(link, "://"):
		err = invalid("it is neither a URL nor a path: something comes before the scheme")
	case address.Scheme(link) != "" && secretParameter.MatchString(link):
		err = invalid("it holds a signature, a token or a password; name a credential instead")
	}
	return wrap(link, err)
}

// secretParameter works on the text, since a parser skips the parameters that it cannot decode.
// "key" is left out: it often names an object.
var secretParameter = regexp.MustCompile(`(?i)[?#](?:.*[&;#])?(?:sig|[\w.-]*(?:signature|token|secret|password|(?:api|access|secret)[_-]?key))=`)

func parseLink(link string) (guard.Target, error) {
	t, err := guard.Parse(link)
	if err == nil && t.URL != nil && !t.Web() && (t.URL.RawQuery != "" || t.URL.Fragment != "") {
		err = invalid(`a link into a bucket has no query or fragment; write "?" as %3F and "#" as %23`)
	}
	return t, err
}

func wrap(link string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("link %q: %w", guard.WithoutSecrets(link), err)
}
