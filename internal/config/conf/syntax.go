package conf

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/rabbitsim/rabbitsim/internal/text/textfile"
)

// MaxSize bounds, in bytes, the files of a configuration together, and also its values once their variables are filled in.
const MaxSize = 1 << 20

// maxDepth bounds includes within includes, and variables within variables.
const maxDepth = 20

// A File is one of a configuration's. One with no name cannot refer to others.
type File struct {
	Name string
	Data []byte
}

// A Place is a line of a file.
type Place struct {
	File string
	Line int
}

// A Mistake is what is wrong at a place. It quotes no value that may be a password.
type Mistake struct {
	Place
	// Key is the setting at fault, if there is one.
	Key, Cause string
	// Spoilt says that only the way in which the file was saved is at fault.
	Spoilt bool
}

func (m Mistake) Error() string {
	return strings.TrimPrefix(fmt.Sprintf("%s: line %d: %s", m.File, m.Line, m.Cause), ": ")
}

type setting struct {
	Place
	key, value string
	// padded says that spaces end the file, which RabbitMQ takes for a part of this value.
	padded bool
}

func (s *setting) mistake(format string, args ...any) Mistake {
	return Mistake{Place: s.Place, Key: s.key, Cause: fmt.Sprintf("%.80s ", s.key) + fmt.Sprintf(format, args...)}
}

const word = `(?:\\\.|[\w-])+`

var (
	settingStart = regexp.MustCompile(`^[ \t]*(` + word + `(?:\.` + word + `)*)[ \t]*=[ \t]*`)
	includeLine  = regexp.MustCompile(`^include[ \t]+([\w.*/-]+)[ \t]*(#.*)?$`)
	lineEnd      = regexp.MustCompile(`^[ \t]*(#.*)?\r?(\n|$)`)
	valueInFile  = regexp.MustCompile(`^\$\(<\s*(.+?)\s*\)$`)
)

// parse adds the settings of a file, and of those that it includes.
func (c *Config) parse(f File, depth int) error {
	text, err := c.decode(f)
	at := Place{f.Name, 1}
	for text != "" && err == nil {
		line, rest, _ := strings.Cut(text, "\n")
		line = strings.Trim(line, " \t\r")
		start, include := settingStart.FindStringSubmatch(text), includeLine.FindStringSubmatch(line)
		switch {
		case line == "" || line[0] == '#':
		case !utf8.ValidString(line):
			err = errors.New("it is not UTF-8: save the file as that")
		case start != nil:
			rest, err = c.parseSetting(&setting{Place: at, key: start[1]}, text[len(start[0]):])
		case include != nil:
			err = c.include(at, include[1], depth)
		default:
			err = notASetting(line)
		}
		if err == nil {
			at.Line += strings.Count(text[:len(text)-len(rest)], "\n")
			text = rest
		}
	}
	if inner := (Mistake{}); err == nil || errors.As(err, &inner) {
		return err
	}
	return Mistake{Place: at, Cause: err.Error()}
}

func (c *Config) decode(f File) (string, error) {
	if c.size += len(f.Data) + 1; c.size > MaxSize+1 {
		return "", fmt.Errorf("larger than the limit of %d bytes", MaxSize)
	}
	text, err := textfile.Decode(f.Data)
	if name := textfile.Form(f.Data); name == textfile.OldMac && strings.HasPrefix(text, "#") {
		cause := "the file is " + name + ", so RabbitMQ takes all of it for one comment"
		c.unread = append(c.unread, Mistake{Place: Place{f.Name, 1}, Cause: cause, Spoilt: true})
	} else if name != "" {
		c.forms = append(c.forms, form{f.Name, name})
	}
	return text, err
}

func notASetting(line string) error {
	switch key, _, _ := strings.Cut(line, "="); {
	case strings.ContainsAny(line[:1], "[{%"):
		return errors.New(`this is not the format of rabbitmq.conf, which has lines of "key = value" and no sections or Erlang terms`)
	case strings.ContainsAny(key, "\u00a0\u3000\u200b"):
		return errors.New("there is a no-break, full-width or zero-width space by the key")
	}
	return errors.New(`expected "key = value", or a comment that begins with #`)
}

