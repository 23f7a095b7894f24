package server

import (
	"encoding/json"

	"dnslab/internal/x/secret"
)

// Redact hides the configuration's keys and passwords in a server's message, which may quote a line that it refuses.
func (c Config) Redact(message string) string {
	texts := []string{message}
	for _, text := range c.Files {
		texts = append(texts, text)
	}
	// Strings always make JSON, and Hide changes only what is in them.
	document, _ := json.Marshal(texts)
	_ = json.Unmarshal(secret.Known{}.Hide(document), &texts)
	return texts[0]
}
