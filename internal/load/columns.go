package load

// Columns are the user's choice of a table's columns: each a heading, a number from 1, or "none".
// The header chooses those that are empty.
type Columns struct {
	NameColumn  string `json:"name_column,omitempty"`
	TypeColumn  string `json:"type_column,omitempty"`
	CountColumn string `json:"count_column,omitempty"`
}
