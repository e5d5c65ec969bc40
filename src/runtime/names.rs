//! Turning any text into a name that the operating system accepts for a thread.

use crate::sys::os;

/// A thread's name in full, for panic messages, and as the system shows it.
pub(crate) struct ThreadName {
    pub(crate) full: String,
    pub(crate) short: String,
}

impl ThreadName {
    /// `pool-role`. If that is too long, the pool's name is cut and the role is kept.
    pub(crate) fn new(pool: &str, role: impl std::fmt::Display) -> Self {
        let suffix = format!("-{role}");
        Self {
            full: fit(pool, usize::MAX) + &suffix,
            short: fit(pool, os::MAX_NAME_BYTES - suffix.len()) + &suffix,
        }
    }
}

/// Shows `name` as the calling thread's name.
pub(crate) fn show(name: &str) {
    os::set_name(&fit(name, os::MAX_NAME_BYTES));
}

/// The longest start of `text` within `bytes`, with any NUL made printable.
fn fit(text: &str, mut bytes: usize) -> String {
    let printable = |c| if c == '\0' { '\u{FFFD}' } else { c };
    let fits = |c: &char| bytes.checked_sub(c.len_utf8()).map(|left| bytes = left).is_some();
    text.chars().map(printable).take_while(fits).collect()
}
