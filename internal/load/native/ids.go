package native

// idTable holds a connection's outstanding queries by their IDs. The ID of one that was given up stays
// taken, by nil, so that its late reply cannot pass for a newer query's.
//
// An ID's low bits are its place, and only IDs with a free place are given out. So queries that follow
// each other lie side by side, where a map of thousands would miss the processor's cache for each.
type idTable struct {
	places []idPlace
	taken  int
	last   uint16
}

type idPlace struct {
	query *query
	id    uint16
	taken bool
}

func (t *idTable) place(id uint16) *idPlace { return &t.places[int(id)&(len(t.places)-1)] }

// add gives q an ID. Fewer than 65,536 must be taken.
func (t *idTable) add(q *query) uint16 {
	if old := t.places; 2*t.taken >= len(old) && len(old) < 1<<16 {
		t.places = make([]idPlace, max(4, 4*len(old)))
		for _, p := range old {
			if p.taken {
				*t.place(p.id) = p
			}
		}
	}
	for t.last++; t.place(t.last).taken; {
		t.last++
	}
	*t.place(t.last) = idPlace{query: q, id: t.last, taken: true}
	t.taken++
	return t.last
}

// get returns the outstanding query with an ID, or nil.
func (t *idTable) get(id uint16) *query {
	if t.taken == 0 || t.place(id).id != id {
		return nil
	}
	return t.place(id).query
}

// free lets the ID of an answered query be used again.
func (t *idTable) free(id uint16) {
	*t.place(id) = idPlace{}
	t.taken--
}

// giveUp forgets a query, but keeps its ID taken.
func (t *idTable) giveUp(id uint16) { t.place(id).query = nil }
