//! Rust aborts when memory runs out, as it does under `ulimit -v`. A host would show that as a
//! crash, so we end with a message instead. To the data home that is the same as a kill, which
//! loses nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

struct EndsPolitely;

#[global_allocator]
static ALLOCATOR: EndsPolitely = EndsPolitely;

fn or_end(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        let message = b"klaus-hook: this input is too large for the limit on memory; raise the limit, or save such text to a file\n";
        let _ = std::io::stderr().write_all(message);
        std::process::exit(1);
    }
    memory
}

// SAFETY: Every call goes to the system's allocator as it came.
unsafe impl GlobalAlloc for EndsPolitely {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_end(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_end(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_end(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

/// glibc hands freed memory back at once, and a call this short then pays to get the same pages
/// again.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: These only set numbers, before any other thread exists.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
        libc::mallopt(libc::M_TOP_PAD, 1 << 20);
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
