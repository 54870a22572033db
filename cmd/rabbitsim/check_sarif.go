package main

import (
	"io"
	"net/url"
	"path/filepath"

	"github.com/rabbitsim/rabbitsim/internal/config/jsonobject"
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
				Name string `json:"name"`
			} `json:"driver"`
		} `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifResult struct {
		RuleID  string `json:"ruleId"`
		Level   string `json:"level"`
		Message struct {
			Text string `json:"text"`
		} `json:"message"`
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

func (r *checkReport) writeSARIF(w io.Writer) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	run.Tool.Driver.Name = "rabbitsim"
	for _, refusal := range r.Refusals {
		run.Results = append(run.Results, newSARIFResult("refused", "error", refusal.Cause, refusal.location))
	}
	for _, warning := range r.Warnings {
		run.Results = append(run.Results, newSARIFResult(warning.Code, "warning", warning.text(), warning.location))
	}
	_, err := w.Write(jsonobject.Write(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}, "  "))
	return err
}
