package kind

import (
	"slices"
	"testing"

	"github.com/goccy/go-yaml"

	"dnslab/internal/lab/image"
	"dnslab/internal/server"
)

func TestOfficialNodeDiffersOnlyByPatches(t *testing.T) {
	type config struct {
		Networking map[string]any
		Patches    []string `yaml:"kubeadmConfigPatches"`
		Nodes      []struct{ Image string }
	}
	var official, built config
	for into, node := range map[*config]image.Node{
		&official: {Image: "kindest/node:v1@sha256:00"},
		&built:    {Image: "dnslab/node:1", Built: &image.Contents{Repository: "localhost/dnslab", Etcd: "3"}},
	} {
		files, err := server.Fill(clusterValues{node, []string{"worker"}}, "kind/cluster.yaml")
		text := files["cluster.yaml"]
		if err == nil {
			err = yaml.Unmarshal([]byte(text), into)
		}
		if err != nil || len(into.Nodes) != 2 || into.Nodes[1].Image != node.Image || into.Networking["disableDefaultCNI"] != true {
			t.Fatalf("%v\n%s", err, text)
		}
	}
	if len(built.Patches) != len(official.Patches)+2 || !slices.Equal(official.Patches, built.Patches[:len(official.Patches)]) {
		t.Errorf("official: %q\nbuilt: %q", official.Patches, built.Patches)
	}
}
