//! The values that may cross to the GPU.

use std::marker::PhantomData;

/// A type that kernels lay out just as Rust does. Only such types can be a kernel's argument or a
/// buffer's element. A struct implements this through [`assert_abi`].
///
/// # Safety
/// The type must be a number, a [`DevicePtr`], or an array or `repr(C)` struct of those.
pub unsafe trait Abi {}

/// Takes `Type: size` pairs, and lets each type cross to the GPU if it has that size. A struct's
/// namesake under `cuda/` asserts the same size, and `tests/architecture.rs` compares the two.
macro_rules! assert_abi {
    ($($name:ty: $bytes:literal),* $(,)?) => {$(
        const _: () = assert!(size_of::<$name>() == $bytes);
        // SAFETY: the macro is used only on numbers, and on `repr(C)` structs of `Abi` fields.
        unsafe impl $crate::compute::cuda::Abi for $name {}
    )*};
}
pub(crate) use assert_abi;

assert_abi!(u8: 1, i16: 2, u32: 4, u64: 8, f32: 4);

// SAFETY: an array is laid out alike in both languages.
unsafe impl<T: Abi, const N: usize> Abi for [T; N] {}

/// A `T*` for a kernel. It borrows its memory, which therefore can be neither freed nor moved
/// before the launch that uses it is queued.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct DevicePtr<'a, T> {
    pub(super) address: u64,
    pub(super) memory: PhantomData<&'a [T]>,
}

impl<T> DevicePtr<'_, T> {
    /// The null pointer, for an optional argument of a kernel.
    pub const NULL: Self = Self { address: 0, memory: PhantomData };
}

// SAFETY: it is a 64-bit address, as a kernel's pointers are.
unsafe impl<T: Abi> Abi for DevicePtr<'_, T> {}
