package internal_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// prose returns a page without its code blocks.
func prose(t *testing.T, files fs.FS, page string) string {
	text, err := fs.ReadFile(files, page)
	require.NoError(t, err)
	return codeBlock.ReplaceAllString(string(text), "")
}

// anchors returns the anchors that GitHub gives to the headings of a page.
func anchors(text string) []string {
	var all []string
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		title := strings.ToLower(linkTarget.ReplaceAllString(match[1], ""))
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-"))
	}
	return all
}

// brokenLinks returns the links of a page that lead to no file, or to no heading.
func brokenLinks(t *testing.T, files fs.FS, page string) []string {
	var broken []string
	for _, match := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, files, page), ""), -1) {
		link := match[1]
		if strings.Contains(link, "://") {
			continue
		}
		name, anchor, _ := strings.Cut(link, "#")
		target := page
		if name != "" {
			target = path.Join(path.Dir(page), name)
		}
		_, err := fs.Stat(files, target)
		if err != nil || anchor != "" && !slices.Contains(anchors(prose(t, files, target)), anchor) {
			broken = append(broken, link)
		}
	}
	return broken
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	root := os.DirFS("..")
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/reference/*.md"} {
		pages, err := fs.Glob(root, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, pages, pattern)
		for _, page := range pages {
			for _, link := range brokenLinks(t, root, page) {
				t.Errorf("%s links to %s, which does not exist", page, link)
			}
			if pattern != "*.md" && !strings.Contains(prose(t, root, "README.md"), "]("+page) {
				t.Errorf("README.md does not link to %s", page)
			}
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"a.md":      {Data: []byte("# What's `this`?\n```\n# comment\n```\n")},
		"docs/b.md": {Data: []byte("# B\n[1](../a.md#whats-this) [2](#b) [3](a.md) [4](../a.md#comment) [5](#c)")},
	}
	require.Equal(t, []string{"a.md", "../a.md#comment", "#c"}, brokenLinks(t, files, "docs/b.md"))
}
