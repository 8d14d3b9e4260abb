package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// scalar returns a value as text, so that a bare number gets the hint about its unit.
func scalar(value any) (string, error) {
	switch value.(type) {
	case string, int64, float64, bool:
		return strings.TrimSpace(fmt.Sprint(value)), nil
	}
	return "", errors.New("give one value, in quotes")
}

func word(value any) (string, error) {
	s, err := scalar(value)
	if err == nil && s == "" {
		err = errors.New("the value is empty")
	}
	return s, err
}

// parsed reads one value with a parser from package units.
func parsed[T any](value any, parse func(string) (T, error)) (zero T, _ error) {
	s, err := scalar(value)
	if err != nil {
		return zero, err
	}
	return parse(s)
}

func boolean(value any) (bool, error) {
	s, _ := scalar(value)
	b, err := strconv.ParseBool(strings.ToLower(s))
	if err != nil {
		return false, errors.New("give true or false")
	}
	return b, nil
}

// list reads an array of words. A single word is a list of one.
func list(value any) ([]string, error) {
	items, isArray := value.([]any)
	if !isArray {
		items = []any{value}
	}
	words := make([]string, len(items))
	for i, item := range items {
		var err error
		if words[i], err = word(item); err != nil {
			return nil, errors.New(`give a list such as ["a", "b"], with no empty entry`)
		}
	}
	return words, nil
}

// commaList is list for names that hold no comma, so that "a, b" reads as on the command line.
func commaList(value any) ([]string, error) {
	items, err := list(value)
	var words []string
	for w := range strings.SplitSeq(strings.Join(items, ","), ",") {
		if w = strings.TrimSpace(w); w != "" {
			words = append(words, w)
		}
	}
	return words, err
}
