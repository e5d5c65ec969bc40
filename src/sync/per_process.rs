//! State that starts afresh in the child of a `fork`.
//!
//! A child has the parent's memory and none of its other threads, so any lock may be held for good
//! and any update half done. The child therefore leaves such a value alone, and links a successor
//! to it on first use. All that `fork` itself does is add one to a count.

use crate::sys::process::fork_count;
use crate::sys::unmodelled::OnceBox;

pub(crate) struct ProcessLink<T> {
    fork_count: usize,
    successor: OnceBox<T>,
}

impl<T> ProcessLink<T> {
    pub(crate) fn new() -> Self {
        Self { fork_count: fork_count(), successor: OnceBox::new() }
    }

    /// For a static.
    pub(crate) const fn first() -> Self {
        Self { fork_count: 0, successor: OnceBox::new() }
    }
}

pub(crate) trait PerProcess: Sized {
    fn link(&self) -> &ProcessLink<Self>;

    /// Makes the value for a child. It must take none of this one's locks.
    fn successor(&self) -> Self;

    #[inline]
    fn is_from_parent(&self) -> bool {
        self.link().fork_count != fork_count()
    }

    /// The latest value there is, which may still be a parent's. Never allocates.
    #[inline]
    fn latest(&self) -> &Self {
        let mut value = self;
        while value.is_from_parent() {
            let Some(successor) = value.link().successor.get() else { break };
            value = successor;
        }
        value
    }

    /// The value for this process. Allocates on a child's first call.
    #[inline]
    fn in_this_process(&self) -> &Self {
        #[cold]
        fn in_child<T: PerProcess>(first: &T) -> &T {
            match first.latest() {
                old if old.is_from_parent() => {
                    old.link().successor.get_or_init(|| Box::new(old.successor()))
                }
                current => current,
            }
        }
        if self.is_from_parent() { in_child(self) } else { self }
    }
}
