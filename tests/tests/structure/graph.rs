use std::future::{pending, poll_fn, ready};
use std::rc::Rc;
use std::task::Poll;

use framebeat::prelude::*;
use framebeat_tests::{DT, Drive, Drops, Log, PLANNED, panic_message, planned_panic};

use crate::support::{tick, with_executor};

/// A node that logs its name.
fn logger(graph: &mut Graph, log: &Log<String>, name: impl ToString) -> Node {
    let (log, name) = (log.clone(), name.to_string());
    graph.add(name.clone(), move || {
        log.push(name.clone());
        ready(())
    })
}

fn chain(graph: &mut Graph, log: &Log<String>, first: Node, length: usize) -> Node {
    (0..length).fold(first, |before, number| {
        let node = logger(graph, log, number);
        graph.node(node).after_finish(before);
        node
    })
}

fn failure(result: Result<(), Error>) -> (Vec<(String, Option<String>)>, Vec<String>) {
    let Err(Error::GraphFailed { failed, skipped, .. }) = result else { panic!("{result:?}") };
    (failed.into_iter().map(|failure| (failure.node, failure.panic)).collect(), skipped)
}

#[test]
fn random_graphs_keep_their_edges_and_end_inside_the_phase_of_every_frame() {
    with_executor(|exec| {
        for seed in 0..10 {
            let (mut random, mut graph) = (fastrand::Rng::with_seed(seed), Graph::new());
            let log = Log::new();
            let mut nodes = Vec::from_iter((0..30).map(|n| (n, logger(&mut graph, &log, n))));
            random.shuffle(&mut nodes);
            let edges = Vec::from_iter((0..60).map(|_| {
                let place = random.usize(1..30);
                let (before, after) = (nodes[random.usize(..place)], nodes[place]);
                match random.bool() {
                    true => graph.node(after.1).after_finish(before.1),
                    false => graph.node(after.1).after_start(before.1),
                };
                [before.0, after.0].map(|number| number.to_string())
            }));
            let (group, runner, watcher) = (Group::new(), log.clone(), log.clone());
            group.spawn(async move {
                loop {
                    next_frame().await;
                    graph.run().await.unwrap();
                    runner.push("run".into());
                }
            });
            group.spawn(async move {
                loop {
                    next_phase(Phase::Late).await;
                    watcher.push("late".into());
                }
            });
            for _ in 0..5 {
                tick(exec);
                let order = log.take();
                assert_eq!(order[30..], ["run", "late"], "seed {seed}");
                let place = |name| order.iter().position(|logged| logged == name).unwrap();
                assert!(edges.iter().all(|[a, b]| place(a) < place(b)), "seed {seed}");
            }
        }
    });
}

#[test]
fn after_start_overlaps_and_delays_count_the_groups_game_time() {
    with_executor(|exec| {
        let (mut graph, log, group) = (Graph::new(), Log::new(), Group::new());
        let slow = graph.add("slow", || wait(DT * 3));
        let [beside, soon, last] = ["beside", "soon", "last"].map(|n| logger(&mut graph, &log, n));
        graph.node(beside).after_start(slow).delay(Duration::ZERO);
        graph.node(soon).after_start(slow).delay(DT);
        graph.node(last).after_finish(slow).delay(DT * 2);
        group.set_time_scale(0.5);
        let run = group.spawn(graph.run());
        let by_frame = [(); 10].map(|()| {
            tick(exec);
            log.take().concat()
        });
        assert_eq!(by_frame, ["beside", "soon", "", "", "", "", "", "", "", "last"]);
        assert!(run.is_finished());
    });
}

