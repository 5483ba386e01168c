//! Ending a run early, from another thread.

use std::sync::{Arc, Mutex, PoisonError};

use crossbeam_channel::{Receiver, Sender, TryRecvError, bounded, select_biased};

/// A request to stop, which its clones share. Once it is made, it stays made.
#[derive(Clone, Debug)]
pub struct Stop {
    /// Nothing is ever sent. Dropping it is the request, and wakes every thread that waits.
    sender: Arc<Mutex<Option<Sender<()>>>>,
    receiver: Receiver<()>,
}

impl Default for Stop {
    fn default() -> Self {
        let (sender, receiver) = bounded(0);
        Self { sender: Arc::new(Mutex::new(Some(sender))), receiver }
    }
}

impl Stop {
    /// Makes the [`Results`](super::Results) end at once, even while they wait for a source.
    /// No more images are begun.
    pub fn request(&self) {
        self.sender.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// Whether [`Stop::request`] has been called.
    pub fn is_requested(&self) -> bool {
        self.receiver.try_recv() == Err(TryRecvError::Disconnected)
    }

    /// Waits for a message. `None` if the channel ends, or once a stop is requested.
    pub(super) fn receive<T>(&self, channel: &Receiver<T>) -> Option<T> {
        select_biased! {
            recv(self.receiver) -> _ => None,
            recv(channel) -> message => message.ok(),
        }
    }
}
