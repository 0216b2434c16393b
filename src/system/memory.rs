//! Trades the allocator's speed for its size.

/// Huge pages save a quarter of the time that reading many files takes, and cost a tenth more memory. A run on a cluster waits
/// for the network instead, and is often under a pod's limit.
pub fn prefer_small_pages() {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::thread::disable_transparent_huge_pages(true) {
        tracing::debug!("huge pages stay on: {error}");
    }
}
