package point

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// mostNames bounds what a Counter remembers. Past that it begins again.
const mostNames = 100_000

// A Counter gives each point a target and a number that are the same in every run. The zero value knows no patterns.
type Counter struct {
	Patterns *Patterns

	targets map[[2]string]string // by preposition and subject
	// temporary has the names that were declared as exclusive or auto-delete queues.
	temporary map[string]bool
	counts    map[Place]int
}

// A Place is what the points have in common that are counted together.
type Place struct{ Name, Target, App string }

// Place returns the point's, once it has been counted.
func (p *Point) Place() Place { return Place{p.Name, p.Target, p.App} }

// Count sets the point's Target and Nth.
func (c *Counter) Count(p *Point) {
	if c.counts == nil || len(c.counts)+len(c.targets) > mostNames {
		c.targets, c.temporary, c.counts = map[[2]string]string{}, map[string]bool{}, make(map[Place]int, 32)
	}
	if p.Name == Declare && p.Temporary && !c.temporary[p.Subject] {
		c.temporary[p.Subject] = true
		maps.DeleteFunc(c.targets, func(key [2]string, _ string) bool { return key[1] == p.Subject })
	}
	p.Target = c.target(p)
	c.counts[p.Place()]++
	p.Nth = c.counts[p.Place()]
}

func (c *Counter) target(p *Point) string {
	if p.Subject == "" {
		return ""
	}
	key := [2]string{p.Preposition, p.Subject}
	target, known := c.targets[key]
	if !known {
		name, learnt := c.Patterns.match(p.Subject)
		name = unfitForAName.ReplaceAllString(withoutIDs(name), "-")
		if c.temporary[p.Subject] && !learnt {
			name = madeUp.ReplaceAllString(name, "${1}ID")
		}
		target = strings.TrimSpace(p.Preposition + " " + name)
		c.targets[key] = target
	}
	return target
}

// generated matches the names that the broker makes up.
var generated = regexp.MustCompile(`^(amq\.gen|amq\.rabbitmq\.reply-to)[-.].*`)

// idLike matches the parts of a name that may be others in the next run: UUIDs, and long runs of letters and digits.
var idLike = regexp.MustCompile(`(?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})|[[:alnum:]]{8,}`)

// madeUp matches the end of a temporary queue's name, which applications draw at random.
var madeUp = regexp.MustCompile(`([_.-])[[:alnum:]]{5,}$|^[[:alnum:]]{8,}$`)

var unfitForAName = regexp.MustCompile(`[^\pL\pN_.-]+`)

func withoutIDs(name string) string {
	if strings.HasPrefix(name, "amq.") && generated.MatchString(name) {
		return generated.ReplaceAllString(name, "$1")
	}
	if !strings.ContainsFunc(name, unicode.IsDigit) {
		return name
	}
	return idLike.ReplaceAllStringFunc(name, func(part string) string {
		digits := 0
		for _, r := range part {
			if unicode.IsDigit(r) {
				digits++
			}
		}
		if digits > 3 || digits > 0 && (len(part) >= 16 || strings.Trim(part, "0123456789abcdef") == "") {
			return "ID"
		}
		return part
	})
}

// LooksRandom reports whether a name was made up by the broker, or has what looks like an id in it.
func LooksRandom(name string) bool { return withoutIDs(name) != name }

// Patterns know the names that differ from one run to the next, such as those made from the test's own name. Nil knows none.
type Patterns struct {
	// fixed has the names that were the same in two runs.
	fixed map[string]bool
	// all are the longest first.
	all []pattern
}

// A pattern is what stays of a name that changes.
type pattern struct{ prefix, suffix string }

func (p pattern) size() int { return len(p.prefix) + len(p.suffix) }

// mostChanging bounds the names that Learn compares with each other.
const mostChanging = 200

// Learn compares the names that two runs of one test have used.
func Learn(first, second map[string]bool) *Patterns {
	learnt := &Patterns{fixed: map[string]bool{}}
	only := func(these, those map[string]bool) (names []string) {
		for _, name := range slices.Sorted(maps.Keys(these)) {
			if those[name] {
				learnt.fixed[name] = true
			} else if len(names) < mostChanging && !generated.MatchString(name) {
				names = append(names, name)
			}
		}
		return names
	}
	others := only(second, first)
	for _, name := range only(first, second) {
		var best *pattern
		for _, other := range others {
			if p := common(name, other); best == nil || p.size() > best.size() {
				best = &p
			}
		}
		if best != nil && !slices.Contains(learnt.all, *best) {
			learnt.all = append(learnt.all, *best)
		}
	}
	slices.SortStableFunc(learnt.all, func(a, b pattern) int { return b.size() - a.size() })
	return learnt
}

var words = regexp.MustCompile(`[\pL\pN]+|[^\pL\pN]`)

// common compares whole words, since random ones may begin or end alike by chance. What changes has at least one.
func common(a, b string) pattern {
	x, y := words.FindAllString(a, -1), words.FindAllString(b, -1)
	shorter := min(len(x), len(y))
	suffix := 0
	for suffix < shorter-1 && x[len(x)-1-suffix] == y[len(y)-1-suffix] {
		suffix++
	}
	prefix := 0
	for prefix < shorter-1-suffix && x[prefix] == y[prefix] {
		prefix++
	}
	return pattern{strings.Join(x[:prefix], ""), strings.Join(x[len(x)-suffix:], "")}
}

// match returns the name with "ID" for the part that a pattern says will change.
func (p *Patterns) match(name string) (steady string, learnt bool) {
	if p == nil || p.fixed[name] || generated.MatchString(name) {
		return name, false
	}
	for _, each := range p.all {
		if len(name) > each.size() && strings.HasPrefix(name, each.prefix) && strings.HasSuffix(name, each.suffix) {
			return each.prefix + "ID" + each.suffix, true
		}
	}
	return name, false
}

// Steady returns a name as it reads in every run: as it is, or with "ID" for the part that changes.
func (p *Patterns) Steady(name string) string {
	if p != nil && p.fixed[name] && !generated.MatchString(name) {
		return name
	}
	name, _ = p.match(name)
	return withoutIDs(name)
}
