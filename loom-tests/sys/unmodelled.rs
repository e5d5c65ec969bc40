//! The real types, for statics and for words that only steer spinning or feed a report.

pub(crate) use std::sync::Mutex;
pub(crate) use std::sync::atomic::{AtomicIsize, AtomicU32, AtomicU64, AtomicUsize};

pub(crate) use once_cell::race::OnceBox;
