package document

import (
	"encoding"
	"fmt"
	"net/netip"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"

	"dnslab/internal/unit"
)

// The formats of text that a Decoder reads by its own rules.
const (
	FormatDuration = "duration"
	FormatRate     = "rate"
	FormatShare    = "share"
	FormatFile     = "file"
	FormatID       = "id"
)

var formats = map[reflect.Type]string{
	reflect.TypeFor[unit.Duration](): FormatDuration,
	reflect.TypeFor[unit.Rate]():     FormatRate,
	reflect.TypeFor[unit.Share]():    FormatShare,
	reflect.TypeFor[unit.File]():     FormatFile,
}

// Schema describes a value by its json and jsonschema tags. Special gives the schemas of the
// caller's own types, and nil for any other. Without it, a type may read itself from text.
func Schema(value any, special func(reflect.Type) *jsonschema.Schema) *jsonschema.Schema {
	if special == nil {
		special = textSchema
	}
	r := jsonschema.Reflector{Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true}
	r.Mapper = func(t reflect.Type) *jsonschema.Schema {
		if format, ok := formats[t]; ok {
			return &jsonschema.Schema{Type: "string", Format: format}
		}
		return special(t)
	}
	s := r.Reflect(value)
	s.Version = ""
	return s
}

// parseFunc checks text, and returns it as its type's UnmarshalText takes it. A schema holds one
// in its Extras, under parseKey.
type parseFunc func(text string) (string, error)

const parseKey = "parse"

// textSchema is the schema of a type that reads itself from text.
func textSchema(t reflect.Type) *jsonschema.Schema {
	var parse parseFunc
	switch {
	case t == reflect.TypeFor[netip.Addr]():
		parse = parseAddress
	case t == reflect.TypeFor[netip.Prefix]():
		parse = parseNetwork
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		parse = func(text string) (string, error) {
			return text, reflect.New(t).Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
		}
	default:
		return nil
	}
	return &jsonschema.Schema{Type: "string", Extras: map[string]any{parseKey: parse}}
}

func parseAddress(text string) (string, error) {
	address, err := netip.ParseAddr(strings.TrimSpace(text))
	if err != nil || address.Zone() != "" {
		return "", fmt.Errorf("%q is not an IP address: write it as in 10.0.0.4, with no name, port or mask", text)
	}
	return address.Unmap().String(), nil
}

// parseNetwork takes a bare address as the network of that address alone.
func parseNetwork(text string) (string, error) {
	if address, err := netip.ParseAddr(strings.TrimSpace(text)); err == nil && address.Zone() == "" {
		address = address.Unmap()
		return netip.PrefixFrom(address, address.BitLen()).String(), nil
	}
	network, err := netip.ParsePrefix(strings.TrimSpace(text))
	switch {
	case err != nil:
		return "", fmt.Errorf("%q is neither an IP address nor a network: write it as in 10.0.0.5 or 10.0.0.0/24", text)
	case network != network.Masked():
		return "", fmt.Errorf("%s can be read in two ways: write %s for the host, or %s for its whole network", text, network.Addr(), network.Masked())
	}
	return network.String(), nil
}
