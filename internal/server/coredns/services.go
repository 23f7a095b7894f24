package coredns

import (
	"fmt"
	"strings"

	"dnslab/internal/server"
	"dnslab/internal/workload/zone"
)

const (
	// endpoints is the size of a small StatefulSet.
	endpoints = 3
	// popular is how many outside names the mixed list has: so few that every replica soon holds them.
	popular = 10
)

// services returns the Services to make, and a query list for each class of name.
func (s *Settings) services(z zone.Zone) (services []server.Service, lists map[string][]byte) {
	if s.Services == 0 {
		return nil, nil
	}
	names := map[string][]string{}
	add := func(list string, service server.Service) {
		services, names[list] = append(services, service), append(names[list], service.Domain()+" A\n")
	}
	for i := range s.Services {
		add("service", server.Service{Name: fmt.Sprint("service-", i+1)})
		names["missing"] = append(names["missing"], server.Service{Name: fmt.Sprint("missing-", i+1)}.Domain()+" A\n")
		// With "pods insecure" CoreDNS reads the address from the name, and looks for no pod.
		names["pod"] = append(names["pod"], fmt.Sprintf("10-244-%d-%d.%s.pod.cluster.local A\n", i/250, i%250+1, server.ServiceNamespace))
	}
	for i := range s.HeadlessServices {
		add("headless", server.Service{Name: fmt.Sprint("headless-", i+1), Endpoints: endpoints})
	}

	var outside []string
	for line := range strings.Lines(string(z.Queries)) {
		if outside = append(outside, line); len(outside) == popular {
			break
		}
	}
	// Of ten queries, half are for missing names, as the search path has it.
	shares := [][]string{names["service"], names["headless"], outside, names["service"], names["service"]}
	for i := range s.Services {
		for j, class := range shares {
			if class == nil {
				class = names["service"]
			}
			names["mixed"] = append(names["mixed"], class[(i+j)%len(class)], names["missing"][(i+j)%s.Services])
		}
	}
	lists = map[string][]byte{}
	for list, lines := range names {
		lists[list] = []byte(strings.Join(lines, ""))
	}
	return services, lists
}
