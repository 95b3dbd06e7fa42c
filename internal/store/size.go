package store

import "os"

// Size returns the bytes of the files in the data folder, and of the last snapshot that is kept. It waits for no write.
func (s *Store) Size() (all, snapshot int64) {
	var newest string
	if kept := s.last.Load().snapshots(); len(kept) > 0 {
		newest = snapshotName(kept[len(kept)-1])
	}
	entries, _ := os.ReadDir(s.files.folder) // what cannot be read, or has just gone, counts for nothing
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			if all += info.Size(); entry.Name() == newest {
				snapshot = info.Size()
			}
		}
	}
	return all, snapshot
}
