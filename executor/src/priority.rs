//! The five rings.

/// The ring that a task runs in. A free thread takes from the highest ring that has work.
///
/// `Critical`, `High` and `Normal` are *frame rings*: a phase waits for their steps. `Low` and
/// `Idle` are *background rings*, which never hold a frame. More urgent compares as greater.
///
/// ```
/// use framebeat::Priority;
///
/// assert!(Priority::High > Priority::default());
/// assert!(!Priority::Low.is_frame_ring());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// Background work that runs only when nothing else wants the thread, and so can starve.
    Idle,
    /// Background work, such as loading and path-finding.
    Low,
    /// Ordinary frame work.
    #[default]
    Normal,
    /// Frame work that goes before the ordinary kind.
    High,
    /// Frame work that goes before everything else.
    Critical,
}

impl Priority {
    /// Most urgent first.
    pub(crate) const ALL: [Self; 5] =
        [Self::Critical, Self::High, Self::Normal, Self::Low, Self::Idle];

    /// Whether phases wait for tasks in this ring.
    #[inline]
    pub const fn is_frame_ring(self) -> bool {
        self as u8 >= Self::Normal as u8
    }

    /// The position in [`Self::ALL`].
    #[inline]
    pub(crate) const fn rank(self) -> usize {
        Self::Critical as usize - self as usize
    }
}
