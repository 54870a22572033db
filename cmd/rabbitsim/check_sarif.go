package main

import (
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
	"github.com/rabbitsim/rabbitsim/internal/observe/explain"
)

// The parts of SARIF 2.1.0 that put a finding on a line.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID    string    `json:"id"`
		Short sarifText `json:"shortDescription"`
		Full  sarifText `json:"fullDescription"`
		Help  sarifText `json:"help"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID    string    `json:"ruleId"`
		Level     string    `json:"level"`
		Message   sarifText `json:"message"`
		Locations [1]struct {
			Physical struct {
				Artifact struct {
					URI string `json:"uri"`
				} `json:"artifactLocation"`
				Region struct {
					Line   int `json:"startLine"`
					Column int `json:"startColumn"`
				} `json:"region"`
			} `json:"physicalLocation"`
		} `json:"locations"`
	}
)

func newSARIFResult(rule, level, text string, at location) sarifResult {
	r := sarifResult{RuleID: rule, Level: level}
	r.Message.Text = text
	p := &r.Locations[0].Physical
	p.Artifact.URI = (&url.URL{Path: filepath.ToSlash(filepath.Clean(at.File))}).String()
	p.Region.Line, p.Region.Column = at.Line, at.Column
	return r
}

// sarifRules has every code, and not only those that were found, as GitHub needs a rule for each result.
func sarifRules() []sarifRule {
	rules := []sarifRule{{
		"refused", sarifText{"RabbitMQ refuses the file"}, sarifText{"RabbitMQ does not boot with this file."},
		sarifText{"Correct what the message names. docs/definitions.md in rabbitsim's manual says what is refused."},
	}}
	for _, code := range explain.Codes {
		rules = append(rules, sarifRule{
			code, sarifText{strings.ReplaceAll(code, "-", " ")}, sarifText{"rabbitsim's warning " + code + ": something that is probably a mistake."},
			sarifText{"The message gives the cause and the fix. To accept it, run check with --ignore " + code + ":NAME."},
		})
	}
	return rules
}

func (r *checkReport) writeSARIF(w io.Writer) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	run.Tool.Driver.Name, run.Tool.Driver.Rules = "rabbitsim", sarifRules()
	for _, refusal := range r.Refusals {
		run.Results = append(run.Results, newSARIFResult("refused", "error", refusal.Cause, refusal.location))
	}
	for _, warning := range r.Warnings {
		run.Results = append(run.Results, newSARIFResult(warning.Code, "warning", warning.text(), warning.location))
	}
	_, err := w.Write(jsonobject.Write(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}, "  "))
	return err
}
