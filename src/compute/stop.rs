//! Ending work early, from another thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crossbeam_channel::{Receiver, Sender, bounded, select_biased};

use crate::types::{Error, Result};

/// A request to stop, which its clones share. Once made, a request cannot be withdrawn.
///
/// Give one to [`Detector::with_stop`](crate::Detector::with_stop), or take a
/// [`Batch`](crate::Batch)'s own.
#[derive(Clone, Debug)]
pub struct Stop {
    is_requested: Arc<AtomicBool>,
    /// Nothing is ever sent on this channel. Dropping the sender wakes every thread that waits on
    /// it.
    sender: Arc<Mutex<Option<Sender<()>>>>,
    receiver: Receiver<()>,
}

impl Default for Stop {
    fn default() -> Self {
        let (sender, receiver) = bounded(0);
        Self { is_requested: Arc::default(), sender: Arc::new(Mutex::new(Some(sender))), receiver }
    }
}

impl Stop {
    /// Makes searches and copies fail with [`Error::Cancelled`]. A batch's
    /// [`Results`](crate::Results) end at once, even while they wait for a source.
    pub fn request(&self) {
        self.is_requested.store(true, Ordering::SeqCst);
        self.sender.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// Whether [`Stop::request`] has been called.
    pub fn is_requested(&self) -> bool {
        self.is_requested.load(Ordering::SeqCst)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_requested() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Waits for a message. Gives `None` if the channel ends, or once a stop is requested.
    pub(crate) fn receive<T>(&self, channel: &Receiver<T>) -> Option<T> {
        let message = select_biased! {
            recv(self.receiver) -> _ => None,
            recv(channel) -> message => message.ok(),
        };
        message.filter(|_| !self.is_requested())
    }
}
