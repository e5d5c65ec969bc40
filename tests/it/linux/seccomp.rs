//! Filters on one thread's system calls: to deny one, or to list them all.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::time::Instant;
use std::{io, mem, thread};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};

use crate::support::*;

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn install(program: &mut [sock_filter], flags: libc::c_ulong) -> i32 {
    rustix::thread::set_no_new_privs(true).unwrap();
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    // SAFETY: the kernel copies the program, which is live and has the stated length.
    let result =
        unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
    assert!(result >= 0, "{}", io::Error::last_os_error());
    result as i32
}

/// Makes a system call fail on this thread and those that it creates. An emulator has no filters.
pub fn deny(number: libc::c_long) {
    if is_emulated() {
        return;
    }
    let mut program = [
        instruction(BPF_LD | BPF_W | BPF_ABS, 0),
        sock_filter { jf: 1, ..instruction(BPF_JMP | BPF_JEQ, number as u32) },
        instruction(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        instruction(BPF_RET, libc::SECCOMP_RET_ALLOW),
    ];
    install(&mut program, 0);
}

/// The latest system calls of one thread. It has no lock, as that thread may be stopped anywhere.
#[derive(Default)]
pub struct Trace {
    count: AtomicUsize,
    numbers: [AtomicI32; 32],
}

impl Trace {
    fn record<T>(&self, call: impl FnOnce() -> T) -> (T, Vec<i32>) {
        let before = self.count.load(SeqCst);
        let result = call();
        let calls = before..self.count.load(SeqCst);
        (result, calls.map(|call| self.numbers[call % self.numbers.len()].load(SeqCst)).collect())
    }

    /// The numbers of the system calls that `call` makes. Reading the clock is one only on machines
    /// where the vDSO cannot do it, and is left out.
    pub fn of<T>(&self, call: impl FnOnce() -> T) -> (T, Vec<i32>) {
        let (result, mut numbers) = self.record(call);
        let (_, clock) = self.record(Instant::now);
        numbers.retain(|number| !clock.contains(number));
        (result, numbers)
    }

    #[track_caller]
    pub fn at_most<T>(&self, limit: usize, call: impl FnOnce() -> T) -> T {
        let (result, numbers) = self.of(call);
        assert!(numbers.len() <= limit, "made the system calls {numbers:?}");
        result
    }

    /// Lets each system call go ahead, and notes those of `thread`, until no thread has the filter.
    fn serve(&self, listener: &OwnedFd, thread: i32) {
        let fd = listener.as_raw_fd();
        let mut ready = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        while ready.revents & libc::POLLHUP == 0 {
            // SAFETY: the structures are plain integers, and each is the one that its call takes.
            unsafe {
                let mut call: libc::seccomp_notif = mem::zeroed();
                if libc::poll(&mut ready, 1, -1) != 1
                    || ready.revents & libc::POLLIN == 0
                    || libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) != 0
                {
                    continue;
                }
                if call.pid == thread as u32 {
                    let index = self.count.fetch_add(1, SeqCst) % self.numbers.len();
                    self.numbers[index].store(call.data.nr, SeqCst);
                }
                let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as _;
                let mut reply = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags };
                libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply);
            }
        }
    }
}

/// Runs `body` on a new thread, each of whose system calls the kernel first reports to this one.
/// Returns when the threads that it created have exited too.
///
/// Does nothing under an emulator or a sanitizer, which make calls of their own.
pub fn traced(body: impl FnOnce(&Trace) + Send) {
    if is_emulated() || has_sanitizer("") {
        return;
    }
    let (trace, thread_id, listener) = (Trace::default(), AtomicI32::new(0), AtomicI32::new(-1));
    thread::scope(|scope| {
        let thread = scope.spawn(|| {
            thread_id.store(rustix::thread::gettid().as_raw_nonzero().get(), SeqCst);
            let mut program = [instruction(BPF_RET, libc::SECCOMP_RET_USER_NOTIF)];
            listener.store(install(&mut program, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER), SeqCst);
            body(&trace);
        });
        eventually(|| listener.load(SeqCst) >= 0 || thread.is_finished());
        assert!(listener.load(SeqCst) >= 0);
        // SAFETY: the kernel has just opened it, and nothing else closes it.
        let listener = unsafe { OwnedFd::from_raw_fd(listener.load(SeqCst)) };
        trace.serve(&listener, thread_id.load(SeqCst));
        thread.join().unwrap();
    });
}
