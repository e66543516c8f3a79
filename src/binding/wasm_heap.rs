//! Room for the bytes that JavaScript lends to a call, since WebAssembly cannot read its buffers in place.

use std::alloc::{Layout, alloc, dealloc};
use std::ptr::null_mut;

/// Enough for any typed array's elements.
const ALIGN: usize = 8;

/// Null when there is no room, or `size` is 0.
#[unsafe(no_mangle)]
extern "C" fn reserve_bytes(size: usize) -> *mut u8 {
    match Layout::from_size_align(size, ALIGN) {
        // SAFETY: the layout is not empty.
        Ok(layout) if size > 0 => unsafe { alloc(layout) },
        _ => null_mut(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn release_bytes(bytes: *mut u8, size: usize) {
    // SAFETY: the loader passes what `reserve_bytes` gave it for this size, once.
    unsafe { dealloc(bytes, Layout::from_size_align_unchecked(size, ALIGN)) }
}
