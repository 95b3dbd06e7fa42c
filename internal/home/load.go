package home

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/textfile"
	"github.com/hotgraph/hotgraph/qc"
)

// The names of the files.
const (
	ClusterFile  = "cluster.json"
	AdminKeyFile = "admin.key"
	settingsFile = "settings.toml"
	keyFile      = "validator.key"
)

const settingsVersion = 1

// Settings are a validator's own. None can affect a result.
type Settings struct {
	Version int `toml:"version"`
	// Cluster is the path of the cluster file, from the validator's folder.
	Cluster string `toml:"cluster"`
	// PeerListen and ClientListen default to the validator's addresses in the cluster file.
	PeerListen   string         `toml:"peer_listen"`
	ClientListen string         `toml:"client_listen"`
	TimeoutMin   chain.Duration `toml:"timeout_min"`
	TimeoutMax   chain.Duration `toml:"timeout_max"`
	HoldWindow   chain.Duration `toml:"hold_window"`
	// HTTPListen is the monitoring port, if any. Pprof adds Go's profiles to it.
	HTTPListen string `toml:"http_listen"`
	Pprof      bool   `toml:"pprof"`
	// PeerAddresses says, by a member's name, where to dial it in place of its address in the cluster file.
	PeerAddresses map[string]string `toml:"peer_addresses"`
}

var defaults = Settings{
	Version: settingsVersion, Cluster: "../" + ClusterFile,
	TimeoutMin: chain.Duration(300 * time.Millisecond), TimeoutMax: chain.Duration(20 * time.Second),
	HoldWindow: chain.Duration(90 * time.Second),
}

func parseSettings(data []byte) (Settings, error) {
	s := defaults
	text, err := textfile.UTF8(data)
	if err != nil {
		return s, err
	}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&s)
	if s.Version != settingsVersion { // first, since a newer file's other keys would only confuse
		return s, fmt.Errorf("format version %d, but this build reads version %d", s.Version, settingsVersion)
	}
	if err != nil {
		if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
			line, _ := unknown.Errors[0].Position()
			return s, fmt.Errorf("line %d: unknown key %q", line, strings.Join(unknown.Errors[0].Key(), "."))
		}
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return s, fmt.Errorf("line %d: %w", line, err)
		}
		return s, err
	}
	for name, address := range s.PeerAddresses {
		if _, _, ok := SplitAddress(address); !ok {
			return s, fmt.Errorf("peer_addresses: the address %q of %q is not HOST:PORT", address, name)
		}
	}
	if _, _, ok := SplitAddress(s.HTTPListen); !ok && s.HTTPListen != "" {
		return s, fmt.Errorf(`http_listen is %q: it must be HOST:PORT, or "" for no port`, s.HTTPListen)
	}
	const shortest, longest = chain.Duration(10 * time.Millisecond), chain.Duration(24 * time.Hour)
	switch {
	case s.TimeoutMin < shortest || s.HoldWindow < shortest:
		return s, fmt.Errorf(`timeout_min and hold_window must be at least %v, written with a unit, as in "300ms"`, shortest)
	case s.TimeoutMax > longest:
		return s, fmt.Errorf("timeout_max must be at most %v", longest)
	case s.TimeoutMax < s.TimeoutMin:
		return s, fmt.Errorf("raise timeout_max to at least timeout_min, %v", s.TimeoutMin)
	}
	return s, nil
}

// SplitAddress reports whether an address is HOST:PORT, and returns its parts.
func SplitAddress(address string) (host string, port int, ok bool) {
	host, digits, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(digits, 10, 16)
	return host, int(number), err == nil
}

// A Validator is the content of a validator's folder.
type Validator struct {
	Settings
	Dir string
	// Cluster need not list any of its keys: it may be admitted in a later epoch.
	Cluster *chain.Cluster
	// Keys are oldest first. There is at least one.
	Keys []*qc.SecretKey
}

// Load reads a validator's folder.
func Load(dir string) (*Validator, error) {
	settings, err := textfile.Load(filepath.Join(dir, settingsFile), parseSettings)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is not a validator's folder: it has no %s. Name one that hsnode init or keygen wrote, such as net/node0", dir, settingsFile)
	}
	if err != nil {
		return nil, err
	}
	clusterPath := settings.Cluster
	if !filepath.IsAbs(clusterPath) {
		// Not Join, which would take ".." from the text: dir may be a link.
		clusterPath = cmp.Or(dir, ".") + string(filepath.Separator) + filepath.FromSlash(clusterPath)
	}
	cluster, err := textfile.Load(clusterPath, chain.ParseCluster)
	if err != nil {
		return nil, fmt.Errorf(`the cluster file, which "cluster" in %s names: %w`, settingsFile, err)
	}
	keys, err := LoadKeys(dir)
	if err == nil {
		err = checkOwner(dir, keys)
	}
	if err != nil {
		return nil, err
	}
	return &Validator{Settings: settings, Dir: dir, Cluster: cluster, Keys: keys}, nil
}
