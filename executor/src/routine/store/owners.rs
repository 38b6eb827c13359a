//! The tree of owners, and their clocks.

use serde::{Deserialize, Serialize};

use crate::routine::clock::{Clock, Moment};

/// Names a set of routines in one store, to be cancelled, paused, scaled or fast-forwarded together.
///
/// It is a plain id, so dropping it does nothing. It lives until it is cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Owner(u64);

/// An owner's place in the list, which changes when cancelled ones are swept out.
pub(super) type Place = u32;

/// A clock as a linear function of the store's, so that an idle owner costs nothing in a step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Rate {
    /// The store's clock and this one, at the latest change of pace.
    origin: Moment,
    base: Moment,
    /// The length of the step that led to `base`.
    base_dt: u64,
    scale: f64,
    paused: bool,
}

impl Rate {
    const ROOT: Self = {
        let zero = Moment { nanos: 0, frames: 0 };
        Self { origin: zero, base: zero, base_dt: 0, scale: 1.0, paused: false }
    };

    #[inline]
    fn scaled(&self, nanos: u64) -> u64 {
        if self.scale == 1.0 { nanos } else { (nanos as f64 * self.scale).round() as u64 }
    }

    #[inline]
    fn read(&self, root: Clock) -> Clock {
        let frames = root.now.frames.saturating_sub(self.origin.frames);
        if self.paused || frames == 0 {
            return Clock { now: self.base, dt: self.base_dt, ..root };
        }
        let passed = root.now.nanos.saturating_sub(self.origin.nanos);
        let scaled = self.scaled(passed);
        let now = Moment {
            nanos: self.base.nanos.saturating_add(scaled),
            frames: self.base.frames.saturating_add(frames),
        };
        let dt = match root.whole_frames {
            false => scaled - self.scaled(passed.saturating_sub(root.dt)).min(scaled),
            true => self.scaled(root.dt),
        };
        Clock { now, dt, ..root }
    }

    fn rebase(&mut self, root: Clock) {
        let own = self.read(root);
        (self.origin, self.base, self.base_dt) = (root.now, own.now, own.dt);
    }

