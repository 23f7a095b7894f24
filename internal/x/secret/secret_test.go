package secret

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"dnslab"
)

func hide(t *testing.T, texts ...string) (hidden []string) {
	t.Helper()
	document, _ := json.Marshal(texts)
	once := Known{}.Hide(document)
	if err := json.Unmarshal(once, &hidden); err != nil {
		t.Fatal(err)
	}
	if twice := (Known{}).Hide(once); !bytes.Equal(once, twice) {
		t.Errorf("hiding %s again gave %s", once, twice)
	}
	return hidden
}

// In each, § stands for the secret.
var syntaxes = []string{
	`key "transfer" { algorithm hmac-sha256; secret "§"; };`,
	"key transfer {\n\talgorithm hmac-md5;\n\tSECRET /* new */\n\t\"§\";\n};",
	`key k{algorithm hmac-sha1;secret §;};`,
	`cookie-secret "§";`,
	`// secret "§";`,
	`dlz d { database "mysql {host=db user=dns pass=§}"; };`,
	"key:\n  - id: transfer\n    algorithm: hmac-sha256\n    secret: §\n",
	"mod-cookies:\n  - id: default\n    secret: \"§\" # in hex",
	"cachedb:\n\tsecret-seed: '§'\n\tredis-server-password: §",
	`cookie-secret:"§"`,
	`setKey("§")`,
	`setKey [[§]]`,
	`setWebserverConfig({password="§", apiKey = '§', acl="0.0.0.0/0"})`,
	`setWebserverConfig({password=hashPassword("§")})`,
	`webserver("127.0.0.1:8083", "§", "§")`,
	`addDOHLocal("0.0.0.0", c, k, "/", {customResponseHeaders={["Authorization"]="Bearer §"}})`,
	`net.tls_sticket_secret('§')`,
	"stats auth admin:§\nstats uri /",
	"userlist all\n  user anna insecure-password § groups staff\n  user ben password §",
	"cluster-secret §",
	"http-request set-header X-API-Key §",
	`http-request deny unless { req.hdr(authorization) -m str § }`,
	"tsig {\n  secret transfer.example. §\n  require all\n}",
	"tsig { secret transfer.example. § }",
	"etcd {\n  credentials root § # for now\n}",
	"-----BEGIN EC PRIVATE KEY-----\n§\n-----END EC PRIVATE KEY-----\n",
	"Get http://anna:§@192.0.2.1:9119/metrics: refused",
	"https://§@192.0.2.1/dns-query",
	"/dns-query?token=§&dns=1",
	"-y hmac-sha256:transfer:§",
	"# dig -y transfer:§",
	"mod-cookies:\n  - id: default\n    secret:\n      - §\n      - §\n  - id: other",
	"key:\n  - secret: >\n      §\n    id: transfer",
	"netbox {\n  token §\n  authkey §\n}",
	"mysql {\n  dsn dns:§@tcp(db:3306)/dns\n}",
	`dlz l { database "ldap 2 v3 simple {cn=admin} {§} {192.0.2.1}"; };`,
	`setWebserverConfig({customHeaders={["X-Auth"]="§"}})`,
	"tsig_secret=§",
	"--set=pw=§",
	`the line "secret \"§\";" is wrong`,
}

func TestEachSyntax(t *testing.T) {
	for _, syntax := range syntaxes {
		for _, value := range []string{"c2VjcmV0", "0123456789abcdef0123456789abcdef", "bm90IGEgcmVhbCBrZXk+YnV0IGxvbmc="} {
			got := hide(t, strings.ReplaceAll(syntax, "§", value))[0]
			if want := strings.ReplaceAll(syntax, "§", Mark); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestSecretsAreFollowed(t *testing.T) {
	const long = "bm90IGEgcmVhbCBrZXksIGJ1dCBsb25nIGVub3VnaCB0byBiZSBjdXQu"
	for _, c := range []struct{ given, want []string }{
		{
			[]string{"k=" + long, `secret "` + long + `";`, "bad base64 near '" + long[:30] + "...'", long},
			[]string{"k=§", `secret "§";`, "bad base64 near '§...'", "§"},
		},
		{
			[]string{"stats auth a:bind", "with=bind", "bind", "bind-udp", "rebinding is off"},
			[]string{"stats auth a:§", "with=§", "bind", "bind-udp", "rebinding is off"},
		},
		{
			[]string{`password = "2026"`, "2026-01-02T03:04:05Z"},
			[]string{`password = "§"`, "2026-01-02T03:04:05Z"},
		},
		{
			[]string{"local k = 'a \\' b'\nsetKey(k)", "# was bm90IGEgcmVhbCBrZXkhIQ=="},
			[]string{"local k = '§'\nsetKey(§)", "# was §"},
		},
	} {
		for i := range c.want {
			c.want[i] = strings.ReplaceAll(c.want[i], "§", Mark)
		}
		if got := hide(t, c.given...); !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	texts := []string{
		"key=rsa", "Secret rotation", "The cost of a shared secret between servers", "first pass: 3 trials",
		`cookie-secret-file: "/run/dnslab/cookies"`, `allow-transfer { key "transfer"; };`, "ssh://admin@dns-vm",
		"named.conf:3: unexpected token near '}'", `key = "/run/dnslab/server.key"`, "tsig {\n  secrets keys.conf\n}",
	}
	for _, folder := range []string{"compose", "kind", "studies", "lessons", "examples"} {
		_ = fs.WalkDir(dnslab.Files, folder, func(path string, _ fs.DirEntry, _ error) error {
			// That one has Grafana's password, and is never stored.
			if path != "compose/compose.yaml" {
				text, _ := dnslab.Files.ReadFile(path)
				texts = append(texts, string(text))
			}
			return nil
		})
	}
	for _, text := range texts {
		for _, s := range find(text) {
			t.Errorf("%q was taken for a secret, in %.60q", text[s.from:s.to], text)
		}
	}
}

func FuzzHide(f *testing.F) {
	for _, syntax := range syntaxes {
		document, _ := json.Marshal(map[string]any{syntax: []any{syntax, 1}})
		f.Add(document)
	}
	f.Fuzz(func(t *testing.T, document []byte) {
		if hidden := (Known{}).Hide(document); json.Valid(document) && !json.Valid(hidden) {
			t.Errorf("%s became %s", document, hidden)
		}
	})
}
