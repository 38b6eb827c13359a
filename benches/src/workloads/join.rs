//! Sums a balanced binary tree, with a `join` at each node and no cut-off, so that the cost of a
//! `join` is nearly all there is.

use std::hint::black_box;

use framebeat::parallel;

use crate::harness::{Rival, Row, Target};
use crate::runtimes::Framebeat;
use crate::runtimes::splitters::{Chili, Pace, Rayon, Serial, Splitter};

struct Node {
    value: u64,
    children: Option<Box<[Node; 2]>>,
}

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

fn tree(levels: u32) -> Node {
    Node { value: 1, children: (levels > 1).then(|| Box::new([(); 2].map(|()| tree(levels - 1)))) }
}

fn time<S: Splitter>(length: usize, levels: u32, sum: fn(&Node) -> u64) -> [f64; 1] {
    let (tree, nodes) = (tree(levels), (1 << levels) - 1);
    let rounds = (4_000_000 >> levels).max(10) * length;
    let micros = S::time(Pace::Hot, rounds, || assert_eq!(sum(black_box(&tree)), nodes));
    micros.map(|micros| 1000.0 * micros / nodes as f64)
}

fn serially(node: &Node) -> u64 {
    let Some([left, right]) = node.children.as_deref() else { return node.value };
    node.value + serially(left) + serially(right)
}

fn with_framebeat(node: &Node) -> u64 {
    let Some([left, right]) = node.children.as_deref() else { return node.value };
    let (left, right) = parallel::join(|| with_framebeat(left), || with_framebeat(right));
    node.value + left + right
}

fn with_rayon(node: &Node) -> u64 {
    let Some([left, right]) = node.children.as_deref() else { return node.value };
    let (left, right) = rayon::join(|| with_rayon(left), || with_rayon(right));
    node.value + left + right
}

fn with_chili(node: &Node, scope: &mut chili::Scope<'_>) -> u64 {
    let Some([left, right]) = node.children.as_deref() else { return node.value };
    let (left, right) =
        scope.join(|scope| with_chili(left, scope), |scope| with_chili(right, scope));
    node.value + left + right
}
