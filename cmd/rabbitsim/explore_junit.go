package main

import (
	"encoding/xml"
	"fmt"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/atomicfile"
	"github.com/rabbitsim/rabbitsim/internal/explore/search"
)

var junitKind = atomicfile.Beginning("a JUnit report", `(<\?xml[^>]*>\s*)?<testsuite`)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Seconds  float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

const junitClass = "rabbitsim.explore"

func junitCaseOf(a *search.Attempt, story string) junitCase {
	c := junitCase{Name: a.Name, Class: junitClass}
	if a.Finding != nil {
		c.Failure = &junitNote{printableLines(a.Headline), printableLines(story)}
	} else if a.Void != "" {
		c.Skipped = &junitNote{Message: a.Void}
	}
	return c
}

// writeJUnit gives a search that was not completed a case of its own, so that the report is not green.
func (o *exploreOutput) writeJUnit(problem error) error {
	if o.flags.junit == "" {
		return nil
	}
	suite := junitSuite{Name: "rabbitsim explore", Seconds: time.Since(o.began).Round(time.Millisecond).Seconds(), Cases: o.cases}
	if problem != nil {
		suite.Cases = append(suite.Cases, junitCase{Name: "the whole search", Class: junitClass, Error: &junitNote{"not everything was tried", printableLines(problem.Error())}})
	}
	for _, c := range suite.Cases {
		suite.Tests++
		switch {
		case c.Failure != nil:
			suite.Failures++
		case c.Error != nil:
			suite.Errors++
		case c.Skipped != nil:
			suite.Skipped++
		}
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	if err == nil {
		err = atomicfile.Write(o.flags.junit, junitKind, fmt.Appendln([]byte(xml.Header), string(data)))
	}
	if err != nil {
		return pathError(o.flags.junit, err)
	}
	return nil
}
