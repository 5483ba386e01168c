// Decodes baseline JPEG to the same pixels as the CPU's decoder. Any sign of damage sets
// `Status::is_refused`, and the CPU then takes the file.
#include "entropy.cuh"
#include "pixels.cuh"
#include "transform.cuh"
