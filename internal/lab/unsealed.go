package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dnslab/internal/catalog"
	"dnslab/internal/lab/runner"
	"dnslab/internal/workload/zone"
)

// ErrUnsealed refuses what could send a query outside, in a cluster of the user's where nothing would stop it.
var ErrUnsealed = errors.New("this cluster does not enforce NetworkPolicy, so its pods are not sealed")

// SealedInstead says what to do about ErrUnsealed.
const SealedInstead = "use a cluster whose network plugin enforces it, or the runner kind"

// probeCorefile forwards nothing. cluster/seal.yaml opens its DNS port to the pods, and shuts its metrics.
const probeCorefile = "probe.invalid:53 {\n    prometheus :9153\n}\n"

// probeScript names the ports that it can reach. The first shows that a failure is the policy's doing.
const probeScript = `for port in 53 9153; do
	timeout 2 bash -c ': <"/dev/tcp/$0/$1"' "$0" $port 2>/dev/null && echo $port
done; true`

// PolicyHolds reports whether the pods' NetworkPolicy is enforced. It replaces CoreDNS's configuration.
func (l *Link) PolicyHolds(ctx context.Context) (bool, error) {
	config, configErr := catalog.Servers[runner.CoreDNS].Render(nil, l.Env(runner.CoreDNS, zone.Generate(), 1))
	coreDNS, coreDNSErr := l.home(ctx, runner.CoreDNS)
	pod, podErr := l.Generator(ctx, "native")
	if err := errors.Join(configErr, coreDNSErr, podErr); err != nil {
		return false, err
	}
	config.Files["Corefile"] = probeCorefile
	if _, err := l.run(ctx, runner.CoreDNS, coreDNS, config, slices.Concat(coreDNS.Machine.Cores...), true); err != nil {
		return false, err
	}
	output, err := pod.Output(ctx, []string{"bash", "-c", probeScript, coreDNS.place.Address.String()})
	if err != nil {
		return false, err
	}
	reached := strings.Fields(output)
	if !slices.Contains(reached, "53") {
		return false, fmt.Errorf("%s cannot reach CoreDNS at %s: check the cluster's pod network",
			pod.Name(), coreDNS.place.Address)
	}
	return len(reached) == 1, nil
}
