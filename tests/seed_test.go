//go:build e2e && slow

package tests

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

// sharedRoot is the data root of the engine that the other tests share.
func sharedRoot(t *testing.T) string {
	t.Helper()
	return sh(t, "docker", "info", "--format", "{{.DockerRootDir}}")
}

// seedLab gives the host's engine every image of dnslab's that the shared engine holds.
func (h *host) seedLab(t *testing.T) {
	t.Helper()
	images := strings.Fields(sh(t, "docker", "images", "--format", "{{.Repository}}:{{.Tag}}", "dnslab/*"))
	_, state := theLab(t)
	for _, image := range state.Images {
		images = append(images, image)
	}
	h.seed(t, images...)
}

// seed gives the host's engine images of the shared one. Copying gigabytes takes minutes, so an idle
// engine is restarted with links to the shared engine's layers, which are read-only in a host.
func (h *host) seed(t *testing.T, images ...string) {
	t.Helper()
	from, to := sharedRoot(t), h.dir+"/docker"
	if sh(t, "docker", "info", "--format", "{{.Driver}}") != "overlay2" || h.docker(t, "ps", "--quiet") != "" {
		sh(t, append([]string{"bash", "-o", "pipefail", "-c", `docker save "$@" | docker --host "$0" load`, h.Docker}, images...)...)
		return
	}
	var found []struct {
		ID     string
		RootFS struct{ Layers []string }
	}
	must(t, json.Unmarshal([]byte(sh(t, append([]string{"docker", "image", "inspect"}, images...)...)), &found))
	h.stopEngine(t)
	theirs, ours := readTags(t, from), readTags(t, to)
	for _, image := range found {
		args, chain := []string{"sh", "-ec", linkImage, from, to, strings.TrimPrefix(image.ID, "sha256:")}, ""
		for _, layer := range image.RootFS.Layers {
			// The OCI image specification's ChainID.
			if chain != "" {
				layer = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(chain+" "+layer)))
			}
			chain = layer
			args = append(args, strings.TrimPrefix(chain, "sha256:"))
		}
		sh(t, args...)
		for repository, tags := range theirs.Repositories {
			for tag, id := range tags {
				if id != image.ID {
					continue
				}
				if ours.Repositories[repository] == nil {
					ours.Repositories[repository] = map[string]string{}
				}
				ours.Repositories[repository][tag] = id
			}
		}
	}
	text, err := json.Marshal(ours)
	must(t, err)
	write(t, to+tagsFile, string(text))
	h.startEngine(t)
}

// linkImage takes two data roots, an image's id and those of its layers.
const linkImage = `
	cd "$1"
	mkdir -p image/overlay2/layerdb/sha256
	cp "$0/image/overlay2/imagedb/content/sha256/$2" image/overlay2/imagedb/content/sha256/
	shift 2
	for chain; do
		record=image/overlay2/layerdb/sha256/$chain
		[ ! -e "$record" ] || continue
		cp -r "$0/$record" "$record"
		layer=overlay2/$(cat "$record/cache-id")
		mkdir "$layer"
		find "$0/$layer" -maxdepth 1 -type f -exec cp -t "$layer" {} +
		ln -s "$0/$layer/diff" "$layer/diff"
		ln -s "../../$layer/diff" "overlay2/l/$(cat "$layer/link")"
		# Without this mark, "docker save" would mount the layer for writing.
		touch "$layer/committed"
	done`

const tagsFile = "/image/overlay2/repositories.json"

type tags struct{ Repositories map[string]map[string]string }

func readTags(t *testing.T, root string) (all tags) {
	t.Helper()
	text, err := os.ReadFile(root + tagsFile)
	must(t, err)
	must(t, json.Unmarshal(text, &all))
	return all
}