#[test]
fn a_failed_node_skips_its_dependents_and_no_others_in_every_run() {
    with_executor(|exec| {
        let (mut graph, log) = (Graph::new(), Log::new());
        let bad = graph.add("bad", || async { planned_panic() });
        let [child, grandchild, beside, _apart] =
            ["child", "grandchild", "beside", "apart"].map(|name| logger(&mut graph, &log, name));
        graph.node(child).after_finish(bad).delay(Duration::MAX);
        graph.node(grandchild).after_start(child).after_finish(beside);
        graph.node(beside).after_start(bad);
        for _ in 0..2 {
            let result = exec.block_on(graph.run());
            assert_eq!(
                result.clone().unwrap_err().to_string(),
                "the graph failed: node `bad` panicked: planned panic; skipped: `child`, `grandchild`"
            );
            assert_eq!(failure(result).0, [("bad".into(), Some(PLANNED.into()))]);
            let mut ran = log.take();
            ran.sort();
            assert_eq!(ran, ["apart", "beside"]);
            assert_eq!(Vec::from_iter(tick(exec).panics.into_iter().map(|p| p.task)), ["bad"]);
        }
    });
}

#[test]
fn a_node_whose_closure_panics_never_started() {
    with_executor(|exec| {
        let mut graph = Graph::new();
        let bad = graph.add("bad", || -> std::future::Ready<()> { planned_panic() });
        let beside = graph.add("beside", || ready(()));
        graph.node(beside).after_start(bad);
        assert_eq!(failure(exec.block_on(graph.run())).1, ["beside"]);
    });
}

#[test]
fn a_panic_in_a_nodes_destructor_fails_it_even_after_one_in_its_poll() {
    with_executor(|exec| {
        for panics_twice in [false, true] {
            let (mut graph, log, drops) = (Graph::new(), Log::new(), Drops::new());
            let bad = graph.add("bad", move || {
                let probe = drops.panicking_probe();
                poll_fn(move |_| {
                    let _owned = &probe;
                    if panics_twice { planned_panic() } else { Poll::Ready(()) }
                })
            });
            chain(&mut graph, &log, bad, 1);
            assert_eq!(failure(exec.block_on(graph.run())).1, ["0"]);
            assert_eq!(tick(exec).panics.len(), 1 + usize::from(panics_twice));
        }
    });
}

#[test]
fn a_cycle_is_named_and_nothing_runs() {
    with_executor(|exec| {
        let (mut graph, log) = (Graph::new(), Log::new());
        exec.block_on(graph.run()).expect("an empty graph has nothing to fail");
        let [tail, head, a, b, c] =
            ["tail", "head", "a", "b", "c"].map(|name| logger(&mut graph, &log, name));
        graph.node(tail).after_finish(a);
        graph.node(a).after_finish(head).after_finish(b);
        graph.node(b).after_start(c);
        let earlier = graph.run();
        graph.node(c).after_finish(a);
        let error = exec.block_on(graph.run()).unwrap_err();
        assert!(error.to_string().ends_with("waits for the next: `a`, `b`, `c`"), "{error}");
        assert!(log.events().is_empty());
        exec.block_on(earlier).expect("it was made before the cycle");

        let mut lone = Graph::new();
        let node = logger(&mut lone, &log, "itself");
        lone.node(node).after_start(node);
        let error = exec.block_on(lone.run()).unwrap_err();
        assert!(matches!(error, Error::GraphCycle { nodes, .. } if nodes == ["itself"]));
    });
}

#[test]
fn a_node_of_another_graph_is_refused() {
    let (mut graph, mut other) = (Graph::new(), Graph::new());
    let (own, foreign) = (graph.add("own", || ready(())), other.add("foreign", || ready(())));
    for message in [
        panic_message(|| _ = graph.node(foreign)),
        panic_message(|| _ = graph.node(own).after_start(foreign)),
        panic_message(|| _ = graph.node(own).after_finish(foreign)),
    ] {
        assert!(message.contains("another graph"), "{message}");
    }
}

