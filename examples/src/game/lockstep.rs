//! Background work whose result arrives on a known frame.

use framebeat::{AbortHandle, prelude::*};
use std::{cell::RefCell, rc::Rc};

/// Tells the host which background jobs the next frame would like to have.
///
/// A paced host ignores it: a late result is then adopted late, and no frame is held up. A host that
/// wants the same outcome every time does not tick while [`Self::is_behind`].
#[derive(Clone, Default)]
pub struct Lockstep {
    due: Rc<RefCell<Vec<AbortHandle>>>,
}

impl Lockstep {
    /// Resumes with the job's result `frames` frames from now, however early it was ready.
    pub async fn adopt_after<T>(&self, frames: u64, job: JoinHandle<T>) -> Result<T, JoinError> {
        wait_frames(frames - 1).await;
        self.forget_finished();
        self.due.borrow_mut().push(job.abort_handle());
        next_frame().await;
        job.await
    }

    /// Whether a job that is due in the next frame has yet to finish.
    pub fn is_behind(&self) -> bool {
        self.forget_finished();
        !self.due.borrow().is_empty()
    }

    fn forget_finished(&self) {
        self.due.borrow_mut().retain(|job| !job.is_finished());
    }
}
