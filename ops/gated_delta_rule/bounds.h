// The thresholds that both devices share.
#ifndef OPS_GATED_DELTA_RULE_BOUNDS_H_
#define OPS_GATED_DELTA_RULE_BOUNDS_H_

// A token's log decay is raised to this, whose exponential is zero in float64 too.
#define LOWEST_LOG_DECAY -1000.0

// Fewer tokens than this cost less one at a time than as a chunk.
enum { FEWEST_IN_A_CHUNK = 16 };

#endif
