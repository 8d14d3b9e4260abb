package devices

import (
	"encoding/json"
)

// Reading is a measurement or its absence. The zero value is unknown, and is null in JSON.
type Reading[T any] struct {
	value T
	known bool
}

// Known returns a reading of v.
func Known[T any](v T) Reading[T] { return Reading[T]{v, true} }

// KnownIf returns a reading of v if ok is true, and an unknown one otherwise.
func KnownIf[T any](v T, ok bool) Reading[T] {
	if !ok {
		return Reading[T]{}
	}
	return Known(v)
}

// Get returns the value and whether it is known.
func (r Reading[T]) Get() (T, bool) { return r.value, r.known }

// Or returns the value, or fallback if it is unknown.
func (r Reading[T]) Or(fallback T) T {
	if !r.known {
		return fallback
	}
	return r.value
}

// MarshalJSON implements json.Marshaler.
func (r Reading[T]) MarshalJSON() ([]byte, error) {
	if !r.known {
		return []byte("null"), nil
	}
	return json.Marshal(r.value)
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Reading[T]) UnmarshalJSON(data []byte) error {
	*r = Reading[T]{}
	if string(data) == "null" {
		return nil
	}
	err := json.Unmarshal(data, &r.value)
	r.known = err == nil
	return err
}
