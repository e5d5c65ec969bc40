//! A set of CPUs, laid out as Linux and FreeBSD take it.

use std::ffi::c_ulong;

const WORD_BITS: usize = c_ulong::BITS as usize;
/// Room for the 8,192 CPUs that Linux can be built for. The libraries' sets stop at 1,024.
const WORDS: usize = 8192 / WORD_BITS;

#[derive(Clone, PartialEq)]
pub(super) struct Cpus(pub(super) [c_ulong; WORDS]);

impl Cpus {
    pub(super) const NONE: Self = Self([0; WORDS]);

    pub(super) fn of(cpus: &[usize]) -> Self {
        let mut set = Self::NONE;
        for cpu in cpus {
            if let Some(word) = set.0.get_mut(cpu / WORD_BITS) {
                *word |= 1 << (cpu % WORD_BITS);
            }
        }
        set
    }
}
