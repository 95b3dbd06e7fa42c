package anchor

// Limits of a shard and of its owner.
const (
	// MaxName is the most bytes in a shard's name, after "ORG/".
	MaxName = 255
	// MaxWriters caps the list of who may write a shard, and its logs, fenced ones included.
	MaxWriters = 1024
	// MaxStrikes is how many forgeries fence a writer.
	MaxStrikes = 3
	// MaxOrgBytes is one organisation's quota. A shard, each name on its list and
	// each of its logs count as the length of their names and ItemBytes more.
	MaxOrgBytes = 64 << 20
	ItemBytes   = 256
)

const (
	maxClock = 2 * MaxWriters
	// maxFullName is the most bytes in "ORG/NAME", of an agent or of a shard.
	maxFullName = 512
	// blockEffort is how many signatures one organisation may have checked in a block before its
	// operations are refused. The one that passes it is seen through, so any can succeed.
	// All other work follows the bytes of an operation or of its result, which a block caps.
	blockEffort = 512
)