    /// An alarm on the store's clock that rings no later than `alarm` does on this one.
    #[inline]
    fn on_root(&self, alarm: Moment) -> Moment {
        let shift = |due: u64, base: u64, origin: u64, scale: f64| match due.saturating_sub(base) {
            _ if due == u64::MAX => u64::MAX,
            left if scale == 1.0 => origin.saturating_add(left),
            // Rounding must not make it late.
            left => origin.saturating_add(((left as f64 - 1.0) / scale * (1.0 - 1e-12)) as u64),
        };
        Moment {
            nanos: shift(alarm.nanos, self.base.nanos, self.origin.nanos, self.scale),
            frames: shift(alarm.frames, self.base.frames, self.origin.frames, 1.0),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Node {
    id: Owner,
    parent: Option<Place>,
    /// These four are what was asked of this owner itself.
    scale: f64,
    paused: bool,
    cancelled: bool,
    fast_forward: bool,
    /// This includes what is above it, as of the start of the step.
    rate: Rate,
    /// Whether its routines must be woken at the start of the next step.
    #[serde(skip)]
    changed: bool,
}

/// In the order of creation, so that a parent comes before its children.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Owners {
    nodes: Vec<Node>,
    created: u64,
    /// Whether any node has a change of that kind that has yet to be acted on.
    #[serde(skip)]
    must_retime: bool,
    #[serde(skip)]
    must_sweep: bool,
    #[serde(skip)]
    must_fast_forward: bool,
}

impl Owners {
    /// Checks what was loaded.
    pub(super) fn validated(self) -> Result<Self, &'static str> {
        let is_scale = |scale: f64| scale.is_finite() && scale >= 0.0;
        let is_sound = |(place, node): (usize, &Node)| {
            node.id.0 < self.created
                && node.parent.is_none_or(|parent| (parent as usize) < place)
                && is_scale(node.scale)
                && is_scale(node.rate.scale)
        };
        let is_ordered = self.nodes.is_sorted_by(|a, b| a.id < b.id) && self.created < u64::MAX / 2;
        if !is_ordered || !self.nodes.iter().enumerate().all(is_sound) {
            return Err("the store's owners are damaged");
        }
        Ok(Self { must_retime: true, must_sweep: true, must_fast_forward: true, ..self })
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The child of a cancelled owner is born cancelled.
    pub(super) fn add(&mut self, parent: Option<Owner>) -> Owner {
        let id = Owner(self.created);
        self.created += 1;
        let parent = match parent.map(|parent| self.find(parent)) {
            Some(None) => return id,
            found => found.flatten(),
        };
        let rate = parent.map_or(Rate::ROOT, |parent| self.nodes[parent as usize].rate);
        let (paused, cancelled, fast_forward, changed) = (false, false, false, false);
        self.nodes.push(Node {
            id,
            parent,
            scale: 1.0,
            paused,
            cancelled,
            fast_forward,
            rate,
            changed,
        });
        id
    }

    /// Finds an owner that has not been cancelled.
    pub(super) fn find(&self, owner: Owner) -> Option<Place> {
        let place = self.nodes.binary_search_by_key(&owner, |node| node.id).ok()? as Place;
        (!self.is_cancelled(place)).then_some(place)
    }

    fn ancestry(&self, place: Place) -> impl Iterator<Item = &Node> {
        let node = |place: Place| &self.nodes[place as usize];
        std::iter::successors(Some(node(place)), move |child| child.parent.map(node))
    }

    pub(super) fn is_cancelled(&self, place: Place) -> bool {
        self.must_sweep && self.ancestry(place).any(|node| node.cancelled)
    }

    pub(super) fn is_paused(&self, place: Place) -> bool {
        self.ancestry(place).any(|node| node.paused)
    }

    /// Whether its routines may not run just now.
    #[inline]
    pub(super) fn is_held(&self, place: Place) -> bool {
        self.nodes[place as usize].rate.paused || (self.must_retime && self.is_paused(place))
    }

    pub(super) fn is_below(&self, place: Place, top: Owner) -> bool {
        self.ancestry(place).any(|node| node.id == top)
    }

    fn node_mut(&mut self, owner: Owner) -> Option<&mut Node> {
        self.find(owner).map(|place| &mut self.nodes[place as usize])
    }

    pub(super) fn cancel(&mut self, owner: Owner) {
        if let Some(node) = self.node_mut(owner) {
            node.cancelled = true;
            self.must_sweep = true;
        }
    }

    pub(super) fn set_paused(&mut self, owner: Owner, paused: bool) {
        if let Some(node) = self.node_mut(owner).filter(|node| node.paused != paused) {
            (node.paused, node.changed) = (paused, true);
            self.must_retime = true;
        }
    }

    pub(super) fn set_scale(&mut self, owner: Owner, scale: f64) {
        if let Some(node) = self.node_mut(owner).filter(|node| node.scale != scale) {
            node.scale = scale;
            self.must_retime = true;
        }
    }

    pub(super) fn request_fast_forward(&mut self, owner: Owner) {
        if let Some(node) = self.node_mut(owner) {
            node.fast_forward = true;
            self.must_fast_forward = true;
        }
    }

    /// Takes the requests to fast-forward.
    pub(super) fn take_fast_forwards(&mut self) -> Vec<Owner> {
        if !std::mem::take(&mut self.must_fast_forward) {
            return Vec::new();
        }
        let take = |node: &mut Node| std::mem::take(&mut node.fast_forward).then_some(node.id);
        self.nodes.iter_mut().filter_map(take).collect()
    }

    /// Gives `top` and all below it a step of `dt` that the rest of the store does not have.
    pub(super) fn add_step(&mut self, top: Owner, root: Clock, dt: u64) {
        for place in self.find(top).map_or(0..0, |first| first..self.nodes.len() as Place) {
            if self.is_below(place, top) && !self.is_held(place) {
                let rate = &mut self.nodes[place as usize].rate;
                rate.rebase(root);
                rate.base_dt = rate.scaled(dt);
                rate.base = rate.base.after(rate.base_dt);
            }
        }
    }

    #[inline]
    pub(super) fn clock(&self, place: Place, root: Clock) -> Clock {
        self.nodes[place as usize].rate.read(root)
    }

    #[inline]
    pub(super) fn on_root(&self, place: Place, alarm: Moment) -> Moment {
        self.nodes[place as usize].rate.on_root(alarm)
    }

    /// Puts pauses and scales into effect from `root` on. If there were any, it returns true, and
    /// [`has_changed`](Self::has_changed) says for whom until [`settle`](Self::settle) is called.
    pub(super) fn retime(&mut self, root: Clock) -> bool {
        if !std::mem::take(&mut self.must_retime) {
            return false;
        }
        for place in 0..self.nodes.len() {
            let parent = self.nodes[place].parent.map(|parent| self.nodes[parent as usize]);
            let (above, node) = (parent.map_or(Rate::ROOT, |it| it.rate), &mut self.nodes[place]);
            let pace = ((above.scale * node.scale).min(f64::MAX), above.paused || node.paused);
            node.changed |= parent.is_some_and(|parent| parent.changed);
            if pace != (node.rate.scale, node.rate.paused) {
                node.rate.rebase(root);
                (node.rate.scale, node.rate.paused) = pace;
                node.changed = true;
            }
        }
        true
    }

    pub(super) fn has_changed(&self, place: Place) -> bool {
        self.nodes[place as usize].changed
    }

    pub(super) fn settle(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.changed = false);
    }

    /// Removes the cancelled owners, if there are any, and returns each old place's new one.
    pub(super) fn sweep(&mut self) -> Option<Vec<Option<Place>>> {
        if !std::mem::take(&mut self.must_sweep) {
            return None;
        }
        let (mut moves, mut kept) = (Vec::<Option<Place>>::with_capacity(self.nodes.len()), 0);
        self.nodes.retain_mut(|node| {
            let parent = node.parent.map(|parent| moves[parent as usize]);
            let stays = !node.cancelled && parent != Some(None);
            node.parent = parent.flatten();
            moves.push(stays.then_some(kept));
            kept += Place::from(stays);
            stays
        });
        Some(moves)
    }
}

impl Clone for Owners {
    fn clone(&self) -> Self {
        Self { nodes: self.nodes.clone(), ..*self }
    }

    fn clone_from(&mut self, source: &Self) {
        self.nodes.clone_from(&source.nodes);
        *self = Self { nodes: std::mem::take(&mut self.nodes), ..*source };
    }
}
