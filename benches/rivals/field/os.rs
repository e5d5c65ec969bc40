//! What the benchmarks ask of the system. Off Linux, the loads that need it are left out.

#[cfg(target_os = "linux")]
mod system {
    use std::ffi::CStr;
    use std::time::Duration;

    use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
    use rustix::time::{ClockId, clock_gettime};

    pub fn set_thread_name(name: &CStr) {
        rustix::thread::set_name(name).unwrap();
    }

    /// Threads that the calling thread creates afterwards are pinned too.
    pub fn pin_to_one_cpu() {
        let mut cpus = CpuSet::new();
        cpus.set(sched_getcpu());
        sched_setaffinity(None, &cpus).unwrap();
    }

    pub fn cpu_time_of_other_threads() -> Duration {
        let read = |clock| Duration::try_from(clock_gettime(clock)).unwrap();
        read(ClockId::ProcessCPUTime).saturating_sub(read(ClockId::ThreadCPUTime))
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn set_thread_name(_name: &std::ffi::CStr) {
        unreachable!("only on Linux");
    }

    pub fn pin_to_one_cpu() {
        unreachable!("only on Linux");
    }

    pub fn cpu_time_of_other_threads() -> std::time::Duration {
        std::time::Duration::ZERO
    }
}

pub use system::*;
