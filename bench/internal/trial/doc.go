// Package trial takes one measurement of one system, on a cluster of its own.
//
// It owns what must be alike for hotgraph and the systems that it is compared with: the
// plan, the payload, the links, the moment of a crash, and how memory is counted. It knows
// no system, and imports none, since the peers' module builds it too.
package trial
