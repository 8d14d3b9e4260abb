package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock  = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode = regexp.MustCompile("`[^`]*`")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ +(.+)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// manualPages returns the README and every page under docs.
func manualPages(t *testing.T) []string {
	t.Helper()
	pages := []string{"README.md"}
	err := filepath.WalkDir("docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			pages = append(pages, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

// prose returns a page without its code blocks.
func prose(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(page), "")
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) []string {
	var names []string
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		slug := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[slug] == 0 {
			names = append(names, slug)
		} else {
			names = append(names, fmt.Sprint(slug, "-", seen[slug]))
		}
		seen[slug]++
	}
	return names
}

type docLink struct{ file, anchor string }

// relativeLinks returns a page's links into the repository, with paths from its root.
func relativeLinks(t *testing.T, path string) []docLink {
	t.Helper()
	var links []docLink
	for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(t, path), ""), -1) {
		file, anchor, _ := strings.Cut(match[1], "#")
		switch {
		case strings.Contains(file, "://"):
		case file == "":
			links = append(links, docLink{path, anchor})
		default:
			links = append(links, docLink{filepath.Join(filepath.Dir(path), file), anchor})
		}
	}
	return links
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	for _, page := range manualPages(t) {
		for _, to := range relativeLinks(t, page) {
			if _, err := os.Stat(to.file); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, to.file)
			} else if to.anchor != "" && !slices.Contains(anchors(prose(t, to.file)), to.anchor) {
				t.Errorf("%s links to %s, which has no heading #%s", page, to.file, to.anchor)
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	links := relativeLinks(t, "README.md")
	for _, page := range manualPages(t)[1:] {
		if !slices.Contains(links, docLink{file: page}) {
			t.Errorf("README.md does not link to %s", page)
		}
	}
}
