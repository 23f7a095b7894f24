package load

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"
)

// DoHPath is where DoH requests go: a URI template with the variable dns (RFC 8484, section 4.1).
type DoHPath struct{ template *uritemplate.Template }

// ParsePath takes a template, or a plain path, which gets the usual parameter. Empty is DefaultPath.
func ParsePath(text string) (DoHPath, error) {
	full := cmp.Or(text, DefaultPath)
	switch {
	case strings.Contains(full, "{"):
	case strings.Contains(full, "?"):
		full += "{&dns}"
	default:
		full += "{?dns}"
	}
	template, err := uritemplate.New(full)
	if err != nil || full[0] != '/' || !slices.Contains(template.Varnames(), "dns") {
		return DoHPath{}, fmt.Errorf("the DoH path %q is not valid: write it as in %s or %[2]s{?dns}", text, DefaultPath)
	}
	return DoHPath{template}, nil
}

// Expand gives the path and parameters of a GET of the query. With no query they are those of a POST.
func (p DoHPath) Expand(query []byte) *url.URL {
	values := uritemplate.Values{}
	if query != nil {
		values.Set("dns", uritemplate.String(base64.RawURLEncoding.EncodeToString(query)))
	}
	// A template that has been parsed expands to a valid path.
	text, _ := p.template.Expand(values)
	expanded, _ := url.ParseRequestURI(text)
	return expanded
}