// parseSetting reads the value that text begins with. As in RabbitMQ, a "#" begins a comment unless the value is in quotes.
func (c *Config) parseSetting(s *setting, text string) (rest string, err error) {
	quote := "'"
	if strings.HasPrefix(text, "'''") && strings.Contains(text[3:], "'''") {
		quote, c.tripleQuotes = "'''", append(c.tripleQuotes, s)
	}
	inside, opened := strings.CutPrefix(text, quote)
	if value, after, closed := strings.Cut(inside, quote); opened && closed {
		end := lineEnd.FindString(after)
		if end == "" && after != "" {
			return "", s.mistake("has more text after the quote that ends its value")
		}
		if s.value, rest = value, after[len(end):]; quote != "'" {
			s.value = strings.Trim(value, "'\n")
		}
		return rest, c.add(s)
	}
	line, rest, more := strings.Cut(text, "\n")
	line, _, commented := strings.Cut(line, "#")
	s.value = strings.TrimRight(line, " \t\r")
	s.padded = !more && !commented && s.value != line
	switch {
	case s.value == "":
		return "", s.mistake("has no value; one with a # needs single quotes")
	case s.value != strings.TrimSpace(s.value):
		return "", s.mistake("has a no-break or full-width space by its value; if it is meant, use single quotes")
	}
	return rest, c.add(s)
}

// add keeps a setting, in place of any with its key. The value $(<FILE) stands for what that file has.
func (c *Config) add(s *setting) error {
	if named := valueInFile.FindStringSubmatch(s.value); named != nil {
		f, err := open(s.Place, beside(s.File, named[1]))
		if err == nil {
			s.value, err = c.decode(f)
		}
		if err != nil {
			return s.mistake("is to come from a file: %v", err)
		}
		s.value = strings.TrimSuffix(s.value, "\n")
	}
	if c.settings[s.key] == nil {
		c.keys = append(c.keys, s.key)
	}
	c.settings[s.key] = s
	return nil
}

func (c *Config) include(at Place, pattern string, depth int) error {
	if at.File == "" {
		return errors.New("an include is not followed in a text: add what that file has")
	} else if depth == maxDepth {
		return fmt.Errorf("files include each other more than %d deep", maxDepth)
	}
	paths, err := filepath.Glob(beside(at.File, pattern))
	for _, path := range paths {
		f, err := open(at, path)
		if err == nil {
			err = c.parse(f, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// beside takes a relative path from the folder of a file.
func beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

// open reads a file that another names. A pipe is refused, as it could wait for ever.
func open(from Place, path string) (File, error) {
	if from.File == "" {
		return File{}, errors.New("a text cannot refer to one")
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > MaxSize {
		return File{}, fmt.Errorf("%s is missing, or is not a regular file of at most %d bytes", path, MaxSize)
	}
	data, err := os.ReadFile(path)
	return File{path, data}, err
}

var variable = regexp.MustCompile(`\$\(([^)]*)\)`)

// expand fills in each $(NAME) with the setting of that name, or else the environment variable.
func (c *Config) expand(value string, environment func(string) (string, bool), depth int) (expanded string, err error) {
	expanded = variable.ReplaceAllStringFunc(value, func(use string) string {
		name := strings.Trim(use[2:len(use)-1], " ")
		filled, known := environment(name)
		if s := c.settings[name]; s != nil {
			filled, known = s.value, true
		}
		switch c.size += len(filled) + 1; {
		case err != nil:
			return ""
		case !known:
			err = fmt.Errorf("uses %.80s, which is neither a setting nor an environment variable", use)
		case depth == maxDepth:
			err = fmt.Errorf("uses %.80s, which leads back to itself", use)
		case c.size > 2*MaxSize:
			err = fmt.Errorf("grows past the limit of %d bytes", MaxSize)
		default:
			filled, err = c.expand(filled, environment, depth+1)
		}
		return filled
	})
	return expanded, err
}
