package native

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/miekg/dns"

	"dnslab/internal/load"
)

const (
	mediaType = "application/dns-message"
	userAgent = "dnslab"
)

// overHTTP3 returns the exchange of RFC 8484.
func (r *run) overHTTP3(client http.RoundTripper) exchange {
	bare, get := r.target.url(load.DoH3, nil), r.spec.Method == http.MethodGet
	header := http.Header{"Accept": {mediaType}, "User-Agent": {userAgent}}
	if !get {
		header.Set("Content-Type", mediaType)
	}
	return func(ctx context.Context, query []byte, deliver func([]byte) bool) error {
		request := (&http.Request{Method: http.MethodPost, URL: bare, Header: header}).WithContext(ctx)
		if get {
			request.Method, request.URL = http.MethodGet, r.target.url(load.DoH3, query)
		} else {
			request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(query)), int64(len(query))
		}
		response, err := client.RoundTrip(request)
		if err != nil {
			return asRefusal(err)
		}
		defer response.Body.Close()
		if err := r.checkStatus(response.StatusCode); err != nil {
			return err
		}
		reply, err := io.ReadAll(io.LimitReader(response.Body, dns.MaxMsgSize))
		if err != nil {
			return asRefusal(err)
		}
		if err := r.checkContent(response.Header.Get("Content-Type"), reply, query); err != nil {
			return err
		}
		if deliver(reply) {
			return refusal{errPartialTransfer}
		}
		return nil
	}
}

// checkStatus refuses a response that is no success.
func (r *run) checkStatus(code int) error {
	if code/100 == 2 {
		return nil
	}
	method := http.MethodPost
	if r.spec.Method == http.MethodGet {
		method = http.MethodGet
	}
	status := strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
	return refusal{fmt.Errorf("the server gave HTTP status %s for a %s of the path %s",
		status, method, r.target.path.Expand(nil).Path)}
}

// checkContent refuses a body that is neither the answer nor labelled as DNS.
func (r *run) checkContent(contentType string, reply, query []byte) error {
	if contentType == mediaType || answers(reply, query) {
		return nil
	}
	if kind, _, _ := mime.ParseMediaType(contentType); kind != mediaType {
		return refusal{fmt.Errorf("the server gave the content type %q for the path %s, and not %s",
			kind, r.target.path.Expand(nil).Path, mediaType)}
	}
	return nil
}
