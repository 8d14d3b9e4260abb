package config

func themeNames() []string                { return []string{"default", "dark", "light"} }
func columnNames() []string               { return []string{"pid"} }
func defaultKeys() map[string][]string    { return map[string][]string{} }
func checkKeys(map[string][]string) error { return nil }
