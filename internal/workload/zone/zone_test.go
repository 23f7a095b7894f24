package zone

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func read(t *testing.T, text, origin string) (Zone, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "zone.db")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Read(path, origin)
}

func TestGeneratedZoneAnswersItsQueries(t *testing.T) {
	generated := Generate()
	parsed, err := read(t, string(generated.Text), "")
	if err != nil || parsed.Origin != Origin || bytes.Count(generated.Queries, []byte(" A\n")) != 1000 || !bytes.HasSuffix(parsed.Queries, generated.Queries) {
		t.Errorf("origin %q, %v", parsed.Origin, err)
	}
}

const shop = "@ 60 SOA ns me 1 1 1 1 1\n@ NS ns\nWWW A 192.0.2.1\nwww A 192.0.2.2"

func TestReadAsPeopleSaveIt(t *testing.T) {
	const clean = "$ORIGIN Shop.example.\n" + shop
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16": wide,
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
	} {
		z, err := read(t, text, "")
		if err != nil || string(z.Text) != clean+"\n" || string(z.Queries) != "shop.example SOA\nshop.example NS\nwww.shop.example A\n" {
			t.Errorf("%s: %q, %v", name, z.Queries, err)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	for want, c := range map[string][2]string{
		"add $ORIGIN":          {shop, ""},
		"line: 5":              {shop + "\nbad A 300.1.1.1", "shop.example"},
		"no SOA":               {"www A 192.0.2.1", "shop.example"},
		"zone is set to other": {"$ORIGIN shop.example.\n" + shop, "other"},
		"may hold only":        {"$ORIGIN a\\\"b.example.\n" + shop, ""},
		"after its start":      {shop, "-shop.example"},
		"one zone in a file":   {shop + "\nsub SOA ns me 1 1 1 1 1", "shop.example"},
		"join the files":       {"$INCLUDE other.db", "shop.example"},
	} {
		if _, err := read(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNamesThatCannotBeAskedAreCounted(t *testing.T) {
	z, err := read(t, shop+"\nMy\\ Printer\\.1._ipp TXT a\ncaf\\195\\169 A 192.0.2.1\na,b A 192.0.2.1\nns.other.example. A 192.0.2.1", "shop.example")
	if err != nil || !strings.HasSuffix(string(z.Queries), "www.shop.example A\n") || len(z.Notes) != 2 || !strings.HasSuffix(z.Notes[1], ": 3.") {
		t.Fatalf("%s%q, %v", z.Queries, z.Notes, err)
	}
}

func TestLimits(t *testing.T) {
	if _, err := parse("z", []byte(shop+"\n$GENERATE 1-65535 h$ A 192.0.2.1\n"), "shop.example", 100); err == nil || !strings.Contains(err.Error(), "limit of 100 lines") {
		t.Errorf("got %v", err)
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "zone.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.Truncate(maxBytes + 1); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(file.Name(), ""); err == nil || !strings.Contains(err.Error(), "limit of 256 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzZone(f *testing.F) {
	f.Add(shop + "\n$GENERATE 1-3 h${0,2,x} A 192.0.2.$\n*.a\\ b 1h IN TXT ( \"a\" ) ; note\n")
	f.Fuzz(func(t *testing.T, text string) {
		z, err := parse("z", []byte("$ORIGIN shop.example.\n"+text+"\n"), "", 100)
		if err != nil {
			return
		}
		for line := range strings.Lines(string(z.Queries)) {
			if fields := strings.Fields(line); len(fields) != 2 || !strings.HasSuffix(fields[0], z.Origin) || strings.ContainsAny(line, "\"';") {
				t.Fatalf("the zone %q gave the query %q", z.Origin, line)
			}
		}
	})
}
