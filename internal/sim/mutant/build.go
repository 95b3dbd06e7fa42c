package mutant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	childPackage = "internal/sim/mutant/child"
	// switchVariable names the mutant to switch on. Only the overlay reads it.
	switchVariable = "HOTGRAPH_MUTANT"
	switchSource   = "package %s\n\nimport \"os\"\n\nvar mutant = os.Getenv(%q)\n"
)

// build compiles the simulator with all patches into dir, and returns the program.
func build(ctx context.Context, dir string) (string, error) {
	root, err := sourceRoot()
	if err != nil {
		return "", err
	}
	files, err := patched(root, mutants)
	if err != nil {
		return "", err
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for file, text := range files {
		replacement := filepath.Join(dir, strings.ReplaceAll(file, "/", "-"))
		overlay.Replace[filepath.Join(root, file)] = replacement
		if err := os.WriteFile(replacement, []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	index, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	indexFile, child := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "child.exe")
	if err := os.WriteFile(indexFile, index, 0o600); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-overlay", indexFile, "-o", child, "./"+childPackage)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the mutants: %w\n%s", err, out)
	}
	return child, nil
}

// patched returns the text of each patched file, and of the switch that each patched package gains.
func patched(root string, mutants []mutant) (map[string]string, error) {
	files := map[string]string{}
	for _, m := range mutants {
		for _, p := range m.patches {
			if _, ok := files[p.file]; !ok {
				text, err := os.ReadFile(filepath.Join(root, p.file))
				if err != nil {
					return nil, fmt.Errorf("mutant %q: %w", m.name, err)
				}
				pkg := path.Dir(p.file)
				files[p.file], files[pkg+"/mutant_switch.go"] = string(text), fmt.Sprintf(switchSource, path.Base(pkg), switchVariable)
			}
			if count := strings.Count(files[p.file], p.old); count != 1 {
				return nil, fmt.Errorf("mutant %q no longer applies: %s has %q %d times, not once; update internal/sim/mutant/table.go",
					m.name, p.file, p.old, count)
			}
			files[p.file] = strings.Replace(files[p.file], p.old, strings.ReplaceAll(p.new, "ON", fmt.Sprintf("(mutant == %q)", m.name)), 1)
		}
	}
	return files, nil
}

// sourceRoot looks for the module above the working directory, and then above where this file was compiled.
func sourceRoot() (string, error) {
	working, _ := os.Getwd()
	_, compiled, _, _ := runtime.Caller(0)
	for _, dir := range []string{working, filepath.Dir(compiled)} {
		for previous := ""; filepath.IsAbs(dir) && dir != previous; previous, dir = dir, filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, childPackage)); err == nil {
				return dir, nil
			}
		}
	}
	return "", errors.New("mutants are built from source: run this inside a checkout of hotgraph")
}
