package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/qc"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this build and of its formats",
		Args:  arguments(),
		RunE:  func(*cobra.Command, []string) error { return a.print(readVersion()) },
	}
}

// stampedVersion is set by scripts/release. Other builds have the version that Go gives the module.
var stampedVersion string

type versionReport struct {
	Version    string `json:"version"`
	Commit     string `json:"commit,omitempty"`
	Go         string `json:"go"`
	Platform   string `json:"platform"`
	Chain      int    `json:"chain_format"`
	Signatures int    `json:"signature_format"`
	Machine    string `json:"machine"`
}

func readVersion() versionReport {
	r := versionReport{
		Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Chain: chain.Version, Signatures: qc.Version, Machine: graph.Version,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		r.Version = cmp.Or(info.Main.Version, r.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				r.Commit = setting.Value
			}
		}
	}
	r.Version = cmp.Or(stampedVersion, r.Version)
	return r
}

func (r versionReport) String() string {
	text := fmt.Sprintf("hsnode %s", r.Version)
	if r.Commit != "" {
		text += detail("commit", "%s", r.Commit)
	}
	return text + detail("built", "with %s for %s", r.Go, r.Platform) +
		detail("formats", "cluster files, blocks and receipts %d; signed bytes %d; state machine %s", r.Chain, r.Signatures, r.Machine)
}