#[test]
fn dropping_a_run_cancels_its_nodes_and_not_those_of_another() {
    with_executor(|exec| {
        let (mut graph, log, drops) = (Graph::new(), Log::new(), Drops::new());
        let probes = drops.clone();
        let first = graph.add("first", move || {
            let probe = probes.probe();
            async move {
                let _probe = probe;
                wait_frames(5).await;
            }
        });
        chain(&mut graph, &log, first, 1);
        let group = Group::new();
        let (dropped, kept) = (group.spawn(graph.run()), spawn(graph.run()));
        tick(exec);
        dropped.abort();
        exec.block_on(group.join());
        assert_eq!(drops.count(), 1);
        exec.advance(&mut (), DT * 20);
        exec.block_on(kept).unwrap().unwrap();
        assert_eq!(log.events(), ["0"]);
    });
}

#[test]
fn nodes_run_on_their_modules_threads() {
    with_executor(|exec| {
        let (mut graph, threads) = (Graph::new(), Log::new());
        let render = exec.handle().module("render", || Rc::new(())).unwrap();
        let window = exec.main_module("window", Rc::new(())).remote();
        let [draw, present] = [("draw", &render), ("present", &window)].map(|(name, module)| {
            let threads = threads.clone();
            graph.add_on(name, module, move |state| {
                let (threads, local) = (threads.clone(), state.with(|state| state.clone()));
                async move {
                    yield_now().await;
                    threads.push(std::thread::current().name().unwrap().to_owned());
                    drop(local);
                }
            })
        });
        graph.node(present).after_finish(draw).priority(Priority::High);
        exec.block_on(graph.run()).unwrap();
        assert_eq!(threads.events(), ["render", std::thread::current().name().unwrap()]);
    });
}

#[test]
fn a_node_on_a_stopped_module_is_a_failure_and_not_a_hang() {
    with_executor(|exec| {
        let stopped = Executor::new().handle().module("gone", || ()).unwrap();
        let (mut graph, log) = (Graph::new(), Log::new());
        let orphan = graph.add_on("orphan", &stopped, |_| pending());
        chain(&mut graph, &log, orphan, 1);
        let (failed, skipped) = failure(exec.block_on(graph.run()));
        assert_eq!((failed, skipped), (vec![("orphan".into(), None)], vec!["0".into()]));
    });
}

#[test]
fn chains_of_ten_thousand_run_skip_and_loop_without_recursion() {
    with_executor(|exec| {
        let (mut graph, log) = (Graph::new(), Log::new());
        let first = graph.add("first", || ready(()));
        let last = chain(&mut graph, &log, first, 10_000);
        let run = graph.run();
        let run = spawn(async {
            next_frame().await;
            run.await
        });
        tick(exec);
        assert!(run.is_finished());
        assert!(log.take().into_iter().eq((0..10_000).map(|number| number.to_string())));

        let bad = graph.add("bad", || async { planned_panic() });
        graph.node(first).after_finish(bad);
        let result = exec.block_on(graph.run());
        assert!(result.clone().unwrap_err().to_string().ends_with("and 9985 more"));
        assert_eq!(failure(result).1.len(), 10_001);

        graph.node(first).after_finish(last);
        let error = exec.block_on(graph.run()).unwrap_err();
        assert!(matches!(error, Error::GraphCycle { nodes, .. } if nodes.len() == 10_001));
    });
}

#[test]
fn shutdown_ends_a_long_chain_that_is_waiting() {
    with_executor(|exec| {
        let (mut graph, log) = (Graph::new(), Log::new());
        let first = graph.add("first", pending);
        chain(&mut graph, &log, first, 10_000);
        let run = spawn(graph.run());
        tick(exec);
        assert!(exec.shutdown(&mut (), Duration::from_secs(30)).stuck.is_empty());
        assert!(run.is_finished() && log.events().is_empty());
    });
}

#[test]
fn a_destructor_that_panics_when_the_last_task_frees_the_graph_is_contained() {
    with_executor(|exec| {
        let (mut graph, drops) = (Graph::new(), Drops::new());
        let probe = drops.panicking_probe();
        graph.add("endless", move || {
            let _captured = &probe;
            pending()
        });
        let run = spawn(graph.run());
        tick(exec);
        drop(graph);
        run.abort();
        exec.step_until(|| drops.count() == 1);
    });
}
