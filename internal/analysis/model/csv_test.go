package model

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func TestReadCSV(t *testing.T) {
	const plain = "Q,R,Rs,S,Sv\n1200.5,1100,300,600,350.25\n900,850,200,410,240\n"
	want := []Slot{{1200.5, 1100, 300, 600, 350.25}, {900, 850, 200, 410, 240}}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for name, text := range map[string]string{
		"plain":          plain,
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"numpy":          "# made by a script\n# " + plain,
		"a ratio beside": strings.Replace(plain, "Sv\n", "Sv,R/Q\n", 1),
		"CR":             strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16":         utf16,
		"tabs":           strings.ReplaceAll(plain, ",", "\t"),
		"decimal commas": "sep=;\nq;r;RS;s;SV\n1.200,5;1.100;300;600;350,25\n900;850;200;410;240",
		"title":          "Resolver \"one\", March\n\n" + plain + ",,,,\n# the end\n",
		"grouped":        "Q,R,Rs,S,Sv\n\"1,200.5\",\"1,100\",300,600,350.25\nQ,R,Rs,S,Sv\n9e2, 850 ,200,410,240,\n",
		"other columns":  "time,Sv (1/s),S/s,R_s,upstream_responses_per_second,Upstream queries (Q)\n0:00,350.25,600,300,1 100,1200.5\n0:02,240,410,200,850,900\nTotal,590,1010,500,1950,2100\n",
	} {
		if got, _, err := ReadCSV(strings.NewReader(text), "", 0); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestReadCSVNamesTheCause(t *testing.T) {
	const head = "A title\nQ,R,Rs,S,Sv\n"
	for text, want := range map[string]string{
		"":                              "no header row",
		"Q,R,S\n1,1,1":                  "line 1 has no column Rs or Sv",
		"Q,R,Rs,S,Sv,q\n":               "line 1 has 2 columns for Q",
		head + "\n5,5,,1,1":             "line 4, column Rs: there is no value",
		head + "5,5,1":                  "line 3, column S: there is no value",
		head + "5,5,1,1,NaN":            `line 3, column Sv: "NaN" is not a number`,
		head + "#N/A,5,1,1,1":           `line 3, column Q: "#N/A" is not a number`,
		head + "5,-5,1,1,1":             `line 3, column R: "-5" is not a number`,
		head + "5,5,1,1,1e99":           "line 3, column Sv: 1e99 is too large",
		head + "5,5,5,5,1,1":            "line 3 has 6 fields, and the header 5",
		head + "50,10,50,1,1":           "line 3, column Rs: 50 signed responses are more than all 10",
		head + "5,5,\"1,1,1":            "line 3: a quotation mark is not closed",
		"Q;R;Rs;S;Sv\n1.200;900;1;1;1":  "line 2, column Q: 1.200 can be read in two ways",
		"Q;R;Rs;S;Sv\n1,5;1.25;1;1;1\n": `line 2, column R: "1.25" is not a number like 1234,5`,
	} {
		if _, _, err := ReadCSV(strings.NewReader(text), "", 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestARowOfSumsNeedsNoLabel(t *testing.T) {
	const head, sums = "Q,R,Rs,S,Sv\n", "1500,1500,150,300,151\n"
	const rows = "100,100,10,20,10\n200,200,20,40,20\n300,300,30,60,30\n400,400,40,80,40\n500,500,50,100,50\n"
	for text, want := range map[string]int{rows + sums: 5, sums + rows: 5, rows + "1500,1500,190,300,150\n": 6} {
		slots, notes, err := ReadCSV(strings.NewReader(head+text), "", 0)
		if err != nil || len(slots) != want || len(notes) != 6-want || want == 5 && slices.Max(Column(slots, Q)) != 500 {
			t.Errorf("%q: got %v, %q, %v", text, slots, notes, err)
		}
	}
}

func TestAHeadingsUnitMustBeTheSlots(t *testing.T) {
	for _, c := range []struct {
		heading string
		slot    time.Duration
		refusal string
	}{
		{"Q (qps)", 0, ""},
		{"Q [queries per second]", 0, ""},
		{"Q (outgoing queries)", 0, ""},
		{"Q (count)", time.Minute, ""},
		{"Q (1/min)", time.Minute, ""},
		{"Q (1/min)", 0, "give --slot 1m"},
		{"Q per 5 min", time.Minute, "give --slot 5m"},
		{"Q/s", time.Minute, "give --slot 1s"},
		{"Q (kqps)", 0, "is not known"},
		{"Q (k/s)", time.Second, "is not known"},
	} {
		_, _, err := ReadCSV(strings.NewReader(c.heading+",R,Rs,S,Sv\n5,5,1,1,1\n"), "", c.slot)
		if (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestCSVLimits(t *testing.T) {
	for want, in := range map[string]io.Reader{
		"limit of 64 MiB":                         endless("#" + strings.Repeat("x", 1000) + "\n"),
		"line 1 is over the limit on line length": endless(strings.Repeat("x", 1000)),
	} {
		if _, _, err := ReadCSV(in, "", 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzCSV(f *testing.F) {
	f.Add("Title\ntime;Q;R;Rs;S;Sv\n1;1.200,5;1100;200;450;3e2\n# note\nTotal;1;1;1;1;1\n")
	f.Add("Q,R,Rs,S,\"Signatures verified (Sv)\"\r\n\"1,200.5\",9,2,4,3\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		slots, _, _ := ReadCSV(strings.NewReader(text), "", 0)
		for _, slot := range slots {
			for _, v := range slot {
				if !(v >= 0 && v <= 1e15) {
					t.Fatalf("read %v", slot)
				}
			}
		}
	})
}
