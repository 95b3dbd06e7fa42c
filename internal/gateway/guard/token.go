package guard

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/textfile"
)

// tokenSyntax is that of RFC 6750, at a length that cannot be guessed.
var tokenSyntax = regexp.MustCompile(`^[A-Za-z0-9._~+/-]{16,512}={0,2}$`)

// LoadToken returns the token in a file that only its owner can reach. If there is no file, it writes one with a random token.
func LoadToken(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		token := rand.Text()
		if err := durable.Create(path, []byte(token+"\n"), 0o600); err != nil {
			return "", fmt.Errorf("cannot write the token file: %w", err)
		}
		return token, nil
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the token file: %w", err)
	}
	// Windows has no such bits: there a file takes its folder's access list.
	if mode := info.Mode().Perm(); mode&0o077 != 0 && runtime.GOOS != "windows" {
		return "", fmt.Errorf("the token file %q is open to other users (mode %04o): remove it to get a new token, or chmod 600 it", path, mode)
	}
	return textfile.Load(path, parseToken)
}

func parseToken(data []byte) (string, error) {
	text, err := textfile.UTF8(data)
	token := strings.TrimSpace(string(text))
	if err != nil || !tokenSyntax.MatchString(token) {
		return "", errors.New("a token is one word of 16 to 512 letters, digits and -._~+/: remove the file to get a new one")
	}
	return token, nil
}
