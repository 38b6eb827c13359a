//! A node's gate opens as the node comes to it, after dependencies that end on two threads.

use std::future::ready;

use crate::Graph;

use super::tools::{Tally, check, executor, finish, settled};

#[test]
fn a_node_starts_once_and_after_all_that_it_depends_on() {
    check(2, || {
        let (mut exec, mut graph) = (settled(|| executor(1)), Graph::new());
        let tallies: [Tally; 2] = Default::default();
        let earlier =
            tallies.clone().map(|ran| graph.add("earlier", move || ran.add_after(ready(()))));
        let last = graph.add("last", move || {
            assert_eq!(tallies.each_ref().map(Tally::get), [1, 1]);
            ready(())
        });
        graph.node(last).after_finish(earlier[0]).after_finish(earlier[1]);
        exec.block_on(graph.run()).unwrap();
        finish(exec, []);
    });
}
