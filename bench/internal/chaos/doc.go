// Package chaos puts a fleet of hsnode processes through faults and changes of membership
// while clients use it, and then judges what the clients were told and what the members hold.
//
// It never has more than one member without its data, since a cluster of four bears no more.
package chaos
