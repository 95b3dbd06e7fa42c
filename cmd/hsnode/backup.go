package main

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/backup"
	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/rpc"
	"github.com/hotgraph/hotgraph/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	var dir, out, address string
	command := &cobra.Command{
		Use:   "backup --dir DIR --out FILE",
		Short: "Save a validator's data, whether it runs or not",
		Long: `Save a validator's data to a new file that only you can read. It holds every payload,
and no key. The file appears only once it is whole and checked.

A running validator is asked on its client port, with its own key from DIR.`,
		Example: `  hsnode backup --dir acme1 --out acme1-monday.tar`,
		Args:    arguments(),
		PreRunE: func(command *cobra.Command, _ []string) error {
			return cmp.Or(need(command, "dir", "name the validator's folder"), need(command, "out", "name the file to write"), notEmpty(command, "address"))
		},
		RunE: func(command *cobra.Command, _ []string) error {
			folder, err := home.Load(dir)
			if err != nil {
				return err
			}
			ctx, _, release := catchSignals(command.Context()) // so as to leave no half of a file
			defer release()
			info, err := saveBackup(out, func(file *os.File) error { return writeBackup(ctx, file, folder, address) })
			if err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			return a.print(backupReport{out, info})
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "the validator's `DIR`")
	command.Flags().StringVar(&out, "out", "", "write to `FILE`, which must not exist")
	command.Flags().StringVar(&address, "address", "", "reach a running validator at `HOST:PORT`, if not at its client address")
	return command
}

type backupReport struct {
	File string `json:"file"`
	backup.Info
}

func (r backupReport) String() string {
	return fmt.Sprintf("%s holds cluster %s up to height %d, in epoch %d", word(r.File), r.Cluster.Short(), r.Height, r.Epoch)
}

// saveBackup gives path to what write has written, once that is durable and reads back as a backup.
func saveBackup(path string, write func(*os.File) error) (none backup.Info, _ error) {
	if _, err := os.Lstat(path); err == nil {
		return none, fmt.Errorf("%s exists, and a backup overwrites nothing: choose another name", word(path))
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".backup-")
	if err != nil {
		return none, fmt.Errorf("cannot write %s: %w", word(path), errors.Unwrap(err))
	}
	defer func() { file.Close(); os.Remove(file.Name()) }()
	if err := write(file); err != nil {
		return none, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return none, err
	}
	info, err := backup.Check(file)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return none, err
	}
	return info, errors.Join(os.Rename(file.Name(), path), durable.Sync(filepath.Dir(path)))
}

func writeBackup(ctx context.Context, file *os.File, folder *home.Validator, address string) error {
	disk, err := store.OpenReadOnly(folder.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%q has no data yet", folder.Dir)
	case errors.Is(err, store.ErrLocked):
		if err := fetchBackup(ctx, file, folder, address); err != nil {
			return fmt.Errorf("the validator is running, and gave no backup: %w\nIf it is starting, try again. If it listens elsewhere, name that with --address", err)
		}
		return nil
	case err != nil:
		return err
	}
	defer context.AfterFunc(ctx, func() { file.Close() })()
	return errors.Join(backup.Write(file, disk), disk.Close())
}

func fetchBackup(ctx context.Context, file *os.File, folder *home.Validator, address string) error {
	var keys []ed25519.PrivateKey
	for _, key := range folder.Keys {
		keys = append(keys, key.Identity())
	}
	given := cmp.Or(address, folder.ClientListen)
	address = dialable(cmp.Or(given, folder.Self(nil).ClientAddress))
	err := rpc.FetchBackup(ctx, file, address, keys...)
	if written, _ := file.Seek(0, io.SeekCurrent); err == nil || given != "" || written > 0 {
		return err
	}
	// It may have moved since the epoch of its cluster file.
	if moved := folder.Self(laterEpochs(ctx, folder.Cluster, keys[len(keys)-1])).ClientAddress; moved != address {
		return rpc.FetchBackup(ctx, file, moved, keys...)
	}
	return err
}

// dialable turns an address to listen on into one to call.
func dialable(address string) string {
	if host, port, ok := home.SplitAddress(address); ok && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	}
	return address
}

// laterEpochs returns the verified epochs from a cluster file on, as far as its members tell.
func laterEpochs(ctx context.Context, cluster *chain.Cluster, key ed25519.PrivateKey) chain.Lineage {
	lineage, set, err := cluster.Follow(nil)
	if err != nil {
		return nil
	}
	for _, member := range cluster.Members() {
		for known := 0; known < len(lineage); {
			known = len(lineage)
			asking, cancel := context.WithTimeout(ctx, statusPatience)
			handovers, _ := rpc.FetchEpochs(asking, member.ClientAddress, key, set.Epoch) // others may answer
			cancel()
			lineage, set, _ = lineage.Follow(set, handovers) // as far as they verify
		}
	}
	return lineage
}

func (a *app) restoreCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "restore FILE --dir DIR",
		Short: "Give a validator's folder the data in a backup",
		Long: `Check a backup, and give its data to a member's folder that has none. Any member's
backup will do. FILE "-" is standard input.

The key may have signed since the backup was made, so the validator follows without
voting until its peers have shown that to be safe. If there are too few of them,
or none, go on with 'hsnode recover'.`,
		Example: `  hsnode restore acme1-monday.tar --dir acme1`,
		Args:    arguments("FILE"),
		PreRunE: func(command *cobra.Command, _ []string) error {
			return need(command, "dir", "name the validator's folder")
		},
		RunE: func(_ *cobra.Command, args []string) error {
			folder, err := home.Load(dir)
			if err != nil {
				return err
			}
			archive := a.stdin
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				archive = file
			}
			info, err := backup.Restore(archive, dir, folder.Cluster.ID)
			if err != nil {
				return err
			}
			a.stderr.say("Restored. Start the validator: it votes again once its peers have shown that to be safe.\nWithout them, go on with 'hsnode recover'.")
			return a.print(backupReport{args[0], info})
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "the validator's `DIR`")
	return command
}
