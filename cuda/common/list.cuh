// The kernels' side of `List` in src/compute/cuda/list.rs: results that any thread may add to.
#pragma once
#include "integers.cuh"

template <typename T>
struct List {
    T* slots;  // The first four bytes of slot 0 count the entries, which start at slot 1.
    u64 capacity;

    // An entry that does not fit is still counted, which tells the host to retry with more room.
    __device__ void append(const T& entry) const {
        const u32 index = atomicAdd(reinterpret_cast<u32*>(slots), 1);
        if (index < capacity) slots[1 + index] = entry;
    }

    // The number of entries that were stored. Only a later kernel may ask for it.
    __device__ u32 count() const {
        return min(u64(*reinterpret_cast<const u32*>(slots)), capacity);
    }
    __device__ T& operator[](u32 index) const { return slots[1 + index]; }
};
static_assert(sizeof(List<u32>) == 16);
