//! `std::sync::mpsc`, with the disconnection that loom's version lacks.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex};

use super::atomic::Site;

struct Channel<T> {
    order: loom::sync::atomic::AtomicBool,
    site: Site,
    /// `None` once the receiver is gone.
    messages: Mutex<Option<VecDeque<T>>>,
    senders: Mutex<usize>,
}

pub(crate) struct Sender<T>(Arc<Channel<T>>);
pub(crate) struct Receiver<T>(Arc<Channel<T>>);

#[derive(Debug)]
pub(crate) enum NoMessage {
    Empty,
    Disconnected,
}

pub(crate) fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let channel = Arc::new(Channel {
        order: Default::default(),
        site: Site::default(),
        messages: Mutex::new(Some(VecDeque::new())),
        senders: Mutex::new(1),
    });
    (Sender(Arc::clone(&channel)), Receiver(channel))
}

impl<T> Sender<T> {
    pub(crate) fn send(&self, message: T) -> Result<(), NoMessage> {
        self.0.order.swap(true, Release);
        let mut messages = self.0.messages.lock().unwrap();
        messages.as_mut().ok_or(NoMessage::Disconnected)?.push_back(message);
        self.0.site.wake();
        Ok(())
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        *self.0.senders.lock().unwrap() += 1;
        Self(Arc::clone(&self.0))
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.0.order.swap(true, Release);
        *self.0.senders.lock().unwrap() -= 1;
        self.0.site.wake();
    }
}

impl<T> Receiver<T> {
    pub(crate) fn try_recv(&self) -> Result<T, NoMessage> {
        self.0.order.swap(true, Acquire);
        let message = self.0.messages.lock().unwrap().as_mut().unwrap().pop_front();
        let is_connected = *self.0.senders.lock().unwrap() > 0;
        message.ok_or(if is_connected { NoMessage::Empty } else { NoMessage::Disconnected })
    }

    pub(crate) fn recv(&self) -> Result<T, NoMessage> {
        loop {
            match self.try_recv() {
                Err(NoMessage::Empty) => self.0.site.sleep(),
                outcome => return outcome,
            }
        }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.0.order.swap(true, Acquire);
        let unread = self.0.messages.lock().unwrap().take();
        drop(unread);
    }
}
