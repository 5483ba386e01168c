// Baseline JPEG, to the same pixels as the CPU's decoder. Whatever is amiss sets
// `Status::is_refused`, and the CPU takes the file.
#include "entropy.cuh"
#include "pixels.cuh"
#include "transform.cuh"
