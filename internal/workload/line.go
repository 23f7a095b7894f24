package workload

import "dnslab/internal/workload/list"

// ListLine writes a question for a query list, if there is a way that all engines read alike.
// The name is written as a Query's is.
func ListLine(name string, qtype uint16) (string, bool) {
	listed, ok := listedName(name)
	return listed + " " + list.ListedType(qtype) + "\n", ok
}

// Class is the class of the query's question.
func (q Query) Class() uint16 { return be.Uint16(q.Wire[questionEnd(q.Wire)-2:]) }
