//! Command buffers against a stable sort on one thread.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;

use fastrand::Rng;
use framebeat::prelude::*;
use framebeat_tests::*;

type MakeKey = fn(&mut Rng, u64) -> u64;

/// Each takes the command's index too.
const KEY_SHAPES: [(&str, MakeKey); 10] = [
    ("all equal", |_, _| 42),
    ("ascending", |_, index| index),
    ("descending", |_, index| u64::MAX - index),
    ("a few", |random, _| random.u64(..5) << 61),
    ("random", |random, _| random.u64(..)),
    ("every other bit", |random, _| random.u64(..) & 0x5555_5555_5555_5555),
    ("any magnitude", |random, _| random.u64(..) >> random.u32(..64)),
    ("one bit each", |random, _| 1 << random.u32(..64)),
    ("small, with outliers", |random, index| if index == 1 { u64::MAX } else { random.u64(..999) }),
    ("a scene", |random, _| {
        let key = SortKey::from_fields(0, random.u8(..2), random.u8(..3), random.u8(..9));
        key.far_first(100.0 * random.f32() - 1.0).into()
    }),
];

fn check_against_stable_sort(seed: u64) {
    let (mut random, buffers, mut merged) = (Rng::with_seed(seed), CommandBuffers::new(), vec![]);
    for (shape, make_key) in KEY_SHAPES {
        let lens =
            [0, 1, 2, 25, random.u64(..200), 1024, random.u64(..8192), random.u64(8192..30_000)];
        for len in lens {
            let mut pushed = Vec::from_iter((0..len).map(|i| (make_key(&mut random, i), i)));
            pushed.iter().for_each(|&(key, index)| buffers.push(key, index));
            buffers.merge_into(&mut merged);
            pushed.sort_by_key(|&(key, _)| key);
            assert!(merged == pushed, "seed {seed}, {len} keys, {shape}");
        }
    }
}

#[test]
fn a_merge_is_a_stable_sort_with_no_executor() {
    watchdog(|| check_against_stable_sort(100));
}

#[test]
fn a_merge_is_a_stable_sort_on_an_executor() {
    at_each_worker_count(|workers| {
        executor(workers).block_on(async { check_against_stable_sort(workers as u64) });
    });
}

/// A command is its source and its number there.
type Numbered = CommandBuffers<(usize, usize)>;

fn push_numbered(buffers: &Numbered, source: usize, count: usize) {
    (0..count).for_each(|number| buffers.push(number as u64 % 3, (source, number)));
}

#[test]
fn equal_keys_keep_the_order_of_each_source_whatever_thread_it_is_on() {
    const EACH: usize = 1500;
    on_each_executor(|exec| {
        let buffers = Arc::new(Numbered::new());
        let source = |source| {
            let buffers = buffers.clone();
            move || push_numbered(&buffers, source, EACH)
        };
        let module = exec.handle().module("render", || ()).unwrap();
        let foreign = thread::spawn(source(0));
        let (on_module, mut tasks) = (source(1), vec![exec.handle().spawn_blocking(source(2))]);
        tasks.push(module.call(move |()| on_module()));
        tasks.extend((3..10).map(source).map(|push| exec.spawn(async move { push() })));
        let merged = exec.block_on(async {
            parallel::for_each(&[(); 10], |job, ()| push_numbered(&buffers, 10 + job, EACH));
            futures::future::try_join_all(tasks).await.unwrap();
            foreign.join().unwrap();
            module.call(move |()| buffers.merge()).await.unwrap()
        });
        assert!(merged.is_sorted_by_key(|&(key, _)| key));
        let mut expected = Vec::from_iter(0..EACH);
        expected.sort_by_key(|number| number % 3);
        for source in 0..20 {
            let own = merged.iter().filter(|(_, (from, _))| *from == source);
            assert!(own.map(|(_, (_, number))| number).eq(&expected), "source {source}");
        }
    });
}

#[test]
fn a_push_that_races_a_merge_is_in_it_or_the_next_and_in_order() {
    const EACH: usize = 30_000;
    on_each_executor(|exec| {
        let (buffers, mut next, handle) = (Numbered::new(), [0; 3], exec.handle());
        let _entered = handle.enter();
        thread::scope(|threads| {
            let buffers = &buffers;
            let pushers = [0, 1, 2].map(|source| {
                threads.spawn(move || {
                    for number in 0..EACH {
                        buffers.push(0, (source, number));
                        if number % 5000 == 0 {
                            thread::yield_now();
                        }
                    }
                })
            });
            let mut is_last = false;
            while !is_last {
                is_last = pushers.iter().all(|pusher| pusher.is_finished());
                for (_, (source, number)) in buffers.merge() {
                    assert_eq!(number, next[source]);
                    next[source] += 1;
                }
            }
        });
        assert_eq!(next, [EACH; 3]);
    });
}

