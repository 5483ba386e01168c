// The kernels of soft cascades, as one module. src/soft/cuda.rs launches them.

#include "channels.cuh"
#include "scan.cuh"
