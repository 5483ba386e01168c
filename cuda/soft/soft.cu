// The kernels of soft cascades, as one module. src/models/soft/cuda launches them.

#include "channels.cuh"
#include "scan.cuh"