#[test]
fn merges_that_race_each_other_share_the_commands() {
    watchdog(|| {
        let (buffers, is_over) = (CommandBuffers::new(), AtomicBool::new(false));
        let (report, reports) = mpsc::channel();
        thread::scope(|threads| {
            for _ in 0..2 {
                threads.spawn(|| {
                    while !is_over.load(SeqCst) {
                        let merged = buffers.merge();
                        assert!(merged.is_sorted());
                        merged.into_iter().for_each(|(key, ())| report.send(key).unwrap());
                    }
                });
            }
            (0..50_000).rev().for_each(|key| buffers.push(key, ()));
            is_over.store(true, SeqCst);
        });
        let rest = buffers.merge().into_iter().map(|(key, ())| key);
        let mut keys = Vec::from_iter(reports.try_iter().chain(rest));
        keys.sort_unstable();
        assert!(keys.into_iter().eq(0..50_000));
    });
}

#[test]
fn commands_need_only_be_send_and_each_is_dropped_once() {
    on_each_executor(|exec| {
        let (buffers, drops, mut merged) = (CommandBuffers::new(), Drops::new(), Vec::new());
        let push =
            |count| (0..count).for_each(|key| buffers.push(!key, (Cell::new(key), drops.probe())));
        push(10_000);
        exec.block_on(async { buffers.merge_into(&mut merged) });
        assert!(merged.iter().map(|(_, (key, _))| key.get()).eq((0..10_000).rev()));
        assert_eq!(drops.count(), 0);
        push(5);
        buffers.merge_into(&mut merged);
        assert_eq!((drops.count(), merged.len()), (10_000, 5));
        push(2000);
        drop((buffers, merged));
        assert_eq!(drops.count(), 12_005);
    });
}

#[test]
fn a_panic_in_dropping_the_last_frame_loses_nothing_of_this_one() {
    let (buffers, drops) = (CommandBuffers::new(), Drops::new());
    let mut merged = vec![(0, drops.panicking_probe())];
    buffers.push(1, drops.probe());
    panic_message(|| buffers.merge_into(&mut merged));
    assert_eq!(buffers.merge().len(), 1);
}

#[test]
fn commands_may_be_large_or_borrowed() {
    let names = ["a", "b", "c"].map(String::from);
    let buffers = CommandBuffers::new();
    (0..99).for_each(|i| buffers.push(2 - i % 3, (&names[i as usize % 3], [i; 4096])));
    let merged = buffers.merge();
    let expected = (0..3).rev().flat_map(|first| (first..99).step_by(3));
    let expected = expected.map(|i| (&names[i as usize % 3], [i; 4096]));
    assert!(merged.into_iter().map(|(_, command)| command).eq(expected));
}

#[test]
fn a_thread_can_push_while_it_exits() {
    struct PushOnDrop(Arc<CommandBuffers<()>>);

    impl Drop for PushOnDrop {
        fn drop(&mut self) {
            self.0.push(2, ());
        }
    }

    thread_local!(static LAST_WORDS: Cell<Option<PushOnDrop>> = const { Cell::new(None) });
    let buffers = Arc::new(CommandBuffers::new());
    let own = buffers.clone();
    let exiting = thread::spawn(move || {
        LAST_WORDS.set(Some(PushOnDrop(own.clone())));
        own.push(1, ());
    });
    exiting.join().unwrap();
    assert_eq!(buffers.merge(), [(1, ()), (2, ())]);
}

#[test]
fn sort_keys_order_as_their_fields_do_and_give_them_back() {
    let mut random = Rng::with_seed(1);
    let mut any_key = || {
        let fields = [(); 4].map(|()| random.choice([0, 1, 128, 255]).unwrap());
        let ([scene, sub_scene, pass, sub_priority], payload) = (fields, random.u32(..));
        let key = SortKey::new(scene, sub_scene, pass, sub_priority).unwrap();
        let key = SortKey::from(u64::from(key.with_payload(u32::MAX).with_payload(payload)));
        let read = [key.scene(), key.sub_scene(), key.pass(), key.sub_priority()];
        assert_eq!((read.map(u32::from), key.payload()), (fields, payload));
        (u64::from(key), (fields, payload))
    };
    for _ in 0..2000 {
        let (a, b) = (any_key(), any_key());
        assert_eq!(a.0.cmp(&b.0), a.1.cmp(&b.1));
    }
}

#[test]
fn a_field_out_of_range_is_refused_by_name() {
    for (index, name) in ["scene", "sub_scene", "pass", "sub_priority"].into_iter().enumerate() {
        let [a, b, c, d] = std::array::from_fn(|field| if field == index { 256 } else { 255 });
        let error = SortKey::new(a, b, c, d).unwrap_err();
        assert_eq!(error.to_string(), format!("invalid {name}: 256 is not from 0 to 255"));
    }
}

#[test]
fn depths_of_every_kind_are_in_order() {
    let key = SortKey::from_fields(1, 2, 3, 4);
    let depths = [f32::NEG_INFINITY, -2.0, -1e-40, 0.0, 1e-40, 0.5, 2.0, f32::INFINITY, f32::NAN];
    assert!(depths.map(|depth| key.near_first(depth)).is_sorted_by(|a, b| a < b));
    assert!(depths.map(|depth| key.far_first(depth)).is_sorted_by(|a, b| a > b));
    assert_eq!(key.near_first(-0.0), key.near_first(0.0));
    assert_eq!(key.near_first(-f32::NAN), key.near_first(f32::NAN));
    assert_eq!(key.far_first(-1.0).with_payload(0), key);
}
