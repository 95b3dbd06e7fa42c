package home

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/textfile"
)

// ClusterText returns the content of a cluster file.
func ClusterText(cluster *chain.Cluster) ([]byte, error) {
	text, err := json.MarshalIndent(cluster, "", "  ")
	return append(text, '\n'), err
}

// PutCluster writes the cluster file of a folder, in place of any that is there.
func PutCluster(dir string, cluster *chain.Cluster) error {
	text, err := ClusterText(cluster)
	if err != nil {
		return err
	}
	return durable.Replace(filepath.Join(dir, ClusterFile), text, 0o644)
}

var clusterLine = regexp.MustCompile(`(?m)^[ \t]*["']?cluster["']?[ \t]*=[^\r\n]*`)

// Adopt makes the folder one of another cluster. The file goes into the
// folder itself, since the one that the settings have named may be shared.
func (v *Validator) Adopt(cluster *chain.Cluster) error {
	if err := PutCluster(v.Dir, cluster); err != nil || v.Settings.Cluster == ClusterFile {
		return err
	}
	path := filepath.Join(v.Dir, settingsFile)
	text, err := textfile.Load(path, textfile.UTF8)
	if err != nil {
		return err
	}
	line := fmt.Sprintf("cluster = %q", ClusterFile)
	if at := clusterLine.FindIndex(text); at != nil {
		text = fmt.Appendf(nil, "%s%s%s", text[:at[0]], line, text[at[1]:])
	} else {
		text = fmt.Appendf(nil, "%s\n%s", line, text)
	}
	if s, err := parseSettings(text); err != nil || s.Cluster != ClusterFile {
		return fmt.Errorf("all else is done, but %s needs an edit by hand: set %s", path, line)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return durable.Replace(path, text, info.Mode().Perm())
}
