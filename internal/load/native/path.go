package native

import (
	"bytes"
	"encoding/base64"
	"strings"

	"dnslab/internal/load"
)

// pathMaker returns a function that gives the path of a query's GET. Expanding the template takes a fifth of
// a request's time, so that is done once, and each query is put in the place of the sample.
func pathMaker(template load.DoHPath) func(query []byte) string {
	expand := func(query []byte) string { return template.Expand(query).RequestURI() }
	sample := bytes.Repeat([]byte("sample"), 2000) // longer than any prefix that a template can ask for
	before, after, _ := strings.Cut(expand(sample), base64.RawURLEncoding.EncodeToString(sample))
	splice := func(query []byte) string {
		return before + base64.RawURLEncoding.EncodeToString(query) + after
	}
	if other := []byte("other"); splice(other) != expand(other) {
		return expand // it uses the query twice, or a part of it
	}
	return splice
}
