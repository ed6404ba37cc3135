//! Asking for memory before it is needed: a failed allocation would abort the caller's process.

/// Fewer bytes than this are not worth asking the operating system about.
const ALWAYS_THERE: u64 = 64 << 20;

/// Whether this many more bytes could be had now. No page is touched.
pub(crate) fn is_available(bytes: u64) -> bool {
    let reserve = |bytes| std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_ok();
    bytes < ALWAYS_THERE || usize::try_from(bytes).is_ok_and(reserve)
}
