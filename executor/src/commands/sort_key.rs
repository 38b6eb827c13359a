//! A layout for the keys of draw commands.

use std::fmt;

use crate::error::Error;

/// A key for [`CommandBuffers`](crate::CommandBuffers) that orders by scene, sub-scene, pass and
/// sub-priority, and then by depth or a payload.
///
/// | Bits | 63–56 | 55–48 | 47–40 | 39–32 | 31–0 |
/// |---|---|---|---|---|---|
/// | Field | scene | sub-scene | pass | sub-priority | depth or payload |
///
/// ```
/// use framebeat::SortKey;
///
/// let (opaque, glass) = (SortKey::new(0, 0, 0, 0)?, SortKey::new(0, 0, 1, 0)?);
/// assert!(opaque.near_first(1.0) < opaque.near_first(50.0));
/// assert!(opaque.near_first(50.0) < glass.far_first(50.0));
/// assert!(glass.far_first(50.0) < glass.far_first(1.0));
/// assert_eq!(u64::from(glass.with_payload(7)), 0x0000_0100_0000_0007);
///
/// let error = SortKey::new(0, 0, 256, 0).unwrap_err();
/// assert_eq!(error.to_string(), "invalid pass: 256 is not from 0 to 255");
/// # Ok::<(), framebeat::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SortKey(u64);

impl SortKey {
    /// A key whose lower half is zero.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSetting`] for a field above 255, which would spill into its neighbour.
    #[inline]
    pub fn new(scene: u32, sub_scene: u32, pass: u32, sub_priority: u32) -> Result<Self, Error> {
        let field = |name, value| u8::try_from(value).map_err(|_| out_of_range(name, value));
        Ok(Self::from_fields(
            field("scene", scene)?,
            field("sub_scene", sub_scene)?,
            field("pass", pass)?,
            field("sub_priority", sub_priority)?,
        ))
    }

    /// As [`new`](Self::new), for constants and for fields whose type keeps them in range.
    #[inline]
    pub const fn from_fields(scene: u8, sub_scene: u8, pass: u8, sub_priority: u8) -> Self {
        Self(u64::from_be_bytes([scene, sub_scene, pass, sub_priority, 0, 0, 0, 0]))
    }

    /// The same key with `payload` as its lower half.
    #[inline]
    #[must_use]
    pub const fn with_payload(self, payload: u32) -> Self {
        Self(self.0 & !(u32::MAX as u64) | payload as u64)
    }

    /// The same key with `depth` as its lower half, so that the least depth comes first.
    ///
    /// Negative depths are in order too, both zeros are equal, and NaN counts as the greatest.
    #[inline]
    #[must_use]
    pub const fn near_first(self, depth: f32) -> Self {
        self.with_payload(rank(depth))
    }

    /// As [`near_first`](Self::near_first), with the greatest depth first.
    #[inline]
    #[must_use]
    pub const fn far_first(self, depth: f32) -> Self {
        self.with_payload(!rank(depth))
    }

    /// The most significant field.
    pub const fn scene(self) -> u8 {
        self.0.to_be_bytes()[0]
    }

    /// The field that orders within a scene.
    pub const fn sub_scene(self) -> u8 {
        self.0.to_be_bytes()[1]
    }

    /// The field that orders within a sub-scene.
    pub const fn pass(self) -> u8 {
        self.0.to_be_bytes()[2]
    }

    /// The field that orders within a pass.
    pub const fn sub_priority(self) -> u8 {
        self.0.to_be_bytes()[3]
    }

    /// The lower half.
    pub const fn payload(self) -> u32 {
        self.0 as u32
    }
}

/// An integer that is ordered as `depth` is.
#[inline]
const fn rank(depth: f32) -> u32 {
    const SIGN: u32 = 1 << 31;
    if depth.is_nan() {
        // Its sign differs from one processor to the next.
        u32::MAX
    } else if depth < 0.0 {
        !depth.to_bits()
    } else {
        depth.to_bits() | SIGN
    }
}

#[cold]
fn out_of_range(field: &'static str, value: u32) -> Error {
    Error::invalid(field, format!("{value} is not from 0 to 255"))
}

impl From<SortKey> for u64 {
    #[inline]
    fn from(key: SortKey) -> Self {
        key.0
    }
}

impl From<u64> for SortKey {
    #[inline]
    fn from(bits: u64) -> Self {
        Self(bits)
    }
}

impl fmt::Debug for SortKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SortKey")
            .field("scene", &self.scene())
            .field("sub_scene", &self.sub_scene())
            .field("pass", &self.pass())
            .field("sub_priority", &self.sub_priority())
            .field("payload", &self.payload())
            .finish()
    }
}
