//! What the benchmarks ask of the system. Off Linux, the loads that need it are left out.

pub const IS_LINUX: bool = cfg!(target_os = "linux");

#[cfg(target_os = "linux")]
mod system {
    use std::ffi::CStr;
    use std::fs;
    use std::time::Duration;

    use rustix::process::{Pid, Uid, geteuid, getpid};
    use rustix::thread::{CpuSet, gettid, sched_getcpu, sched_setaffinity, set_thread_uid};
    use rustix::time::{ClockId, clock_gettime};

    const NOBODY: u32 = 65_534;

    /// All but the main one, which only waits for the load and must keep its settings for the next.
    fn threads() -> impl Iterator<Item = Pid> {
        let names = fs::read_dir("/proc/self/task").unwrap().flatten().map(|task| task.file_name());
        let ids = names.filter_map(|name| Pid::from_raw(name.to_str()?.parse().ok()?));
        ids.filter(|&thread| thread != getpid())
    }

    pub fn set_thread_name(name: &CStr) {
        rustix::thread::set_name(name).unwrap();
    }

    /// Moves the load's threads to the caller's CPU. Threads that they create are pinned too.
    pub fn pin_to_one_cpu() {
        let mut cpus = CpuSet::new();
        cpus.set(sched_getcpu());
        sched_setaffinity(None, &cpus).unwrap();
        // A thread of an earlier load may exit meanwhile.
        threads().for_each(|thread| _ = sched_setaffinity(Some(thread), &cpus));
    }

    pub fn is_root() -> bool {
        geteuid().is_root()
    }

    /// For the calling thread, and those that it creates.
    pub fn give_up_root() {
        if is_root() {
            set_thread_uid(Uid::from_raw(NOBODY)).unwrap();
        }
    }

    pub fn cpu_time_of_other_threads() -> Duration {
        let read = |clock| Duration::try_from(clock_gettime(clock)).unwrap();
        read(ClockId::ProcessCPUTime).saturating_sub(read(ClockId::ThreadCPUTime))
    }

    /// How often the load's other threads have gone to sleep.
    pub fn sleeps_of_other_threads() -> u64 {
        let sleeps = |thread: Pid| {
            let path = format!("/proc/self/task/{}/status", thread.as_raw_nonzero());
            let status = fs::read_to_string(path).ok()?;
            let count =
                status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
            Some(count.unwrap().trim().parse::<u64>().unwrap())
        };
        threads().filter(|&thread| thread != gettid()).filter_map(sleeps).sum()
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

    pub fn is_root() -> bool {
        false
    }

    pub fn give_up_root() {}

    pub fn cpu_time_of_other_threads() -> std::time::Duration {
        std::time::Duration::ZERO
    }

    pub fn sleeps_of_other_threads() -> u64 {
        unreachable!("only on Linux");
    }
}

pub use system::*;
