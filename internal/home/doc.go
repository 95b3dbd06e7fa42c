// Package home owns the folders of a cluster and of its validators: what is in
// them, how they are first written, and how a validator's is read.
//
//	cluster.json          the cluster file
//	admin.key             the key of the first organisation's admin
//	admin-org1.key        that of the second's
//	node0/settings.toml   one validator's local settings
//	node0/validator.key   its keys
//	node0/validator-2.key its next keys, after a re-key
//	node0/signing.mark    how far its state has come
//	node0/data/           its state
//
// A folder from [Keygen] stands alone: it also holds the cluster file, its
// organisation's admin.key, and card.json. The card of validator-2.key is card-2.json.
package home
