//! `malloc` and `free`, which emnapi expects a module to export. There is no C library on this target.

use std::alloc::{Layout, alloc, dealloc};
use std::ptr::null_mut;

/// Each block starts with its own size, padded to the alignment that C promises.
const HEADER: usize = 16;

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut u8 {
    let Ok(layout) = Layout::from_size_align(size.saturating_add(HEADER), HEADER) else { return null_mut() };
    // SAFETY: the layout is never empty, and has room and alignment for the header.
    unsafe {
        let block = alloc(layout);
        if block.is_null() {
            return block;
        }
        block.cast::<usize>().write(layout.size());
        block.add(HEADER)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(data: *mut u8) {
    if data.is_null() {
        return;
    }
    // SAFETY: `data` came from `malloc`, so its header holds the layout's size.
    unsafe {
        let block = data.sub(HEADER);
        dealloc(block, Layout::from_size_align_unchecked(block.cast::<usize>().read(), HEADER));
    }
}
