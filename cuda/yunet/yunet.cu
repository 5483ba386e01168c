// YuNet. Each kernel ends with a pointwise layer and the next begins with the depthwise one, so
// blocks need no overlap.
#include "brighten.cuh"
#include "copies.cuh"
#include "hits.cuh"
#include "link.cuh"
#include "sheet.cuh"
#include "stem.cuh"
