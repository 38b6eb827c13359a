//! Sums a balanced binary tree, with a `join` at each node and no cut-off, so that the cost of a
//! `join` is nearly all there is.
//!
//! The tree is a slice with its root in the middle. A tree of boxes would favour the peer that
//! happens to walk it in the order of its allocation.

use std::hint::black_box;

use framebeat::parallel;

use crate::harness::{Rival, Row, Target};
use crate::runtimes::Framebeat;
use crate::runtimes::splitters::{Chili, Pace, Rayon, Serial, Splitter};

pub fn rows() -> Vec<Row> {
    vec![row("join/1k", 10), row("join/1M", 20)]
}

fn row(name: &str, levels: u32) -> Row {
    Row::new(name)
        .metric("ns/node", [Target::Beats(Rival::Peer(Rayon::NAME), 1.0)])
        .subject(Framebeat::NAME, move |length| time::<Framebeat>(length, levels, with_framebeat))
        .peer(Serial::NAME, move |length| time::<Serial>(length, levels, serially))
        .peer(Rayon::NAME, move |length| time::<Rayon>(length, levels, with_rayon))
        .peer(Chili::NAME, move |length| {
            time::<Chili>(length, levels, |tree| with_chili(tree, &mut Chili::scope()))
        })
}

/// The root's value and its subtrees, unless it is a leaf.
#[inline]
fn branch(tree: &[u64]) -> Option<(u64, &[u64], &[u64])> {
    let (left, rest) = tree.split_at(tree.len() / 2);
    (!left.is_empty()).then(|| (rest[0], left, &rest[1..]))
}

fn time<S: Splitter>(length: usize, levels: u32, sum: fn(&[u64]) -> u64) -> [f64; 1] {
    let nodes = (1 << levels) - 1;
    let tree = vec![1; nodes as usize];
    let rounds = (4_000_000 >> levels).max(10) * length;
    let micros = S::time(Pace::Hot, rounds, || assert_eq!(sum(black_box(&tree)), nodes));
    micros.map(|micros| 1000.0 * micros / nodes as f64)
}

fn serially(tree: &[u64]) -> u64 {
    let Some((value, left, right)) = branch(tree) else { return tree[0] };
    value + serially(left) + serially(right)
}

fn with_framebeat(tree: &[u64]) -> u64 {
    let Some((value, left, right)) = branch(tree) else { return tree[0] };
    let (left, right) = parallel::join(|| with_framebeat(left), || with_framebeat(right));
    value + left + right
}

fn with_rayon(tree: &[u64]) -> u64 {
    let Some((value, left, right)) = branch(tree) else { return tree[0] };
    let (left, right) = rayon::join(|| with_rayon(left), || with_rayon(right));
    value + left + right
}

fn with_chili(tree: &[u64], scope: &mut chili::Scope<'_>) -> u64 {
    let Some((value, left, right)) = branch(tree) else { return tree[0] };
    let (left, right) =
        scope.join(|scope| with_chili(left, scope), |scope| with_chili(right, scope));
    value + left + right
}
