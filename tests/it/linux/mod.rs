//! What the operating system sees, and what happens when it refuses.
#![allow(unsafe_code)]

mod destructors;
mod exhaustion;
mod exits;
mod forked_values;
mod forks;
mod inheritance;
mod limits;
mod polling;
mod process;
mod real_time;
mod seccomp;
mod settings;
mod stalls;
mod system_calls;
mod wakes;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, mem, ptr, thread};

use rustix::process::{Gid, Pid, Resource, Rlimit, Uid, geteuid, setrlimit};
use rustix::thread::{CpuSet, gettid, sched_getaffinity, sched_setaffinity};

use crate::support::{OnDrop, eventually, in_own_process};

/// Runs the calling test as a user that may not raise a priority. Root hides those failures.
pub fn unprivileged(body: impl FnOnce() + Send) {
    in_own_process(|| {
        on_new_thread(|| {
            give_up_privilege();
            body();
        });
    });
}

/// Linux keeps credentials per thread, and new threads inherit them. The limits are the process's.
fn give_up_privilege() {
    for resource in [Resource::Nice, Resource::Rtprio] {
        setrlimit(resource, Rlimit { current: Some(0), maximum: Some(0) }).unwrap();
    }
    if geteuid().is_root() {
        rustix::thread::set_thread_gid(Gid::from_raw(65_534)).unwrap();
        rustix::thread::set_thread_uid(Uid::from_raw(65_534)).unwrap();
    }
}

/// The ways to have a value dropped as the calling thread exits. The C library's keys come last,
/// when Rust's thread-locals are gone.
const AT_THREAD_EXIT: [fn(OnDrop); 2] = [OnDrop::leave_on_this_thread, leave_with_a_key];

fn leave_with_a_key(value: OnDrop) {
    extern "C" fn destroy(value: *mut libc::c_void) {
        // SAFETY: the key holds only the box below, and its destructor runs once.
        drop(unsafe { Box::<OnDrop>::from_raw(value.cast()) });
    }
    let mut key = 0;
    // SAFETY: the key is new, and is given the box that its destructor expects.
    unsafe {
        assert_eq!(libc::pthread_key_create(&mut key, Some(destroy)), 0);
        assert_eq!(libc::pthread_setspecific(key, Box::into_raw(Box::new(value)).cast()), 0);
    }
}

fn nice() -> i32 {
    rustix::process::getpriority_process(None).unwrap()
}

fn policy() -> i32 {
    // SAFETY: it takes no pointer.
    unsafe { libc::syscall(libc::SYS_sched_getscheduler, 0) as i32 }
}

/// Returns whether the system allowed it.
fn set_policy(policy: i32, level: i32) -> bool {
    // SAFETY: the kernel's `sched_param` is one integer, and the pointer is to a live one.
    unsafe { libc::syscall(libc::SYS_sched_setscheduler, 0, policy, &level) == 0 }
}

fn block_a_signal() {
    // SAFETY: the set is plain integers, and zero is the empty set.
    unsafe {
        let mut mask = mem::zeroed();
        libc::sigaddset(&mut mask, libc::SIGUSR2);
        libc::pthread_sigmask(libc::SIG_BLOCK, &mask, ptr::null_mut());
    }
}

fn is_signal_blocked() -> bool {
    // SAFETY: the set is plain integers, and the calls only read this thread's mask into it.
    unsafe {
        let mut mask = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
        libc::sigismember(&mask, libc::SIGUSR2) == 1
    }
}

fn os_name() -> String {
    fs::read_to_string("/proc/thread-self/comm").unwrap().trim_end_matches('\n').to_owned()
}

pub fn on_new_thread<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(body).join().unwrap())
}

pub fn allowed_cpus() -> Vec<usize> {
    let set = sched_getaffinity(None).unwrap();
    (0..CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu)).collect()
}

pub fn pin_to(cpus: &[usize]) {
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    sched_setaffinity(None, &set).unwrap();
}

/// The `/proc` folders of this process's threads whose names start with `prefix`, in name order.
fn threads_named(prefix: &str) -> Vec<PathBuf> {
    let tasks = fs::read_dir("/proc/self/task").unwrap().filter_map(|task| {
        let path = task.ok()?.path();
        let name = fs::read(path.join("comm")).ok()?;
        name.starts_with(prefix.as_bytes()).then_some((name, path))
    });
    let mut tasks: Vec<_> = tasks.collect();
    tasks.sort();
    tasks.into_iter().map(|(_, path)| path).collect()
}

/// Starts a thread, and returns once it is asleep in `call`.
fn asleep_in<'scope, T: Send + 'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    call: impl FnOnce() -> T + Send + 'scope,
) -> thread::ScopedJoinHandle<'scope, T> {
    let id = Arc::new(OnceLock::new());
    let own_id = Arc::clone(&id);
    let thread = scope.spawn(move || {
        own_id.get_or_init(gettid);
        call()
    });
    eventually(|| id.get().is_some_and(|&id| thread.is_finished() || is_asleep(folder_of(id))));
    thread
}

fn folder_of(thread: Pid) -> PathBuf {
    format!("/proc/self/task/{}", thread.as_raw_nonzero()).into()
}

fn id_of(thread: &Path) -> Pid {
    Pid::from_raw(thread.file_name().unwrap().to_str().unwrap().parse().unwrap()).unwrap()
}

fn is_asleep(thread: impl Into<PathBuf>) -> bool {
    fs::read_to_string(thread.into().join("status")).is_ok_and(|text| text.contains("State:\tS"))
}

fn status(thread: impl Into<PathBuf>, field: &str) -> String {
    let status = fs::read_to_string(thread.into().join("status")).unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    value.unwrap().trim().to_owned()
}
