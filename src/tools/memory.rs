//! Shares the machine's memory among programs that run side by side, and gives ours back.

use std::path::Path;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::base::error::{Error, Result};
use crate::base::text::{env, size};
use crate::format::parse_size;
use crate::tools::process::Process;

/// So many bytes, to be reserved and given back.
pub(crate) struct MemoryBudget {
    total: u64,
    reserved: Mutex<u64>,
    released: Condvar,
}

/// A share of a budget, which goes back when this is dropped.
pub(crate) struct Reservation<'a> {
    budget: &'a MemoryBudget,
    bytes: u64,
}

impl MemoryBudget {
    /// `SDKPACK_CHECK_MEMORY`, else what this machine or container has free.
    pub(crate) fn of_machine() -> Result<Self> {
        let total = match env("SDKPACK_CHECK_MEMORY") {
            Some(text) => parse_size(&text).ok_or_else(|| {
                Error::usage(
                    format!("SDKPACK_CHECK_MEMORY is \"{text}\""),
                    "set it to a size such as 6GiB, or unset it",
                )
            })?,
            None => free_memory().unwrap_or(u64::MAX),
        };
        log::debug!("the check may use {} of memory", size(total));
        Ok(Self { total, reserved: Mutex::new(0), released: Condvar::new() })
    }

    /// Waits until `bytes` fit. Work that needs more than the whole budget runs alone.
    pub(crate) fn reserve(&self, bytes: u64) -> Reservation<'_> {
        let reserved = self.reserved.lock().unwrap_or_else(PoisonError::into_inner);
        let must_wait = |reserved: &mut u64| *reserved > 0 && reserved.saturating_add(bytes) > self.total;
        let mut reserved = self.released.wait_while(reserved, must_wait).unwrap_or_else(PoisonError::into_inner);
        *reserved += bytes;
        Reservation { budget: self, bytes }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        *self.budget.reserved.lock().unwrap_or_else(PoisonError::into_inner) -= self.bytes;
        self.budget.released.notify_all();
    }
}

/// Call this after freeing many small things. glibc's allocator would keep their pages, and other threads cannot use them.
#[allow(unsafe_code)]
pub(crate) fn return_freed_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: this is glibc's declaration, and the function touches only memory that is free.
        unsafe extern "C" {
            safe fn malloc_trim(keep: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

fn free_memory() -> Option<u64> {
    if cfg!(target_os = "macos") {
        return Process::new(["/usr/sbin/sysctl", "-n", "hw.memsize"]).output()?.parse().ok();
    }
    let meminfo = std::fs::read_to_string("/proc/meminfo").ok()?;
    let available = meminfo.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let kibibytes: u64 = available.trim_end_matches("kB").trim().parse().ok()?;
    Some(container_limit().unwrap_or(u64::MAX).min(kibibytes << 10))
}

/// The lowest limit of our control group and those above it. /proc/meminfo shows the whole machine.
fn container_limit() -> Option<u64> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    let ours = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let top = Path::new("/sys/fs/cgroup");
    let version_2 = Path::new(ours).ancestors().map(|group| top.join(group).join("memory.max"));
    let version_1 = top.join("memory/memory.limit_in_bytes");
    version_2.chain([version_1]).filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}
